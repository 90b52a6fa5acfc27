"""Training questions with their targets, and the order in which they are batched."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from qru.data.coco import CLASSES, Objects, coco_id, is_rare, named_classes
from qru.data.datasets import Example, commonest_answers
from qru.data.store import FeatureStore
from qru.text import SPECIAL_WORDS, Vocabulary, answer_key, answer_words, tokenize
from qru.training.recipe import Recipe
from qru.vision.boxes import MAX_REGIONS, area, intersection, iou


@dataclass(frozen=True, slots=True)
class Item:
    photo: Path | None
    words: list[int]
    answers: dict[int, float]  # sums to 1
    spelled: list[int]  # the answer's words, in place of `answers`, for a decoder
    focus: np.ndarray  # (2, R) how well each region shows the subject, and the answer
    objects: list[int]  # the photo's classes, where known
    rare: bool  # a room, food or a wild animal, of which the training photos hold few


NO_FOCUS = np.zeros((2, MAX_REGIONS), np.float16)


def build_vocabulary(examples: Sequence[Example], limit: int, extra: Sequence[str]) -> Vocabulary:
    counts = Counter(word for example in examples for word in tokenize(example.question))
    # In a large dataset, a word seen once is mostly a typing error.
    least = 2 if len(examples) > 50_000 else 1
    seen = [word for word, count in counts.most_common(limit or None) if count >= least]
    return Vocabulary(list(dict.fromkeys([*SPECIAL_WORDS, *seen, *extra])))


def answer_list(examples: Sequence[Example], recipe: Recipe) -> list[str]:
    if recipe.answer_head == "softmax":
        return commonest_answers(examples, recipe.answers or len(examples))
    counts = Counter(word for example in examples for word in answer_words(example.answer))
    commonest = (word for word, _ in counts.most_common(recipe.answers or None))
    return list(dict.fromkeys([*SPECIAL_WORDS, *commonest]))


def without_repeats(examples: Sequence[Example]) -> list[Example]:
    """VQA v2 repeats v1's questions with all ten answers; keep the fuller record."""
    voted = {(Path(e.image).stem[-12:], *tokenize(e.question)) for e in examples if e.votes}
    if not voted:
        return list(examples)
    return [
        e
        for e in examples
        if e.votes or (Path(e.image).stem[-12:], *tokenize(e.question)) not in voted
    ]


def region_fit(regions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """1 for the region that best shows a target, less for worse ones; all 0 if none does."""
    fit = np.zeros(MAX_REGIONS, np.float16)
    if len(targets):
        inside = intersection(regions, targets) / area(regions)[:, None]
        match = (iou(regions, targets) * inside**0.5).max(1)
        if match.max() > 0.15:
            fit[: len(regions)] = (match / match.max()) ** 3
    return fit


def _focus(example: Example, text: str, regions: np.ndarray, objects: Objects | None) -> np.ndarray:
    subject, answer = np.array(example.subject_boxes), np.array(example.answer_boxes)
    if objects and not example.generated and not len(subject) and not len(answer):
        named = [kind for kind in named_classes(text) if kind in objects.kinds]
        if len(named) == 1:
            subject = objects.of(named[0])
        if answered := named_classes(example.answer.lower()):
            answer = objects.of(answered[0])
    if not len(subject) and not len(answer):
        return NO_FOCUS
    return np.stack([region_fit(regions, subject), region_fit(regions, answer)])


def make_items(
    examples: Sequence[Example],
    vocabulary: Vocabulary,
    answers: Sequence[str],
    store: FeatureStore,
    objects: dict[int, Objects],
    recipe: Recipe,
    for_training: bool = True,
) -> list[Item]:
    """One item for each example that the network can learn from."""
    key, spelling, decodes = cache(answer_key), Vocabulary(answers), recipe.answer_head == "decoder"
    soft_targets = recipe.soft_targets and for_training
    rare = cache(lambda number: number in objects and is_rare(objects[number]))
    index = {key(answer): row for row, answer in enumerate(answers)}
    class_index = {kind: row for row, kind in enumerate(CLASSES)}
    items = []
    for example in examples:
        given = example.votes if soft_targets and example.votes else [example.answer]
        votes = Counter(index[key(vote)] for vote in given if key(vote) in index)
        if votes.total() < 0.3 * len(given) and not decodes:
            continue
        words = tokenize(example.question)
        photo, number, focus, present = None, None, NO_FOCUS, []
        if example.photo and example.photo in store:
            photo, number = example.photo, coco_id(example.photo)
            known = objects.get(number or -1)
            focus = _focus(example, " ".join(words), store.boxes(photo), known)
            present = [class_index[kind] for kind in set(known.kinds)] if known else []
        if example.kind == "region" and not example.question and focus[0].argmax() == 0:
            continue  # no proposal shows the object that the phrase is about
        spelled = spelling.encode(answer_words(example.answer)) if decodes else []
        shares = {row: count / votes.total() for row, count in votes.items()}
        items.append(
            Item(photo, vocabulary.encode(words), shares, spelled, focus, present, rare(number))
        )
    return items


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
