"""Teaches the update to keep the question and add the photo.

A plain question ("what are they doing?") has specific twins ("what are the zebras doing?"). After
the update, the plain one should lie nearest to the twin that fits its photo, even when that twin
was asked about another photo. Pairs carry no answer, since the lessons hold those already.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from qru.data.datasets import Example
from qru.data.store import FeatureStore
from qru.inputs.text import Vocabulary, tokenize
from qru.training.corpus import Item

CONTEXTS_TOGETHER = 4  # of one plain question, so that they are each other's hard negatives
SHARPNESS = 20
APART_BEFORE = 0.8  # the cosine under which a twin must stay until the photo has been seen


class Pair(NamedTuple):
    plain: Item
    specific: Item
    names_subject: bool  # the first layer can know this; the rest is left to the last


class Twins:
    def __init__(
        self, examples: Sequence[Example], vocabulary: Vocabulary, store: FeatureStore
    ) -> None:
        by_plain: dict[str, dict[str, list[Pair]]] = {}
        self._photos_with: dict[str, list[Path]] = {}
        wordings: dict[str, list[str]] = {}
        for example in examples:
            if example.plain and not example.context:
                wordings.setdefault(example.plain, []).append(example.question)
        rng = random.Random(0)
        for example in examples:
            if example.context and (photo := example.photo) and photo in store:
                others = wordings.get(example.plain) if rng.random() < 0.5 else None
                wording = rng.choice(others) if others else example.plain
                plain, specific = (
                    Item(photo, vocabulary.encode(tokenize(text)), {})
                    for text in (wording, example.question)
                )
                same = by_plain.setdefault(example.plain, {}).setdefault(example.context, [])
                same.append(Pair(plain, specific, example.context.startswith("=")))
                self._photos_with.setdefault(example.context, []).append(photo)
        self._families = [list(contexts.items()) for contexts in by_plain.values()]
        sizes = np.array([sum(len(same) for _, same in family) for family in self._families]) ** 0.7
        self._chances = sizes / sizes.sum()

    def __bool__(self) -> bool:
        return bool(self._families)

    def draw(self, count: int, rng: np.random.Generator) -> list[Pair]:
        """Rows 2n and 2n + 1 share their plain question and their context, but not their photo."""
        pairs: list[Pair] = []
        most = min(count, len(self._families))
        for number in rng.choice(len(self._families), most, False, self._chances):
            family = self._families[number]
            sizes = np.array([len(same) for _, same in family]) ** 0.7
            wanted = min(CONTEXTS_TOGETHER, len(family))
            for row in rng.choice(len(family), wanted, False, sizes / sizes.sum()):
                context, same = family[row]
                pairs += self._two(context, same, rng)
            if len(pairs) >= count:
                break
        return pairs

    def _two(self, context: str, same: list[Pair], rng: np.random.Generator) -> list[Pair]:
        if len(same) > 1:
            return [same[row] for row in rng.choice(len(same), 2, replace=False)]
        # Any photo with this context will do.
        photos, pair = self._photos_with[context], same[0]
        photo = photos[rng.integers(len(photos))]
        plain, specific = (replace(item, photo=photo) for item in pair[:2])
        return [pair, Pair(plain, specific, pair.names_subject)]


def twin_loss(plain: Tensor, specific: Tensor, names_subject: Tensor) -> Tensor:
    """The queries (pairs, L + 1, D) of what `Twins.draw` gave."""
    plain, specific = F.normalize(plain.float(), dim=-1), F.normalize(specific.float(), dim=-1)
    rows = torch.arange(len(plain), device=plain.device)
    own_photo = (rows[:, None] == rows).repeat(1, 2)
    loss = 4 * F.relu((plain[:, 0] * specific[:, 0]).sum(1) - APART_BEFORE).mean()
    for stage in range(1, plain.shape[1]):
        cosines = plain[:, stage] @ torch.cat([specific[:, stage], plain[:, stage]]).T
        logits = (SHARPNESS * cosines).masked_fill(own_photo, -torch.inf)
        missed = F.cross_entropy(logits, rows ^ 1, reduction="none")
        loss = loss + (missed if stage == plain.shape[1] - 1 else missed * names_subject).mean()
    return loss
