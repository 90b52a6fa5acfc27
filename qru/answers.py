"""Reads answers off a network's output, from its softmax or through its decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor

from qru.checkpoint import Checkpoint
from qru.models.base import Output, pad_words
from qru.text import PAD, Vocabulary, answer_key, answer_words

BEAMS = 3
Ranked = list[tuple[str, float]]


@torch.no_grad()
def best_answers(checkpoint: Checkpoint, output: Output, count: int) -> list[Ranked]:
    """For each question, up to `count` answers with their probabilities, best first."""
    names, decoder = checkpoint.answers, checkpoint.network.decoder
    if decoder:
        words, scores = decoder.search(output.queries[:, -1], max(count, BEAMS))
        chances = scores.double().exp()
    else:
        chances, rows = output.logits.softmax(1).topk(min(count, len(names)))
        words = rows[..., None]

    def text(rows: list[int]) -> str:
        return " ".join(names[row] for row in rows if row != PAD or not decoder)

    return [
        [(text(rows), p) for rows, p in zip(*beams, strict=True) if p or not decoder][:count]
        for beams in zip(words.tolist(), chances.tolist(), strict=True)
    ]


@torch.no_grad()
def answer_chances(
    checkpoint: Checkpoint, output: Output, questions: Sequence[int], answers: Sequence[str]
) -> Tensor:
    """The probability of each of `answers`, for the question at the same place in `questions`."""
    if decoder := checkpoint.network.decoder:
        vocabulary = Vocabulary(checkpoint.answers)
        spelled = [answer_words(answer) for answer in answers]
        words = pad_words([vocabulary.encode(words) for words in spelled])
        known = [not vocabulary.unknown(words) for words in spelled]
        chances = decoder(output.queries[list(questions), -1], words)[0].exp()
    else:
        rows = [checkpoint.answer_rows.get(answer_key(answer), -1) for answer in answers]
        known = [row >= 0 for row in rows]
        chances = output.logits.softmax(1)[list(questions), rows]
    return chances * torch.tensor(known)
