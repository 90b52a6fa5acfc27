"""Means that carry their count and their 95% interval."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from qru.evaluation.predictions import Prediction


@dataclass(frozen=True)
class Score:
    percent: float
    margin: float
    count: int

    def __str__(self) -> str:
        return f"{self.percent:.1f} ±{self.margin:.1f} (n={self.count:,})" if self.count else "n=0"


def mean_score(values: Iterable[float]) -> Score:
    array = np.fromiter(values, float)
    if not len(array):
        return Score(0, 0, 0)
    # Two made-up hits and misses keep a small or unanimous sample from looking certain.
    padded = np.concatenate([array, [0, 0, 1, 1]])
    return Score(
        100 * float(array.mean()), 196 * float(padded.std()) / len(padded) ** 0.5, len(array)
    )


def score_by(
    predictions: Sequence[Prediction],
    group: Callable[[Prediction], str] = lambda p: p.example.kind,
    value: Callable[[Prediction], float] = lambda p: p.right,
) -> dict[str, Score]:
    """Overall and for each group: by default, accuracy by question type."""
    values: dict[str, list[float]] = {}
    for prediction in predictions:
        values.setdefault(group(prediction), []).append(value(prediction))
    overall = mean_score(v for members in values.values() for v in members)
    return {"all": overall, **{name: mean_score(values[name]) for name in sorted(values)}}


def calibration_error(predictions: Sequence[Prediction], bins: int = 15) -> float:
    """The expected gap, in points, between the top answer's probability and its accuracy."""
    confidence = np.array([p.probability for p in predictions])
    gaps = np.array([p.right for p in predictions]) - confidence
    by_bin = np.bincount(np.minimum(confidence * bins, bins - 1).astype(int), gaps)
    return 100 * float(np.abs(by_bin).sum()) / len(predictions)
