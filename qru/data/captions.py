"""Captions, as examples whose answer is the caption, and phrases for the objects in them."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from qru.data.coco import Objects, everyday_name, named_classes, objects_in
from qru.data.datasets import Example
from qru.data.photo_names import COCO_SPLITS, PhotoFinder
from qru.data.tables import file_kind, open_text, read_rows
from qru.inputs.phrases import with_article
from qru.inputs.text import question_key, tokenize
from qru.support.errors import QRUError
from qru.vision.boxes import area

SMALLEST_OBJECT = 0.01
_SPLITS = dict(zip(("train", "val", "test"), COCO_SPLITS, strict=True))
_ARTICLES = ("a", "an", "the", "his", "her")
_LINK = (
    r"(?:in front of|on top of|next to|on|in|at|with|by|near|under|over|through|across|along|down|"
    r"up|of|into|beside|behind|against|around|inside|outside|from|for|parked|\w{3,}ing)"
)
_BREAK = rf"(?:{_LINK}|and|while|as|that|who|which|is|are|has|have|to|an?|the|it|its|'s)\b"
# A verb or preposition and what it leads to, such as " sitting on a red couch".
_CONTEXT = re.compile(
    rf"(?: {_LINK})+(?: (?:an?|the|its))?(?: (?!{_BREAK})\w+){{1,3}}(?= {_BREAK}|$)"
)


def _rows(path: Path) -> Iterator[tuple[int, str, str, str]]:
    """A line or record number, the photo's id or name, what may name its split, and the caption."""
    if file_kind(path) != ".json":
        for line, row in read_rows(path, ("caption",)):
            if not (image := str(row.get("image") or row.get("image_id") or "").strip()):
                raise QRUError(f"{path}, line {line}: the image or image_id is missing.")
            yield line, image, str(row.get("split") or path.name), row["caption"]
        return
    try:
        with open_text(path) as file:
            document = json.load(file)
        origins = {
            photo["id"]: f"{photo.get('file_name')} {photo.get('coco_url')}"
            for photo in document.get("images", ())
        }
        for note in document["annotations"]:
            origin = origins.get(note["image_id"], "")
            origin = origin if _split_named(origin) else path.name
            yield note["id"], str(note["image_id"]), origin, note["caption"]
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise QRUError(f"{path} is not one of COCO's caption files ({error!r}).") from error


def _split_named(text: str) -> str | None:
    found = set(re.findall(r"(?<![a-z])(train|val|test)(?:ing|idation)?(?![a-z])", text.lower()))
    return _SPLITS[found.pop()] if len(found) == 1 else None


def read_captions(path: Path, images: Path | None = None) -> list[Example]:
    """From COCO's JSON, or a table of caption and image or image_id."""
    finder = PhotoFinder(path, images)

    def locate(image: str, origin: str) -> tuple[str, Path | None]:
        if not image.isdecimal():
            return image, finder.by_name(image)
        name, photo = finder.by_id(int(image))
        split = None if photo else _split_named(origin)
        return f"{split}/COCO_{split}_{name}" if split else name, photo

    examples = [
        Example(*locate(image, origin), question="", answer=words, kind="photo", id=line)
        for line, image, origin, caption in _rows(path)
        if (words := question_key(caption))
    ]
    if not examples:
        raise QRUError(f"{path} holds no captions.")
    return examples


def training_captions(captions: Sequence[Example]) -> list[Example]:
    """One file may hold COCO's test photos too, and those are never trained on."""

    def is_training(caption: Example) -> bool:
        split_unknown = not caption.photo and re.fullmatch(r"\d{12}\.jpg", caption.image)
        return not (split_unknown or Path(caption.image).name.startswith(("COCO_val", "COCO_test")))

    kept = list(filter(is_training, captions))
    if captions and not kept:
        raise QRUError(
            "None of the captions is known to be of a training photo. COCO's ids do not tell: "
            "put the photos near the file, or give it a column split with train or val."
        )
    return kept


def object_phrase(caption: str, kind: str) -> str:
    """The caption from its mention of `kind` on, as "a dog on the grass"; or just "a dog"."""
    words = caption.split()
    for end in range(1, len(words) + 1):
        if kind in named_classes(" ".join(words[:end])):
            starts = [at for at in range(max(0, end - 4), end) if words[at] in _ARTICLES]
            if starts and named_classes(" ".join(words[starts[-1] : end + 1])) == [kind]:
                context = _CONTEXT.match(" ".join(["", *words[end:]]))
                return " ".join(words[starts[-1] : end]) + (context[0] if context else "")
            break
    return with_article(everyday_name(kind))


def region_examples(captions: Sequence[Example], objects: dict[int, Objects]) -> list[Example]:
    """A generated phrase for up to two kinds of object in each captioned photo."""
    rng, examples = random.Random(0), []
    for example in {e.photo: e for e in captions}.values():
        if not (known := objects_in(example.photo, objects)):
            continue
        kinds = [k for k in dict.fromkeys(known.kinds) if area(known.of(k)).max() > SMALLEST_OBJECT]
        for kind in rng.sample(kinds, min(2, len(kinds))):
            box = tuple(known.of(kind)[area(known.of(kind)).argmax()].tolist())
            phrase = object_phrase(example.answer, kind)
            examples.append(
                replace(example, answer=phrase, kind="region", subject_boxes=(box,), generated=True)
            )
    return examples


def last_word_counts(captions: Iterable[Example], text: str) -> list[tuple[str, int]]:
    """How the captions that hold every word of `text` end, commonest first."""
    if not (wanted := set(tokenize(text))):
        raise QRUError("Give at least one word, such as: dog frisbee")
    spelled = (example.answer.split() for example in captions)
    return Counter(words[-1] for words in spelled if wanted <= set(words)).most_common()
