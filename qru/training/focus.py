"""Where attention should go: first to what a question names, then to the evidence."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from qru.data.coco import CLASS_OF_NAME, CLASSES, Objects, is_plural, named_classes
from qru.data.datasets import Example
from qru.data.people import PART_OF_NAME, person_part
from qru.inputs.phrases import COLORS, as_statement, presumed_things
from qru.inputs.text import answer_key
from qru.vision.boxes import MAX_REGIONS, area, intersection, iou

NO_FIT = np.zeros(MAX_REGIONS, np.float16)
_KINDS_OF_NAME = {
    **dict.fromkeys(("he", "she", "his", "her", "baby", "rider", "skier", "surfer"), CLASSES[:1]),
    **dict.fromkeys(("batter", "pitcher", "catcher", "skateboarder", "skater"), CLASSES[:1]),
    **dict.fromkeys(
        ("animal", "animals"), CLASSES[CLASSES.index("bird") : CLASSES.index("backpack")]
    ),
    **dict.fromkeys(("vehicle", "vehicles"), CLASSES[1 : CLASSES.index("traffic light")]),
    **dict.fromkeys(("bike", "bikes"), ("bicycle", "motorcycle")),
}


@dataclass(frozen=True, slots=True)
class Focus:
    """Regions by how well they fit; or, where no box is known, a word that they should match."""

    fit: np.ndarray | None = None  # (MAX_REGIONS,)
    all_of_them: bool = False  # as for "how many dogs"; otherwise any one will do
    word: str = ""

    def __bool__(self) -> bool:
        return self.fit is not None or bool(self.word)


NOWHERE = Focus()


def region_fit(regions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(targets, MAX_REGIONS): 1 for the region that best shows each, less for worse ones."""
    match = iou(regions, targets) * (intersection(regions, targets) / area(regions)[:, None]) ** 0.5
    best = match.max(0)
    fit = np.zeros((len(targets), MAX_REGIONS), np.float32)
    fit[:, : len(regions)] = ((match / best.clip(1e-6)) ** 3 * (best > 0.15)).T
    return fit


def on_boxes(regions: np.ndarray, boxes: Sequence | np.ndarray, all_of_them: bool) -> Focus:
    fit = region_fit(regions, np.asarray(boxes)) if len(boxes) else NO_FIT[None]
    if not fit.any():
        return NOWHERE
    if not all_of_them or len(fit) == 1:
        return Focus(fit.max(0).astype(np.float16))
    shares = (fit**2 / (fit**2).sum(1, keepdims=True).clip(1e-6)).sum(0)
    return Focus((shares / shares.sum()).astype(np.float16), all_of_them=True)


def focus_of(
    example: Example,
    words: Sequence[str],
    regions: np.ndarray,
    objects: Objects | None,
    things: Container[str],
) -> tuple[Focus, Focus]:
    """The subject and the evidence."""
    given = on_boxes(regions, example.subject_boxes, all_of_them=True)
    found = on_boxes(regions, example.answer_boxes, all_of_them=True)
    if not objects or example.answer_boxes or not example.answer:
        return given or found, found

    def locate(name: str) -> Focus:
        if kinds := [
            k for k in _KINDS_OF_NAME.get(name) or named_classes(name) if k in objects.kinds
        ]:
            boxes = np.concatenate([objects.of(kind) for kind in kinds])
            return on_boxes(regions, boxes[area(boxes) > area(boxes).max() / 8], is_plural(name))
        people = np.array(example.subject_boxes) if example.subject_boxes else objects.of("person")
        people = people[area(people) > area(people).max(initial=0) / 4]
        if name in PART_OF_NAME and "person" in objects.kinds:
            return on_boxes(regions, [person_part(p, PART_OF_NAME[name]) for p in people], False)
        return NOWHERE if name in CLASS_OF_NAME or name in _KINDS_OF_NAME else Focus(word=name)

    answer, counts = answer_key(example.answer), list(words[:2]) == ["how", "many"]
    named = [phrase[-1] for phrase in presumed_things(as_statement(words, answer), things)]
    named = [word for word in words if word in ("he", "she", "his", "her")][:1] + named
    subject = given or (locate(named[0]) if named else NOWHERE)
    if answer in things and "color" not in words and " or " not in example.question:
        found = locate(answer)
    # "The man's shirt" and "is she smiling" are about the shirt and the face.
    parts = [word for word in words if word in PART_OF_NAME]
    if not found and parts and not counts and "person" in objects.kinds:
        found = locate(parts[0])
    if not found and answer not in things and words[0] != "where":
        about_another = len(named) > 1 and not (counts or given or "color" in words)
        found = NOWHERE if about_another else subject
    # A box is a surer target than a word's match, so it comes first: "the sign near the bus".
    boxed = (locate(name) for name in (*named, *named_classes(" ".join(words))))
    first = next((f for f in chain([subject], boxed) if f.fit is not None), subject)
    return first or found, found or (subject if answer in COLORS else NOWHERE)
