"""Text vectors for words and answers. Each costs a pass of SigLIP, unless a model has it."""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from qru.inputs.text import SPECIAL_WORDS
from qru.networks.qru import QRU
from qru.trained.checkpoint import Checkpoint
from qru.vision import text_side

REFERENCE_NAMES = 32  # known ones, from which to estimate what all text vectors share


def for_words(words: Sequence[str], source: Checkpoint) -> Tensor:
    assert isinstance(source.network, QRU)
    text = source.network.word_match.text
    pairs = zip(source.vocabulary.words, text.features(text.codes.float()), strict=True)
    return _completed(words, {word: vector for word, vector in pairs if word not in SPECIAL_WORDS})


def for_answers(answers: Sequence[str], source: Checkpoint) -> Tensor:
    assert isinstance(source.network, QRU)
    known = zip(map(str.lower, source.answers), source.network.match.answer_vectors, strict=True)
    return _completed([answer.lower() for answer in answers], dict(known))


def _completed(names: Sequence[str], known: Mapping[str, Tensor]) -> Tensor:
    """Unit vectors (names, C)."""
    if new := [name for name in names if name not in known]:
        beside = list(known)[:: len(known) // REFERENCE_NAMES + 1]
        known = {**known, **dict(zip(new, text_side.name_vectors(new, beside), strict=True))}
    return F.normalize(torch.stack([known[name] for name in names]))
