"""Layers that several baselines use."""

import torch
from torch import Tensor, nn

from qru.models.base import Architecture, packed
from qru.text import PAD


class FinalStates(nn.Module):
    """An LSTM's last hidden and cell states, of every layer, side by side."""

    def __init__(self, inputs: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, layers, batch_first=True)
        self.size = 2 * layers * hidden

    def forward(self, vectors: Tensor, words: Tensor) -> Tensor:  # (B, T, inputs) -> (B, size)
        _, states = self.lstm(packed(vectors, words))
        return torch.cat(states).transpose(0, 1).flatten(1)


class WordSum(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, vectors: Tensor, words: Tensor) -> Tensor:
        return (vectors * (words != PAD)[..., None]).sum(1)


def question_encoder(a: Architecture) -> FinalStates | WordSum:
    if a.question_embedding == "lstm":
        return FinalStates(a.word_size, a.recurrent_size, a.layers)
    return WordSum(a.word_size)


def two_dense_layers(a: Architecture, inputs: int, answers: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(a.dropout),
        nn.Linear(inputs, a.latent_size),
        nn.ReLU(),
        nn.Dropout(a.dropout),
        nn.Linear(a.latent_size, answers),
    )
