"""Questions without an answer, which teach only where to look: "what color is the left dog?"."""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from qru.data.coco import CLASS_OF_NAME, Objects, everyday_name, is_plural, objects_in
from qru.data.datasets import Example
from qru.inputs.text import question_key, tokenize
from qru.vision.boxes import area

# In the first of these, what is named is also the evidence.
_ABOUT_ITSELF = (
    "what color is {}", "what is {} doing", "what is {} made of", "is {} big", "what kind is {}",
    "is {} moving", "what is the color of {}", "is {} old",
)  # fmt: skip
_ABOUT_MORE = (
    "where is {}", "what is {} holding", "what is behind {}", "what is {} wearing", "what is on {}",
    "what is {} looking at", "does {} have a hat", "is {} happy", "who is {}",
    "tell me about {}", "do you see {}", "how old is {}", "why is {} there", "what does {} have",
    "how many legs does {} have", "do you think {} is real", "what is near {}", "find {}",
)  # fmt: skip
_SIDES = (
    "the NAME on the SIDE", "the NAME on the SIDE", "the SIDE NAME", "the NAME to the SIDE",
    "the NAME on the SIDE side", "the SIDEmost NAME", "the NAME on the far SIDE",
    "the NAME at SIDE", "the NAME who is on the SIDE", "the NAME that is to the SIDE",
    "the NAME which is to the SIDE", "the NAME on the SIDE of the picture",
)  # fmt: skip
# The first definite phrase is one noun, and the question goes on with a verb or not at all.
_ABOUT_A_CLASS = re.compile(
    r"((?:(?!the )\w+ )+)the (\w+)((?: \w+ing\b.*| (?:is|has|have) .*| \w+)?)"
)
_PLACING = re.compile(r"\b(left|right|top|bottom|middle|front|back|side|there)\b")
_PEOPLE = ("person", "man", "woman", "one", "player", "guy", "girl")


class Frames:
    """Questions with a gap for a phrase: our own, and people's, so that any wording will do."""

    def __init__(self, examples: Sequence[Example]) -> None:
        asked = {question_key(e.question) for e in examples if not e.generated}
        found = (_ABOUT_A_CLASS.fullmatch(question) for question in sorted(asked))
        self._borrowed = [
            f"{match[1]}{{}}{match[3]}"
            for match in found
            if match and match[2] in CLASS_OF_NAME and not is_plural(match[2])
            and not _PLACING.search(match[0])
        ]  # fmt: skip

    def ask(
        self, example: Example, phrase: str, box: Sequence[float], rng: random.Random
    ) -> Example:
        borrow = self._borrowed and rng.random() < 0.5
        frame = rng.choice(self._borrowed if borrow else _ABOUT_ITSELF + _ABOUT_MORE)
        boxes = (tuple(box),)
        return Example(
            example.image, example.photo, frame.replace("{}", phrase), "", "phrase", example.id,
            subject_boxes=boxes, answer_boxes=boxes * (frame in _ABOUT_ITSELF), generated=True,
        )  # fmt: skip


def phrase_questions(phrases: Sequence[Example], frames: Frames) -> list[Example]:
    rng = random.Random(0)

    def definite(phrase: str) -> str:
        words = tokenize(phrase)
        return " ".join(["the", *words[words[:1] in (["a"], ["an"], ["the"]) :]])

    return [frames.ask(e, definite(e.question), e.subject_boxes[0], rng) for e in phrases]


def position_questions(
    examples: Sequence[Example], objects: dict[int, Objects], frames: Frames
) -> list[Example]:
    """One of several like objects, told apart by its place or size."""
    rng, made = random.Random(0), []
    by_photo: dict[Path | None, Example] = {example.photo: example for example in examples}
    for photo, example in by_photo.items():
        known = objects_in(photo, objects)
        for kind in dict.fromkeys(known.kinds if known else ()):
            boxes = known.of(kind) if known else np.zeros((0, 4))
            boxes = boxes[area(boxes) > max(0.008, area(boxes).max() / 6)]
            name = (
                rng.choice(_PEOPLE[:1] * 3 + _PEOPLE) if kind == "person" else everyday_name(kind)
            )
            offers = list(_told_apart(name, boxes, rng)) if 2 <= len(boxes) <= 4 else []
            for phrase, row in rng.sample(offers, min(len(offers), 3)):
                made.append(frames.ask(example, phrase, boxes[row].tolist(), rng))
    return made


def _told_apart(name: str, boxes: np.ndarray, rng: random.Random) -> Iterator[tuple[str, int]]:
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    measures = [
        (x, 0.12, "left", "right", _SIDES),
        (x, 0.12, "left", "right", _SIDES),
        (y, 0.25, "top", "bottom", ("the NAME at the SIDE", "the SIDE NAME")),
        (np.log(area(boxes)), 0.8, "smaller", "bigger", ("the SIDE NAME",)),
    ]
    for values, gap, low, high, frames in measures:
        order = values.argsort()
        for word, (first, second) in (low, order[:2]), (high, order[:-3:-1]):
            if abs(values[first] - values[second]) > gap:
                yield rng.choice(frames).replace("NAME", name).replace("SIDE", word), first
    if len(boxes) == 3 and np.diff(np.sort(x)).min() > 0.12:
        yield rng.choice((f"the {name} in the middle", f"the middle {name}")), x.argsort()[1]
