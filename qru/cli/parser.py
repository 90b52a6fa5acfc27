"""Every subcommand's options."""

import os
from argparse import ArgumentParser
from pathlib import Path

DATASET = "a COCO-QA folder, an official VQA questions file, or a CSV or JSON Lines table"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "qru", description="Visual question answering that shows its attention."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: str, summary: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(run=f"qru.cli.{run}")
        return sub

    sub = command("app", "serving:app", "start the demo page")
    _model_options(sub)
    _photo_options(sub)
    sub.add_argument("--dataset", type=Path, help=f"browse {DATASET}")
    sub.add_argument(
        "--compare", action="append", default=[], metavar="MODEL", help="one more model"
    )
    sub.add_argument("--captions", type=Path, metavar="FILE", help="count how captions end")
    sub.add_argument("--host", help="default: GRADIO_SERVER_NAME, or 127.0.0.1")
    sub.add_argument(
        "--port",
        type=int,
        # Left to Gradio, a busy GRADIO_SERVER_PORT would move on to the next port.
        default=os.environ.get("GRADIO_SERVER_PORT") or None,
        help="default: GRADIO_SERVER_PORT, or the first free from 7860",
    )

    sub = command("ask", "asking:ask", "answer one question, or a list of them")
    sub.add_argument("image", type=Path, nargs="?", metavar="IMAGE")
    sub.add_argument("question", nargs="?", metavar="QUESTION")
    sub.add_argument("--json", action="store_true", help="print the whole result as JSON")
    sub.add_argument("-o", "--output", type=Path, help="with --list: a .csv or .jsonl file")
    _asking_options(sub)

    sub = command("figure", "asking:figure", "draw one of the paper's figures")
    sub.add_argument("image", type=Path, nargs="?", metavar="IMAGE")
    sub.add_argument("questions", nargs="*", metavar="QUESTION")
    sub.add_argument("-o", "--output", type=Path, required=True, help="a .png, .pdf or .svg file")
    sub.add_argument("--layout", type=int, choices=(1, 3, 4, 5), help="the paper's figure number")
    sub.add_argument("--layer", type=int, help="whose mask to show (default: the last)")
    sub.add_argument("--style", choices=("mask", "heat"), default="mask")
    _asking_options(sub)

    sub = command("describe", "describing:describe", "describe a photo and its regions in words")
    sub.add_argument("image", type=Path, metavar="IMAGE")
    sub.add_argument("question", nargs="?", metavar="QUESTION", help="rank by its attention")
    sub.add_argument("--captioner", default="captioner", help="a shipped name, a folder or Hub id")
    sub.add_argument("--json", action="store_true", help="print the descriptions as JSON")
    _model_options(sub, bank=False)

    sub = command("endings", "describing:endings", "count the words that end certain captions")
    sub.add_argument("captions", type=Path, metavar="CAPTIONS", help="COCO's JSON, or a table")
    sub.add_argument("words", nargs="+", metavar="WORD", help="each caption holds all of these")

    sub = command("train", "training:train", "train a model; run again to resume")
    _training_options(sub)
    sub.add_argument("--generated-bank", action="store_true", help="bank only generated questions")

    sub = command("eval", "measuring:evaluate", "score a model's answers and explanations")
    sub.add_argument("dataset", type=Path, metavar="DATASET", help=DATASET)
    _model_options(sub)
    _photo_options(sub)
    _boxes_option(sub)
    sub.add_argument(
        "--validation", action="store_true", help="only the photos that training holds out"
    )
    sub.add_argument("--proposals", choices=("edge-boxes",), help="in place of the model's own")
    sub.add_argument(
        "--wordnet", type=Path, metavar="FOLDER", help="WordNet's dict folder, for WUPS"
    )
    sub.add_argument(
        "--results", type=Path, metavar="FILE", help="write the VQA server's results file"
    )
    sub.add_argument("--json", action="store_true", help="print the report as JSON")

    sub = command("index", "measuring:index", "build a bank of neighbours from your datasets")
    sub.add_argument("datasets", type=Path, nargs="+", metavar="DATASET", help=DATASET)
    sub.add_argument(
        "-o", "--output", type=Path, required=True, help="the bank file, such as bank.npz"
    )
    _model_options(sub, bank=False)
    _photo_options(sub)

    sub = command("ablate", "training:ablate", "train and score the variants of the paper's tables")
    _training_options(sub)
    sub.add_argument("--test", type=Path, required=True, metavar="DATASET")
    sub.add_argument(
        "--variant", action="append", default=[], metavar="NAME=VALUE,...", help="one more row"
    )

    sub = command("generate", "training:generate", "write generated questions about COCO photos")
    _coco_photo_options(sub, "a .jsonl file")
    sub.add_argument("--features", type=Path, metavar="FOLDER", help="the feature store")
    sub.add_argument("--proposal-file", type=Path, metavar="FILE", help="default: the shipped head")
    sub.add_argument("--teacher", metavar="MODEL", help="it answers everyday questions instead")
    sub.add_argument("--per-photo", type=float, default=1.5, help="questions for a common photo")
    sub.add_argument(
        "--avoid", type=Path, nargs="+", default=[], metavar="DATASET", help="never repeat these"
    )

    sub = command("train-proposals", "training:train_proposals", "train the proposal head")
    _coco_photo_options(sub, "a .safetensors file")
    sub.add_argument("--photos", type=int, default=24_000, help="use at most this many")
    sub.add_argument("--epochs", type=int, default=3)

    sub = command("download", "transfers:download", "fetch official datasets; run again to resume")
    sub.add_argument(
        "names", nargs="+", metavar="NAME",
        help="cocoqa, vqa-v1, vqa-v2, coco-boxes, train2014, val2014 or test2015",
    )  # fmt: skip
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    sub.add_argument("--mirror", metavar="URL", help="a base URL that holds the same archives")

    sub = command("space", "transfers:space", "stage a Hugging Face Space and upload it")
    sub.add_argument("repo", nargs="?", metavar="OWNER/NAME")
    sub.add_argument("--hardware", choices=("zerogpu", "cpu-basic"), default="zerogpu")
    sub.add_argument(
        "-o", "--output", type=Path, default=Path("build/space"), help="staging folder"
    )
    sub.add_argument("--dry-run", action="store_true", help="stage only")
    return parser


def _model_options(sub: ArgumentParser, bank: bool = True) -> None:
    sub.add_argument("--model", default="qru", help="a shipped model's name, a folder or a Hub id")
    if bank:
        sub.add_argument("--bank", type=Path, metavar="FILE", help="a bank from `qru index`")


def _images_option(sub: ArgumentParser) -> None:
    sub.add_argument("--images", type=Path, metavar="FOLDER", help="default: near the dataset")


def _photo_options(sub: ArgumentParser) -> None:
    _images_option(sub)
    sub.add_argument("--features", type=Path, metavar="FOLDER", help="default: in QRU's cache")


def _boxes_option(sub: ArgumentParser, required: bool = False) -> None:
    sub.add_argument("--boxes", type=Path, required=required, metavar="FILE", help="COCO's boxes")


def _asking_options(sub: ArgumentParser) -> None:
    sub.add_argument("--list", type=Path, metavar="FILE", help="a table of image, question")
    sub.add_argument("--neighbours", type=int, default=5, metavar="N")
    _images_option(sub)
    _model_options(sub)


def _coco_photo_options(sub: ArgumentParser, output: str) -> None:
    sub.add_argument("photos_folder", type=Path, metavar="PHOTOS", help="such as images/train2014")
    _boxes_option(sub, required=True)
    sub.add_argument("-o", "--output", type=Path, required=True, help=output)


def _training_options(sub: ArgumentParser) -> None:
    sub.add_argument("datasets", type=Path, nargs="+", metavar="DATASET", help=DATASET)
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    sub.add_argument(
        "--preset", "--model", default="default",
        help="default, paper-cocoqa, paper-vqa, or a companion: knn, fcnn, recurrent-attention, "
        "question-type or captioner",
    )  # fmt: skip
    sub.add_argument("--answer-head", choices=("softmax", "decoder"), default="softmax")
    sub.add_argument(
        "--question-embedding", choices=("lstm", "glove", "word2vec"), default="lstm",
        help="for the baselines",
    )  # fmt: skip
    sub.add_argument("--glove", type=Path, metavar="FILE", help="such as glove.6B.300d.txt")
    sub.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=VALUE",
        help="change settings",
    )
    _photo_options(sub)
    _boxes_option(sub)
    sub.add_argument(
        "--words", type=Path, nargs="+", default=[], metavar="FILE", help="more vocabulary"
    )
    sub.add_argument("--skip-thoughts", type=Path, metavar="FOLDER")
    sub.add_argument(
        "--backbone-file", type=Path, metavar="FILE", help="a CNN's safetensors weights"
    )
    sub.add_argument(
        "--proposal-file", type=Path, metavar="FILE",
        help="a proposal head, or OpenCV's structured-edge model",
    )  # fmt: skip
