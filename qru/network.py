"""The QRU network. Equation numbers are those of Li and Jia (2016).

B questions, T words, P photos, R regions, C region features, D latent size, L layers, A answers.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from qru.errors import require_choice
from qru.text import PAD

ANSWER_LENGTH = 10
POOLINGS = ("weighted", "mean", "max")


@dataclass(frozen=True)
class Architecture:
    """The defaults are the paper's network for COCO-QA."""

    word_size: int = 620
    gru_size: int = 2400
    latent_size: int = 1024
    attention_size: int = 512
    layers: int = 2
    dropout: float = 0.5
    # Table 1's ablations.
    pooling: str = "weighted"
    global_region: bool = True
    coordinates: bool = True
    # Departures from the paper.
    standardize: bool = False
    feature_dropout: float = 0.0
    residual: bool = False
    question_prior: bool = False
    answer_match: bool = False

    def __post_init__(self) -> None:
        require_choice("pooling", self.pooling, POOLINGS)


class Batch(NamedTuple):
    words: Tensor  # (B, T), padded with PAD
    features: Tensor  # (P, R, C)
    boxes: Tensor  # (P, R, 4) x0, y0, x1, y1 in 0..1
    present: Tensor  # (P, R), false for padding and for removed regions
    photo: Tensor  # (B,) the photo that each question is about

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))


class Output(NamedTuple):
    logits: Tensor  # (B, A)
    queries: Tensor  # (B, L + 1, D) q0 to qL
    attention: Tensor  # (B, L, R)
    prior: Tensor | None  # (B, A) the part of the logits that the question alone gives


def box_coordinates(boxes: Tensor) -> Tensor:
    """Corners, centre, width and height, with the photo spanning -1 to 1: (..., 4) -> (..., 8)."""
    low, high = boxes[..., :2] * 2 - 1, boxes[..., 2:] * 2 - 1
    return torch.cat([low, high, (low + high) / 2, (high - low) / 2], -1)


class ReasoningLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        latent, attention = architecture.latent_size, architecture.attention_size
        self.pooling, self.residual = architecture.pooling, architecture.residual
        self.interact = nn.Linear(latent, latent)  # W_l, b_l
        self.attend_region = nn.Linear(latent, attention, bias=False)  # W_A
        self.attend_question = nn.Linear(latent, attention)  # W_B, b_B
        self.score = nn.Linear(attention, 1)  # W_P, b_P

    def forward(self, query: Tensor, regions: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        updates = F.relu(self.interact(query[:, None] * regions))  # (4) (B, R, D)
        if self.pooling == "max":
            pooled, winners = updates.masked_fill(~present[..., None], -1).max(1)
            # A region's weight is its share of the pooled vector; all zeros give equal shares.
            won = torch.zeros_like(updates[..., 0]).scatter_add(1, winners, pooled.detach())
            weights = F.normalize(won + 1e-9 * present, p=1, dim=1)
        else:
            scores = torch.zeros_like(updates[..., 0])
            if self.pooling == "weighted":
                hidden = self.attend_region(updates) + self.attend_question(query)[:, None]
                scores = self.score(hidden.tanh())[..., 0]  # (5)
            weights = scores.masked_fill(~present, -torch.inf).softmax(1)  # (B, R)
            pooled = (weights[:, None] @ updates)[:, 0]  # (6) (B, D)
        return (query + pooled if self.residual else pooled), weights


class AnswerMatch(nn.Module):
    """Scores answers by how well their names' text vectors fit the attended regions."""

    def __init__(self, architecture: Architecture, features: int, answers: int) -> None:
        super().__init__()
        self.layer_gain = nn.Linear(architecture.latent_size, architecture.layers)
        self.feature_gate = nn.Linear(architecture.latent_size, features)
        self.expect = nn.Linear(architecture.latent_size, features)
        self.answer_vectors = nn.Parameter(torch.zeros(answers, features))

    def forward(self, queries: Tensor, attended: Tensor) -> Tensor:  # (B, L + 1, D), (B, L, C)
        seen = (F.softplus(self.layer_gain(queries[:, 0]))[:, None] @ attended)[:, 0]
        seen = seen * self.feature_gate(queries[:, 0]).sigmoid()
        # The factors suit features of length 1 and answer vectors of length ANSWER_LENGTH.
        return (8 * seen + 0.03 * self.expect(queries[:, -1])) @ self.answer_vectors.T


class Network(nn.Module):
    feature_mean: Tensor
    feature_scale: Tensor
    temperature: Tensor

    def __init__(self, architecture: Architecture, words: int, features: int, answers: int) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.embed_region = nn.Linear(features + 8 * a.coordinates, a.latent_size)  # W_vf
        self.embed_word = nn.Embedding(words, a.word_size, padding_idx=PAD)  # W_e
        self.gru = nn.GRU(a.word_size, a.gru_size, batch_first=True)
        self.embed_question = nn.Linear(a.gru_size, a.latent_size)  # W_qh
        self.layers = nn.ModuleList(ReasoningLayer(a) for _ in range(a.layers))
        self.answer = nn.Linear(a.latent_size, answers)  # W_ans
        self.dropout = nn.Dropout(a.dropout)
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("feature_mean", torch.zeros(features))
        self.register_buffer("feature_scale", torch.ones(features))
        if a.question_prior:
            self.prior = nn.Linear(a.latent_size, answers)
        if a.answer_match:
            self.match = AnswerMatch(a, features, answers)

    def encode_question(self, words: Tensor) -> Tensor:  # (B, T) -> (B, D)
        lengths = (words != PAD).sum(1).cpu()
        packed = pack_padded_sequence(self.embed_word(words), lengths, True, enforce_sorted=False)
        _, final = self.gru(packed)
        return F.relu(self.embed_question(self.dropout(final[0])))  # (2)

    def usable(self, boxes: Tensor, present: Tensor) -> Tensor:
        if self.architecture.global_region:
            return present
        parts = present & ((boxes[..., 2:] - boxes[..., :2]).prod(-1) < 1)
        return torch.where(parts.any(1, keepdim=True), parts, present)

    def forward(self, batch: Batch) -> Output:
        a = self.architecture
        centred = batch.features - self.feature_mean
        if self.training and a.feature_dropout:
            # One mask for a whole photo: its regions overlap, and would fill each other's gaps.
            centred = centred * F.dropout(torch.ones_like(centred[:, :1]), a.feature_dropout)
        inputs = centred * self.feature_scale
        if a.coordinates:
            inputs = torch.cat([inputs, box_coordinates(batch.boxes)], -1)
        regions = self.dropout(F.relu(self.embed_region(inputs)))[batch.photo]  # (1) (B, R, D)
        present = self.usable(batch.boxes, batch.present)[batch.photo]

        queries, attention = [self.encode_question(batch.words)], []
        for layer in self.layers:
            query, weights = layer(queries[-1], regions, present)
            queries.append(query)
            attention.append(weights)

        logits = self.answer(self.dropout(queries[-1]))  # (7), before the softmax
        prior = self.prior(queries[0]) if a.question_prior else None
        if prior is not None:
            logits = logits + prior
        stacked = torch.stack(queries, 1), torch.stack(attention, 1)
        if a.answer_match:
            logits = logits + self.match(stacked[0], stacked[1] @ centred[batch.photo])
        return Output(logits / self.temperature, *stacked, prior)


def pad_words(questions: list[list[int]]) -> Tensor:
    longest = max(map(len, questions))
    return torch.tensor([words + [PAD] * (longest - len(words)) for words in questions])
