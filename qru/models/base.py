"""What all networks share: their dimensions, their input and their output.

B questions, T words, P photos, R regions, C region features, D latent size, L layers, A answers.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from qru.errors import require_choice
from qru.models.decoder import CELLS, Decoder
from qru.text import PAD

POOLINGS = ("weighted", "mean", "max")


@dataclass(frozen=True)
class Architecture:
    """The defaults are the paper's network for COCO-QA."""

    model: str = "qru"
    word_size: int = 620
    recurrent_size: int = 2400
    latent_size: int = 1024
    attention_size: int = 512
    layers: int = 2
    dropout: float = 0.5
    answer_head: str = "softmax"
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
    # For the companion models.
    cell: str = "lstm"
    question_embedding: str = "lstm"
    nearest_questions: int = 100

    def __post_init__(self) -> None:
        require_choice("pooling", self.pooling, POOLINGS)
        require_choice("answer_head", self.answer_head, ("softmax", "decoder"))
        require_choice("cell", self.cell, CELLS)
        require_choice("question_embedding", self.question_embedding, ("lstm", "glove", "word2vec"))


class Batch(NamedTuple):
    words: Tensor  # (B, T), padded with PAD
    features: Tensor  # (P, R, C); region 0 is the whole photo
    boxes: Tensor  # (P, R, 4) x0, y0, x1, y1 in 0..1
    present: Tensor  # (P, R), false for padding and for removed regions
    photo: Tensor  # (B,) the photo that each question is about

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))

    def one_region_each(self, regions: Tensor) -> "Batch":
        """Each question sees only its region in `regions` (B,), as if that were the photo."""
        parts = (part[self.photo, regions, None] for part in self[1:4])
        return Batch._make([self.words, *parts, torch.arange(len(regions)).to(regions)])


class Output(NamedTuple):
    """A part that a network lacks has a size of 0."""

    logits: Tensor  # (B, A); a decoder starts from the last query instead
    queries: Tensor  # (B, L + 1, D) q0 to qL
    attention: Tensor  # (B, L, R)
    prior: Tensor  # (B, A) the part of the logits that the question alone gives
    gates: Tensor  # (B, T, D) weights over the photo's features at each word


class BaseNetwork(nn.Module):
    task: ClassVar[Literal["answer", "classify", "describe"]] = "answer"
    attends: ClassVar[bool] = False  # to regions; otherwise it sees one vector for a photo
    preset: ClassVar[dict[str, Any]] = {}  # its own settings for the trainer's recipe

    feature_mean: Tensor
    feature_scale: Tensor
    temperature: Tensor

    def __init__(self, architecture: Architecture, words: int, features: int, answers: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.embed_word = nn.Embedding(words, architecture.word_size, padding_idx=PAD)
        self.dropout = nn.Dropout(architecture.dropout)
        self.decoder: Decoder | None = None
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("feature_mean", torch.zeros(features))
        self.register_buffer("feature_scale", torch.ones(features))

    def centred(self, features: Tensor) -> Tensor:  # (P, R, C)
        centred = features - self.feature_mean
        if not self.training:
            return centred
        # One mask for a whole photo: its regions overlap, and would fill each other's gaps.
        kept = F.dropout(torch.ones_like(centred[:, :1]), self.architecture.feature_dropout)
        return centred * kept

    def photo_vectors(self, batch: Batch) -> Tensor:  # (B, C)
        return (self.centred(batch.features[:, :1]) * self.feature_scale)[batch.photo, 0]

    def remember(self, examples: Iterable[tuple[Batch, Tensor]]) -> None:
        """After training, a network may keep examples: batches, each with its answers (B,)."""

    def output(self, batch: Batch, **parts: Tensor) -> Output:
        nothing = self.temperature.new_zeros(len(batch.words), 0, batch.present.shape[1])
        output = Output(nothing[..., 0], nothing, nothing, nothing[..., 0], nothing)
        output = output._replace(**parts)
        return output._replace(logits=output.logits / self.temperature)


def box_coordinates(boxes: Tensor) -> Tensor:
    """Corners, centre, width and height, with the photo spanning -1 to 1: (..., 4) -> (..., 8)."""
    low, high = boxes[..., :2] * 2 - 1, boxes[..., 2:] * 2 - 1
    return torch.cat([low, high, (low + high) / 2, (high - low) / 2], -1)


def pad_words(questions: list[list[int]]) -> Tensor:
    longest = max(map(len, questions))
    return torch.tensor([words + [PAD] * (longest - len(words)) for words in questions])


def without_photos(words: Tensor) -> Batch:
    nothing = torch.zeros(0, 1, 0)
    return Batch(words, nothing, nothing, torch.zeros(0, 1, dtype=torch.bool), words[:0, 0])


def packed(vectors: Tensor, words: Tensor) -> PackedSequence:
    """One vector for each word, without those of the padding."""
    return pack_padded_sequence(vectors, (words != PAD).sum(1).cpu(), True, enforce_sorted=False)
