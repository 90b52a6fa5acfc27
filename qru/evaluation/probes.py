"""Live questions whose answers are known from boxes or from people's answers.

They are worded unlike the questions that training generates, so that a frame learned by heart
does not pass for looking.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import ImageOps

from qru.data.coco import CLASSES, Objects, everyday_name, objects_in
from qru.data.datasets import Box, Example
from qru.data.store import FeatureStore
from qru.evaluation.pointing import peak_in_subject
from qru.evaluation.predictions import predict
from qru.evaluation.scores import mean_score, score_by
from qru.inputs.photos import read_photo
from qru.inputs.phrases import COLORS, asked_color, with_article
from qru.inputs.text import answer_key, tokenize
from qru.trained.checkpoint import Checkpoint
from qru.vision.boxes import area

MIRRORED_PHOTOS = 400
_ANIMALS = CLASSES[CLASSES.index("bird") : CLASSES.index("backpack")]
_ROOMS = ("kitchen", "bathroom", "bedroom", "living room", "office")
_SPORTS = (
    "tennis",
    "baseball",
    "soccer",
    "frisbee",
    "skiing",
    "surfing",
    "skateboarding",
    "snowboarding",
)
_CHOICES = {
    "rooms": (_ROOMS, "Are we looking at {} or {}?"),
    "animals": (_ANIMALS, "Would you call this {} or {}?"),
    "sports": (_SPORTS, "Does the photo show {} or {}?"),
}
_SIDE_FRAMES = (
    "Left or right: where is the {}?",
    "Does the {} appear on the left or on the right?",
)
_LIKE_FRAMES = (
    "Can you describe the {name} on the {side}?", "How big does the {name} on the {side} look?",
    "What is special about the {name} that is on the {side}?",
)  # fmt: skip
_ABSENT_FRAMES = (
    "What color is the {}?",
    "Where is the {}?",
    "What is next to the {}?",
    "Is the {} big?",
)


def _probe(
    about: Example, question: str, answer: str, kind: str, box: Box | None = None
) -> Example:
    boxes = (box,) if box else ()
    return Example(about.image, about.photo, question, answer, kind, about.id, subject_boxes=boxes)


def _color_questions(examples: Sequence[Example]) -> Iterator[tuple[Example, str, str, str, str]]:
    """Each with its verb, its subject, the true colour and another that is as common."""
    rng, found = random.Random(0), []
    for example in examples:
        if (asked := asked_color(example.question)) and answer_key(example.answer) in COLORS:
            found.append((example, *asked, answer_key(example.answer)))
    for example, be, thing, color in found:
        if others := [other for *_, other in found if other != color]:
            yield example, be, thing, color, rng.choice(others)


def color_checks(examples: Sequence[Example]) -> Iterator[Example]:
    for number, (example, be, thing, color, other) in enumerate(_color_questions(examples)):
        frames = (
            f"Would you say {thing} {be} {{}}?",
            f"{'Does' if be == 'is' else 'Do'} {thing} look {{}}?",
        )
        for said, answer in (color, "yes"), (other, "no"):
            yield _probe(example, frames[number % 2].format(said), answer, answer)


def choices(examples: Sequence[Example]) -> Iterator[Example]:
    rng = random.Random(0)
    for example, be, thing, color, other in _color_questions(examples):
        a, b = rng.sample([color, other], 2)
        yield _probe(example, f"Would you say {thing} {be} {a} or {b}?", color, "colors")
    for example in examples:
        answer, words = answer_key(example.answer), tokenize(example.question)
        for kind, (options, frame) in _CHOICES.items():
            if answer in options and (kind[:-1] in words or "game" in words) and "or" not in words:
                pair = rng.sample([answer, rng.choice([o for o in options if o != answer])], 2)
                spoken = pair if kind == "sports" else map(with_article, pair)
                yield _probe(example, frame.format(*spoken), answer, kind)


def _kinds(
    photos: dict[Path, tuple[Example, Objects]],
) -> Iterator[tuple[Example, str, np.ndarray]]:
    for example, objects in photos.values():
        for kind in dict.fromkeys(objects.kinds):
            if area(boxes := objects.of(kind)).min() >= 0.01:
                yield example, everyday_name(kind), boxes


def sides(photos: dict[Path, tuple[Example, Objects]]) -> Iterator[Example]:
    """One for a photo, about a lone object that lies wholly in one half."""
    rng = random.Random(0)
    offers: dict[Path | None, list[Example]] = {}
    for example, name, boxes in _kinds(photos):
        if len(boxes) == 1 and (boxes[0, 2] < 0.5 or boxes[0, 0] > 0.5):
            side = "left" if boxes[0, 2] < 0.5 else "right"
            probe = _probe(example, rng.choice(_SIDE_FRAMES).format(name), side, "")
            offers.setdefault(example.photo, []).append(probe)
    return (rng.choice(own) for own in list(offers.values())[:MIRRORED_PHOTOS])


def like_objects(photos: dict[Path, tuple[Example, Objects]]) -> Iterator[Example]:
    """Two of a kind, side by side."""
    rng = random.Random(0)
    for example, name, boxes in _kinds(photos):
        left, right = boxes[boxes[:, 0].argsort()][[0, -1]]
        if (
            len(boxes) == 2
            and (left[0] + left[2]) / 2 < right[0]
            and left[2] < (right[0] + right[2]) / 2
        ):
            for side, box in ("left", left), ("right", right):
                question = rng.choice(_LIKE_FRAMES).format(name=name, side=side)
                yield _probe(example, question, "", "", tuple(box.tolist()))


def absent_things(photos: dict[Path, tuple[Example, Objects]]) -> Iterator[Example]:
    """A class drawn evenly from those that the photo lacks, and one that would suit the photo."""
    rng, scenes = random.Random(0), [set(objects.kinds) for _, objects in photos.values()]
    for (example, _), kinds in zip(photos.values(), scenes, strict=True):
        offers = {
            "any class": [kind for kind in CLASSES if kind not in kinds],
            "a class that suits the photo": sorted(
                kind for other in scenes if other & kinds - {"person"} for kind in other - kinds
            ),
        }
        for group, offered in offers.items():
            if offered:
                question = rng.choice(_ABSENT_FRAMES).format(everyday_name(rng.choice(offered)))
                yield _probe(example, question, "", group)


def existence(photos: dict[Path, tuple[Example, Objects]]) -> Iterator[Example]:
    """The largest object, and a class drawn evenly from those that the photo lacks."""
    rng = random.Random(0)
    for example, objects in photos.values():
        absent = rng.choice([kind for kind in CLASSES if kind not in objects.kinds])
        for kind, answer in (objects.kinds[area(objects.boxes).argmax()], "yes"), (absent, "no"):
            question = f"Is there {with_article(everyday_name(kind))} anywhere?"
            yield _probe(example, question, answer, answer)


def _mirrored(probes: Sequence[Example], store: FeatureStore) -> list[Example]:
    with TemporaryDirectory() as folder:
        copies = []
        for number, probe in enumerate(probes):
            path = Path(folder, f"{number}.bmp")
            ImageOps.mirror(read_photo(probe.photo or "").image).save(path)
            other = "left" if probe.answer == "right" else "right"
            copies.append(replace(probe, photo=path, answer=other))
        store.extract(copy.photo for copy in copies if copy.photo)
    return copies


def _flags(checkpoint: Checkpoint, example: Example, store: FeatureStore) -> bool:
    finder, words = checkpoint.finder, tokenize(example.question)
    return bool(
        finder and finder.not_seen(words, torch.from_numpy(store.features(example.photo or Path())))
    )


def probe_report(
    checkpoint: Checkpoint,
    examples: Sequence[Example],
    store: FeatureStore,
    objects: dict[int, Objects],
    phrases: Sequence[Example],
) -> dict[str, Any]:
    def accuracy(probes: Sequence[Example]) -> Any:
        return score_by(predict(checkpoint, probes, store))

    def peaks(probes: Sequence[Example]) -> Any:
        return mean_score(peak_in_subject(p, store) for p in predict(checkpoint, probes, store))

    photos = {e.photo: (e, o) for e in examples if e.photo and (o := objects_in(e.photo, objects))}
    lone = list(sides(photos))
    report = {
        "which side, each photo mirrored too": accuracy(lone + _mirrored(lone, store))["all"],
        "is it this color": accuracy(list(color_checks(examples))),
        "is there one": accuracy(list(existence(photos))),
        "A or B": accuracy(list(choices(examples))),
    }
    if checkpoint.network.attends:
        report["layer 1 on the right one of two"] = peaks(list(like_objects(photos)))
        asked = [
            replace(e, question=f"Can you see {e.question}?") for e in phrases if e.photo in store
        ]
        report["layer 1 in a phrase's box"] = peaks(asked)
    flagged: dict[str, list[bool]] = {}
    for probe in absent_things(photos):
        flagged.setdefault(probe.kind, []).append(_flags(checkpoint, probe, store))
    flagged["the dataset's own questions"] = [_flags(checkpoint, e, store) for e in examples]
    return report | {"flagged as not seen": {k: mean_score(flags) for k, flags in flagged.items()}}
