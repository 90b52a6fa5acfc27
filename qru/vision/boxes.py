"""Geometry of unit boxes: x0, y0, x1, y1 in 0..1."""

import numpy as np

PROPOSALS = 19
MAX_REGIONS = PROPOSALS + 1
WHOLE_PHOTO = np.array([[0, 0, 1, 1]], np.float32)


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)


def mirrored(boxes: np.ndarray) -> np.ndarray:
    x0, y0, x1, y1 = boxes.T
    return np.stack([1 - x1, y0, 1 - x0, y1], 1)


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Shared area of every pair: (M, 4), (N, 4) -> (M, N)."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return width.clip(0) * height.clip(0)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = intersection(a, b)
    return shared / (area(a)[:, None] + area(b) - shared + 1e-9)


def suppress(ranked: np.ndarray, max_iou: float, limit: int) -> np.ndarray:
    """The first `limit` boxes that overlap no better kept box by more than `max_iou`."""
    alive = np.ones(len(ranked), bool)
    kept: list[int] = []
    while alive.any() and len(kept) < limit:
        best = int(alive.argmax())
        kept.append(best)
        alive &= iou(ranked[best : best + 1], ranked)[0] <= max_iou
        alive[best] = False
    return ranked[kept]


def with_whole_photo(proposals: np.ndarray) -> np.ndarray:
    """The whole photo first, then the proposals that are not a copy of it."""
    return np.concatenate([WHOLE_PHOTO, proposals[area(proposals) < 0.9]]).astype(np.float32)
