"""What the model saw in a photo, and what it made of a question."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from qru.inputs.photos import Photo, crop
from qru.masks import attention_mask
from qru.support.errors import QRUError
from qru.vision.boxes import area

TOP_ANSWERS = 5


@dataclass(frozen=True)
class Neighbour:
    question: str
    answer: str
    similarity: float
    image: str
    generated: bool
    row: int

    def to_dict(self) -> dict[str, Any]:
        path = PureWindowsPath(self.image)  # reads either kind of slash
        return {
            "question": self.question,
            "answer": self.answer,
            "similarity": self.similarity,
            "image": path.name if path.root else self.image,  # the user's folders stay private
            "generated": self.generated,
        }


@dataclass(frozen=True, eq=False)
class Scene:
    """A photo's regions. Region 0 is the whole photo, and a region keeps its number after edits."""

    photo: Photo
    numbers: tuple[int, ...]
    unit_boxes: np.ndarray = field(repr=False)
    features: np.ndarray = field(repr=False)
    encoding: Any = field(repr=False)  # the backbone's pass, from which new regions are described
    space: dict[str, Any] = field(repr=False)  # the identity of the backbone
    proposals: str  # the method that gave the boxes
    proposed: int  # how many regions it gave, the whole photo included

    @property
    def removed(self) -> list[int]:
        return [number for number in range(self.proposed) if number not in self.numbers]

    @property
    def added(self) -> list[int]:
        return [number for number in self.numbers if number >= self.proposed]

    @property
    def edited(self) -> bool:
        return bool(self.removed or self.added)

    @property
    def boxes(self) -> np.ndarray:
        """(R, 4) x0, y0, x1, y1 in pixels of the upright photo."""
        return self.unit_boxes.astype(float) * np.tile(self.photo.size, 2)

    def crop(self, number: int) -> Image.Image:
        return crop(self.photo.image, self.unit_boxes[self.numbers.index(number)])

    def without(self, numbers: Iterable[int]) -> "Scene":
        removed = set(numbers)
        if unknown := removed - set(self.numbers):
            raise QRUError(f"There is no region {min(unknown)}.")
        kept = [row for row, number in enumerate(self.numbers) if number not in removed]
        if not kept:
            raise QRUError("At least one region must stay.")
        return replace(
            self,
            numbers=tuple(self.numbers[row] for row in kept),
            unit_boxes=self.unit_boxes[kept],
            features=self.features[kept],
        )

    def region_at(self, x: float, y: float) -> int | None:
        """The number of the smallest region around a point, in pixels of the upright photo."""
        point = np.array([x, y]) / self.photo.size
        around = ((self.unit_boxes[:, :2] <= point) & (point <= self.unit_boxes[:, 2:])).all(1)
        sizes = np.where(around, area(self.unit_boxes), np.inf)
        return self.numbers[int(sizes.argmin())] if around.any() else None


@dataclass(frozen=True, eq=False)
class Result:
    model: str
    question: str
    answers: list[tuple[str, float]]  # best first
    not_seen: list[str]  # what the question takes for granted and the model does not find
    question_type: str
    unknown_words: list[str]
    words: list[str] = field(repr=False)  # the question as the model read it, T words
    word_weights: np.ndarray = field(repr=False)  # (L, T); no rows without `word_match`
    word_matches: np.ndarray = field(repr=False)  # (T, R), in standard deviations; likewise
    attention: np.ndarray = field(repr=False)  # (L, R)
    neighbours: list[list[Neighbour]] = field(repr=False)  # before layer 1, then after each layer
    queries: np.ndarray = field(repr=False)  # (L + 1, D) q0 to qL
    gates: list[tuple[str, np.ndarray]] = field(repr=False)  # by word, over features, not places
    scene: Scene = field(repr=False)
    choices: tuple[str, ...] = ()  # where a multiple-choice row allowed only these answers

    @property
    def answer(self) -> str:
        return self.answers[0][0]

    def require_attention(self) -> None:
        if not len(self.attention):
            raise QRUError("This model has no attention over regions, and no neighbours.")

    @property
    def boxes(self) -> np.ndarray:
        return self.scene.boxes

    @cached_property
    def masks(self) -> list[np.ndarray]:
        """One for each layer, at the upright photo's size. Drawn on first use."""
        size = self.scene.photo.size
        return [attention_mask(self.scene.unit_boxes, row, size) for row in self.attention]

    def save(self, path: str | os.PathLike[str], layout: int = 2, **options: Any) -> None:
        """Write a slide as PNG, PDF or SVG. The options are those of `figures.make_figure`."""
        from qru import figures  # matplotlib is slow to import

        figures.save_figure(figures.make_figure(self, layout, **options), path)

    def _repr_html_(self) -> str:
        """In a notebook, a result shows as it does on the page."""
        from qru.stages import notebook_html

        return notebook_html(self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "question": self.question,
            "not_seen": self.not_seen,
            "answer": self.answer,
            "answers": [list(pair) for pair in self.answers],
            "question_type": self.question_type,
            "unknown_words": self.unknown_words,
            "size": list(self.scene.photo.size),
            "proposals": self.scene.proposals,
            "edits": {"removed": self.scene.removed, "added": self.scene.added},
            "regions": list(self.scene.numbers),
            "boxes": self.boxes.round(2).tolist(),
            "attention": self.attention.tolist(),
            "words": self.words,
            "word_weights": self.word_weights.astype(float).round(4).tolist(),
            "word_matches": self.word_matches.astype(float).round(3).tolist(),
            "neighbours": [[n.to_dict() for n in column] for column in self.neighbours],
        } | ({"choices": list(self.choices)} if self.choices else {})


def stage_name(stage: int) -> str:
    return f"After layer {stage}" if stage else "Before the update"
