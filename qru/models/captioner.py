"""Describes one region, which may be the whole photo, from its vector and its box."""

from typing import ClassVar

import torch

from qru.models.base import Architecture, BaseNetwork, Batch, Output, box_coordinates
from qru.models.decoder import Decoder


class Captioner(BaseNetwork):
    task = "describe"
    preset: ClassVar = {
        "answer_head": "decoder", "word_size": 256, "recurrent_size": 320, "answers": 3000,
        "word_vectors": "random", "dropout": 0.25, "feature_dropout": 0.15, "batch_size": 128,
        "epochs": 6, "questions_per_photo": 1,
    }  # fmt: skip

    def __init__(self, a: Architecture, words: int, features: int, answers: int) -> None:
        super().__init__(a, words, features, answers)
        start = features + 9
        self.decoder = Decoder(a.cell, start, a.word_size, a.recurrent_size, answers, a.dropout)

    def forward(self, batch: Batch) -> Output:
        box = box_coordinates(batch.boxes[batch.photo, 0])
        # The whole photo gets a sentence, and a part of it a phrase.
        whole = (box[:, 6:] == 1).all(1, keepdim=True)
        start = torch.cat([self.photo_vectors(batch), box, 8.0 * whole], 1)
        return self.output(batch, queries=start[:, None])
