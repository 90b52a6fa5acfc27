"""A baseline: of the K nearest remembered questions, the one with the nearest photo answers.

N remembered examples, K nearest questions, E kept principal axes of the photo vectors.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from torch import Tensor, nn

from qru.networks.base import Answered, BaseNetwork, Batch, Output
from qru.networks.parts import BaselineSettings, question_encoder
from qru.support.settings import at_least

PHOTO_AXES = 48
KEPT_EACH_ROUND, JUDGED_QUESTIONS, PHOTO_SHARPNESS = 0.75, 100, 10
PER_EXAMPLE = ("known_questions", "known_photos", "known_answers")
MEMORY = (*PER_EXAMPLE, "photo_axes")


def _as_bytes(vectors: Tensor) -> Tensor:
    """A cosine ignores scale, so a byte a number is enough."""
    return (127 * F.normalize(vectors, p=torch.inf, dim=1)).round().to(torch.int8)


@dataclass(frozen=True)
class KnnSettings(BaselineSettings):
    nearest_questions: int = at_least(1, 100)
    memory_size: int = at_least(0, 0)  # 0 keeps every example


class NearestExample(BaseNetwork):
    settings_class = KnnSettings
    remembers = True
    preset: ClassVar = {
        "word_size": 64, "recurrent_size": 96, "latent_size": 32, "layers": 1, "epochs": 2,
        "feature_dropout": 0.0,
    }  # fmt: skip

    settings: KnnSettings
    known_questions: Tensor  # (N, D)
    known_photos: Tensor  # (N, E)
    known_answers: Tensor  # (N,)
    photo_axes: Tensor  # (E, C)

    def __init__(self, s: KnnSettings, words: int, features: int, answers: int) -> None:
        super().__init__(s, words, features, answers)
        self.read = question_encoder(s)
        learned = s.question_embedding == "lstm"
        self.narrow = nn.Linear(self.read.size, s.latent_size) if learned else nn.Identity()
        self.guess = nn.Linear(s.latent_size if learned else self.read.size, answers)
        for name in MEMORY:
            self.register_buffer(name, torch.zeros(0))

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        for name in MEMORY:  # their sizes depend on the dataset
            kept = state_dict[name]
            setattr(self, name, kept.float() if kept.is_floating_point() else kept)
        return super().load_state_dict(state_dict, *args, **kwargs)

    def remember(self, examples: Answered, lessons: Answered) -> None:
        questions, photos, answers = self._encoded(examples)
        axes = PCA(min(PHOTO_AXES, *photos.shape), random_state=0).fit(photos.numpy()).components_
        self.photo_axes = torch.from_numpy(axes).half().float().contiguous()
        self.known_photos = _as_bytes(photos @ self.photo_axes.T)
        self.known_questions, self.known_answers = _as_bytes(questions), answers.int()
        if 0 < self.settings.memory_size < len(answers):
            self._keep_the_helpful(*self._encoded(lessons))

    def _encoded(self, examples: Answered) -> tuple[Tensor, ...]:
        parts = ((self._embed(b), self.photo_vectors(b), answers) for b, answers in examples)
        return tuple(map(torch.cat, zip(*parts, strict=True)))

    def _keep_the_helpful(self, questions: Tensor, photos: Tensor, answers: Tensor) -> None:
        """Round by round, forgets the examples that most often mislead on these questions."""
        photos, size = F.normalize(photos @ self.photo_axes.T), self.settings.memory_size
        while (count := len(self.known_answers)) > size:
            known = F.normalize(self.known_questions.float())
            seen, gains = F.normalize(self.known_photos.float()), torch.zeros(count)
            for part in torch.arange(len(answers)).split(512):
                rows = (questions[part] @ known.T).topk(min(JUDGED_QUESTIONS, count)).indices
                likeness = (seen[rows] @ photos[part, :, None])[..., 0]
                # An example about the very same photo would not be there for a new one.
                weights = (PHOTO_SHARPNESS * likeness.masked_fill(likeness > 0.999, -1)).softmax(1)
                right = (self.known_answers[rows] == answers[part, None]).float()
                gain = weights * (right - (weights * right).sum(1, keepdim=True))
                gains.index_add_(0, rows.flatten(), gain.flatten())
            kept = gains.topk(max(size, int(KEPT_EACH_ROUND * count))).indices
            for name in PER_EXAMPLE:
                setattr(self, name, self.get_buffer(name)[kept])

    def forward(self, batch: Batch) -> Output:
        question = self._embed(batch)
        guess = self.guess(question)
        if not len(self.known_answers):  # in training, the embedding learns to guess the answer
            return self.output(batch, logits=guess)
        found = self._index.kneighbors(F.normalize(question).numpy(), return_distance=False)
        rows = torch.from_numpy(found)  # (B, K)
        photo = self.photo_vectors(batch) @ self.photo_axes.T
        likeness = F.cosine_similarity(self.known_photos[rows].float(), photo[:, None], dim=2)
        # An answer scores as its nearest photo does, so the nearest of all wins.
        logits = torch.zeros_like(guess).scatter_reduce(
            1, self.known_answers[rows].long(), 4 * (likeness + 1.5), "amax"
        )
        return self.output(batch, logits=logits)

    def _embed(self, batch: Batch) -> Tensor:
        return self.narrow(self.read(self.embed_word(batch.words), batch.words))

    @cached_property
    def _index(self) -> NearestNeighbors:
        count = min(self.settings.nearest_questions, len(self.known_answers))
        questions = F.normalize(self.known_questions.float()).numpy()
        return NearestNeighbors(n_neighbors=count, algorithm="brute").fit(questions)
