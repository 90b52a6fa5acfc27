"""The options of `qru train-proposals`, `train-finder`, `teach` and `generate`."""

from argparse import ArgumentParser
from pathlib import Path

from qru.cli.options.shared import DATASET, AddCommand, boxes_option, photo_options

SYSTEM_WORDNET = Path("/usr/share/wordnet")


def add(command: AddCommand) -> None:
    sub = command("train-proposals", "labelling:train_proposals", "train the proposal head")
    _coco_photo_options(sub, "a .safetensors file")
    sub.add_argument("--photos", type=int, default=24_000, help="use at most this many")
    sub.add_argument("--epochs", type=int, default=3)

    sub = command("train-finder", "labelling:train_finder", "train what tells an absent thing")
    sub.add_argument("datasets", type=Path, nargs="+", metavar="DATASET", help=DATASET)
    sub.add_argument("-o", "--output", type=Path, required=True, help="a .safetensors file")
    sub.add_argument("--captions", type=Path, metavar="FILE", help="these name more things")
    photo_options(sub)
    boxes_option(sub)
    _noun_options(sub)

    sub = command("teach", "labelling:teach", "have BLIP label questions; run again to resume")
    _generating_options(sub, questions_required=True)
    _files_option(sub, "--skip", "labels whose photos are done")
    sub.add_argument("--borrowed", type=int, default=10, help="people's; x3 for a rare photo")
    sub.add_argument("--generated", type=int, default=20, help="our own questions for a photo")
    sub.add_argument("--side", type=int, choices=(256, 384), default=256, help="BLIP's, in pixels")
    sub.add_argument("--bfloat16", action="store_true", help="faster where the processor has it")

    sub = command("generate", "labelling:generate", "write generated questions about COCO photos")
    _generating_options(sub, questions_required=False)
    _files_option(sub, "--teacher-labels", "from `qru teach`, for what boxes cannot tell")
    _files_option(sub, "--avoid", "datasets whose questions are never repeated")
    sub.add_argument("--per-photo", type=float, default=2.5, help="from a common photo's boxes")


def _files_option(sub: ArgumentParser, name: str, meaning: str, required: bool = False) -> None:
    sub.add_argument(
        name, type=Path, nargs="+", default=[], required=required, metavar="FILE", help=meaning
    )


def _coco_photo_options(sub: ArgumentParser, output: str) -> None:
    sub.add_argument("photos_folder", type=Path, metavar="PHOTOS", help="such as images/train2014")
    boxes_option(sub, required=True)
    sub.add_argument("-o", "--output", type=Path, required=True, help=output)


def _noun_options(sub: ArgumentParser) -> None:
    sub.add_argument("--proposal-file", type=Path, metavar="FILE", help="default: the shipped head")
    sub.add_argument(
        "--wordnet", type=Path, default=SYSTEM_WORDNET, metavar="FOLDER", help="its dict folder"
    )


def _generating_options(sub: ArgumentParser, questions_required: bool) -> None:
    _coco_photo_options(sub, "a .jsonl file")
    _files_option(sub, "--questions", "datasets that show what people ask", questions_required)
    sub.add_argument("--features", type=Path, metavar="FOLDER", help="the feature store")
    sub.add_argument("--finder-file", type=Path, metavar="FILE", help="default: the shipped one")
    _noun_options(sub)
