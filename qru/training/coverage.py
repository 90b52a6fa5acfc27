"""Chooses a bank's rows so that they cover what is asked, and do not repeat each other."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from qru.data.datasets import Example
from qru.inputs.text import question_key

MOST_PLAIN_WORDINGS = 2
PLAIN_WORTH = 0.4  # only a row with a context can show what the update adds


def _gist(question: str) -> str:
    """Equal for "is it sunny here?" and "is it sunny in this photo?"."""
    return re.sub(
        r" (here|in (this|the) (photo|picture|image|scene|shot|photograph))$",
        "",
        question_key(question),
    )


def covering_sample(examples: Sequence[Example], limit: int) -> list[Example]:
    """At most `limit` examples with photos, no two with the same wording.

    A cell is one plain question with one context. Common cells come first, but each further
    context of a plain question, and each further wording of a cell, counts for less.
    """
    key = cache(_gist)
    shuffled = [example for example in examples if example.photo]
    random.Random(0).shuffle(shuffled)
    cells: dict[tuple[str, str], list[Example]] = {}
    for example in shuffled:
        cells.setdefault((example.plain or key(example.question), example.context), []).append(
            example
        )
    offers, contexts = [], Counter[str]()
    for (plain, context), members in sorted(cells.items(), key=lambda cell: -len(cell[1])):
        contexts[plain] += bool(context)
        worth = len(members) * ((1 + contexts[plain]) ** -0.3 if context else PLAIN_WORTH)
        wordings = sorted(
            {key(e.question): e for e in members}.values(), key=lambda e: len(e.question)
        )
        most = 1 if context else MOST_PLAIN_WORDINGS
        offers += [(worth / 4**rank, example) for rank, example in enumerate(wordings[:most])]
    chosen: dict[str, Example] = {}
    for _, example in sorted(offers, key=lambda offer: -offer[0]):
        chosen.setdefault(key(example.question), example)
    return list(chosen.values())[:limit]
