"""What all networks share: their dimensions, their input and their output.

B questions, T words, P photos, R regions, C region features, D latent size, L layers, A answers.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from qru.inputs.text import PAD
from qru.support.settings import Checked, at_least, share


@dataclass(frozen=True)
class Settings(Checked):
    """What every network has. Each adds its own in a subclass. The defaults are the paper's."""

    word_size: int = at_least(1, 620)
    recurrent_size: int = at_least(1, 2400)
    dropout: float = share(0.5)
    standardize: bool = False
    feature_dropout: float = share(0.0)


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


Answered = Iterable[tuple[Batch, Tensor]]  # each batch with its answers (B,)


class Output(NamedTuple):
    """A part that a network lacks has a size of 0."""

    logits: Tensor  # (B, A); a decoder starts from the last query instead
    queries: Tensor  # (B, L + 1, D) q0 to qL
    attention: Tensor  # (B, L, R)
    prior: Tensor  # (B, A) the part of the logits that the question alone gives
    gates: Tensor  # (B, T, D) weights over the photo's features at each word
    reading: Tensor  # (B, L, T) each layer's weights over the question's words
    matches: Tensor  # (B, T, R) how well each word fits each region, in standard deviations


class BaseNetwork(nn.Module):
    settings_class: ClassVar[type[Settings]] = Settings
    task: ClassVar[str] = "answer"  # a name in the table of qru.data.tasks
    attends: ClassVar[bool] = False  # to regions; otherwise it sees one vector for a photo
    remembers: ClassVar[bool] = False  # its examples, and answers from them
    never_repeats: ClassVar[bool] = False  # a content word, in what its decoder writes
    preset: ClassVar[dict[str, Any]] = {}  # how its training recipe differs from the usual one

    feature_mean: Tensor
    feature_scale: Tensor
    temperature: Tensor

    def __init__(self, settings: Settings, words: int, features: int, answers: int) -> None:
        super().__init__()
        self.settings = settings
        self.embed_word = nn.Embedding(words, settings.word_size, padding_idx=PAD)
        self.dropout = nn.Dropout(settings.dropout)
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("feature_mean", torch.zeros(features))
        self.register_buffer("feature_scale", torch.ones(features))

    def centred(self, features: Tensor) -> Tensor:  # (P, R, C)
        centred = features - self.feature_mean
        if not self.training:
            return centred
        # One mask for a whole photo: its regions overlap, and would fill each other's gaps.
        kept = F.dropout(torch.ones_like(centred[:, :1]), self.settings.feature_dropout)
        return centred * kept

    def photo_vectors(self, batch: Batch) -> Tensor:  # (B, C)
        return (self.centred(batch.features[:, :1]) * self.feature_scale)[batch.photo, 0]

    @classmethod
    def writes_words(cls, settings: Settings) -> bool:
        """Whether it answers through a `decoder`, and not through logits."""
        return False

    def question_alone(self, words: Tensor) -> Tensor | None:
        """Logits (B, A) from the question alone, if the network has a part that gives them."""
        return None

    def remember(self, examples: Answered, lessons: Answered) -> None:
        """After training, a network may keep `examples`, or those that serve the `lessons` best."""

    def output(self, batch: Batch, **parts: Tensor) -> Output:
        nothing = self.temperature.new_zeros(len(batch.words), 0, batch.present.shape[1])
        flat = dict.fromkeys(("logits", "prior"), nothing[..., 0])
        output = Output(**{**dict.fromkeys(Output._fields, nothing), **flat, **parts})
        return output._replace(logits=output.logits / self.temperature)


def pad_words(questions: list[list[int]]) -> Tensor:
    longest = max(map(len, questions))
    return torch.tensor([words + [PAD] * (longest - len(words)) for words in questions])


def without_photos(words: Tensor) -> Batch:
    nothing = torch.zeros(0, 1, 0)
    return Batch(words, nothing, nothing, torch.zeros(0, 1, dtype=torch.bool), words[:0, 0])


def packed(vectors: Tensor, words: Tensor) -> PackedSequence:
    """One vector for each word, without those of the padding."""
    return pack_padded_sequence(vectors, (words != PAD).sum(1).cpu(), True, enforce_sorted=False)
