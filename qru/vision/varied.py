"""Regions of all sorts: a few objects, then parts and background from clusters of like patches."""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.ndimage import find_objects, label
from torch import Tensor

from qru.vision.boxes import PROPOSALS, area, intersection, iou, suppress
from qru.vision.proposal_head import NMS_IOU, LearnedProposals, point_grid

OBJECTS, FEWEST_OBJECTS, MOST_OBJECTS = 10, 6, 14
VOTERS, SURE = 400, 0.25
CLUSTERS = 16
POSITION_WEIGHT = 1.2
MAX_IOU = 0.5


def distinct_rows(ranked: np.ndarray, like_size: float) -> list[int]:
    """Drops a box that lies mostly in, or around, a better one within this factor of its size."""
    sizes = area(ranked)
    smaller, larger = np.minimum.outer(sizes, sizes), np.maximum.outer(sizes, sizes)
    repeats = (intersection(ranked, ranked) > 0.8 * smaller) & (larger < like_size * smaller)
    kept: list[int] = []
    for row in range(len(ranked)):
        if not repeats[row, kept].any():
            kept.append(row)
    return kept


def cluster_boxes(patches: Tensor) -> np.ndarray:
    """The box around each cluster's largest connected part, largest first."""
    grid = round(len(patches) ** 0.5)
    points = torch.cat(
        [F.normalize(patches - patches.mean(0)), POSITION_WEIGHT * point_grid(grid)], 1
    )
    distances = torch.cdist(points, points).numpy()[np.triu_indices(len(points), 1)]
    clusters = fcluster(linkage(distances, "ward"), CLUSTERS, "maxclust").reshape(grid, grid)
    found = []
    for cluster in np.unique(clusters):
        parts = label(clusters == cluster)[0]
        sizes = np.bincount(parts.ravel())[1:]
        down, across = find_objects(parts)[sizes.argmax()]
        found.append((-sizes.max(), across.start, down.start, across.stop, down.stop))
    return np.array(sorted(found), np.float32)[:, 1:] / grid


class VariedProposals:
    def __init__(self, learned: LearnedProposals) -> None:
        self.learned = learned

    def __call__(self, image: Image.Image, encoding: Tensor) -> np.ndarray:
        objects = self.learned(image, encoding)
        return _filled_up(objects[distinct_rows(objects, 3)[:OBJECTS]], encoding, objects)


class AdaptiveProposals(VariedProposals):
    """A crowded photo gets more objects, and a plain one more parts."""

    def __call__(self, image: Image.Image, encoding: Tensor) -> np.ndarray:
        boxes, scores = (part[:VOTERS] for part in self.learned.ranked(encoding))
        overlap = iou(suppress(boxes, NMS_IOU, PROPOSALS + OBJECTS), boxes)
        # Many points see one object, and their mean box fits it better than the best one's.
        votes = (overlap > MAX_IOU) * (overlap * scores) ** 2
        objects = votes @ boxes / votes.sum(1, keepdims=True)
        rows = distinct_rows(objects, 2)
        sure = (scores[overlap.argmax(1)][rows] > SURE).sum()
        chosen = objects[rows[: np.clip(sure, FEWEST_OBJECTS, MOST_OBJECTS)]]
        return _filled_up(chosen, encoding, objects)


def _filled_up(chosen: np.ndarray, encoding: Tensor, spare: np.ndarray) -> np.ndarray:
    boxes = np.concatenate([chosen, cluster_boxes(encoding), spare])
    return suppress(boxes[area(boxes) < 0.9], MAX_IOU, PROPOSALS)
