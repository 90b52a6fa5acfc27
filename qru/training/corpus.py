"""Training questions with their targets, and the order in which they are batched."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from qru.data.coco import Objects, is_rare, objects_in
from qru.data.datasets import Example, is_validation
from qru.data.store import FeatureStore
from qru.inputs.text import SPECIAL_WORDS, Vocabulary, tokenize
from qru.networks.heads import Head, Target
from qru.training.focus import NOWHERE, Focus, focus_of

FEWEST_CHECKS = 100  # on fewer validation questions, the best epoch would be a matter of luck


@dataclass(frozen=True, slots=True)
class Item:
    photo: Path | None
    words: list[int]
    target: Target  # empty for a phrase, which teaches only where to look
    subject: Focus = NOWHERE
    evidence: Focus = NOWHERE
    rare: bool = False  # a room, food or a wild animal, of which the training photos hold few
    generated: bool = False
    derived: bool = False  # by training itself, from another example


def split(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Training and validation. Generated questions are easy, and would flatter validation."""
    held_out = {image: is_validation(image) for image in {e.image for e in examples}}
    training = [example for example in examples if not held_out[example.image]]
    return training, [e for e in examples if held_out[e.image] and not e.generated]


def build_vocabulary(examples: Sequence[Example], limit: int, extra: Sequence[str]) -> Vocabulary:
    counts: Counter[str] = Counter()
    for question, repeats in Counter(example.question for example in examples).items():
        counts.update(tokenize(question) * repeats)
    # In a large dataset, a word seen once is mostly a typing error.
    least = 2 if len(examples) > 50_000 else 1
    seen = [word for word, count in counts.most_common(limit or None) if count >= least]
    return Vocabulary(list(dict.fromkeys([*SPECIAL_WORDS, *seen, *extra])))


def without_repeats(examples: Sequence[Example]) -> list[Example]:
    """VQA v2 repeats v1's questions with all ten answers; keep the fuller record."""
    voted: dict[str, set[tuple[str, ...]]] = {}
    for example in examples:
        if example.votes:
            voted.setdefault(example.image[-16:], set()).add(tuple(tokenize(example.question)))
    return [
        e
        for e in examples
        if e.votes
        or not (known := voted.get(e.image[-16:]))
        or tuple(tokenize(e.question)) not in known
    ]


def is_about_sides(label: Example) -> bool:
    """The teacher is at chance on left and right, and would undo what the boxes teach."""
    return not {"left", "right"}.isdisjoint([label.answer, *tokenize(label.question)])


class ItemMaker:
    def __init__(
        self,
        vocabulary: Vocabulary,
        head: Head,
        store: FeatureStore,
        objects: dict[int, Objects],
        things: Container[str],
        soft_targets: bool,
    ) -> None:
        self.vocabulary, self.store, self.things = vocabulary, store, things
        self.soft_targets = soft_targets
        self._tokenize, self._encode = cache(tokenize), cache(vocabulary.encode)
        self._target = cache(lambda votes: head.target(dict(votes)))
        self._objects = cache(lambda photo: objects_in(photo, objects))
        self._rare = cache(lambda photo: bool((known := self._objects(photo)) and is_rare(known)))

    def make(self, example: Example) -> Item | None:
        """None for an example that the network cannot learn from."""
        votes = example.shares or tuple(Counter(example.votes).items())
        votes = votes if votes and self.soft_targets else ((example.answer, 1),)
        target = self._target(votes) if example.answer else {}
        if example.answer and not target:
            return None
        words = self._tokenize(example.question)
        encoded = self._encode(tuple(words))
        if not example.photo or example.photo not in self.store:
            return Item(None, encoded, target) if target else None
        photo = example.photo
        subject, evidence = focus_of(
            example, words, self.store.boxes(photo), self._objects(photo), self.things
        )
        if not subject and example.subject_boxes and not (target and words):
            return None  # no proposal shows the object that the phrase is about
        derived = example.kind in ("contrast", "phrase")
        generated, rare = example.generated and not derived, self._rare(photo)
        return Item(photo, encoded, target, subject, evidence, rare, generated, derived)

    def make_all(self, examples: Sequence[Example]) -> list[Item]:
        return [item for example in examples if (item := self.make(example))]


def shuffled_batches(
    items: Sequence[Item], size: int, per_photo: int, rng: np.random.Generator
) -> list[list[Item]]:
    """Random batches in which up to `per_photo` questions about one photo stay together."""
    by_photo: dict[Path | None, list[Item]] = {}
    for row in rng.permutation(len(items)):
        by_photo.setdefault(items[row].photo, []).append(items[row])
    groups = [
        same[start : start + per_photo]
        for same in by_photo.values()
        for start in range(0, len(same), per_photo)
    ]
    order = [item for row in rng.permutation(len(groups)) for item in groups[row]]
    return [order[start : start + size] for start in range(0, len(order), size)]
