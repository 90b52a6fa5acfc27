"""BLEU-4 (Papineni et al. 2002) and CIDEr-D (Vedantam et al. 2015), as COCO's server takes them.

A sentence is its words, joined by spaces. Each candidate has its own list of references.
"""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

ORDERS = (1, 2, 3, 4)
LENGTH_SIGMA = 6
Gram = tuple[str, ...]


def _grams(sentence: str, order: int) -> Counter[Gram]:
    words = sentence.split()
    return Counter(tuple(words[at : at + order]) for at in range(len(words) - order + 1))


def _length(sentence: str) -> int:
    return len(sentence.split())


def bleu4(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    precision = 1.0
    for order in ORDERS:
        matched = written = 0
        for candidate, truths in zip(candidates, references, strict=True):
            allowed: Counter[Gram] = Counter()
            for truth in truths:
                allowed |= _grams(truth, order)
            matched += (_grams(candidate, order) & allowed).total()
            written += _grams(candidate, order).total()
        precision *= matched / max(written, 1)
    lengths = [_length(candidate) for candidate in candidates]
    nearest = (
        min((abs(_length(truth) - length), _length(truth)) for truth in truths)[1]
        for length, truths in zip(lengths, references, strict=True)
    )
    return precision**0.25 * min(1, math.exp(1 - sum(nearest) / sum(lengths)))


def cider(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The references themselves give each n-gram's rarity."""
    photos_with = Counter(
        gram
        for truths in references
        for gram in {g for truth in truths for order in ORDERS for g in _grams(truth, order)}
    )

    def weights(sentence: str, order: int) -> dict[Gram, float]:
        return {
            gram: count * math.log(len(references) / max(photos_with[gram], 1))
            for gram, count in _grams(sentence, order).items()
        }

    def likeness(candidate: str, truth: str, order: int) -> float:
        ours, theirs = weights(candidate, order), weights(truth, order)
        shared = sum(min(ours[g], theirs[g]) * theirs[g] for g in ours.keys() & theirs.keys())
        sizes = math.hypot(*ours.values()) * math.hypot(*theirs.values())
        gap = _length(candidate) - _length(truth)
        return shared / sizes * math.exp(-(gap**2) / (2 * LENGTH_SIGMA**2)) if sizes else 0

    return 10 * fmean(
        fmean(likeness(candidate, truth, order) for truth in truths for order in ORDERS)
        for candidate, truths in zip(candidates, references, strict=True)
    )
