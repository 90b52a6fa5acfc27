"""Trains the proposal head on COCO's boxes, ignoring their classes."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import ImageOps
from torch import Tensor
from tqdm import tqdm

from qru.inputs.photos import read_photo
from qru.support.devices import best_device
from qru.support.files import write_atomically
from qru.trained.weights_file import weights_bytes
from qru.vision.backbones import OnePassBackbone
from qru.vision.boxes import area, mirrored
from qru.vision.proposal_head import ProposalHead, point_grid

BATCH = 16
SMALLEST_OBJECT = 0.002


def assign_points(objects: np.ndarray, points: Tensor) -> tuple[Tensor, Tensor]:
    """Each point's target box, and a weight that gives every object about the same say."""
    boxes = torch.from_numpy(objects[area(objects) > SMALLEST_OBJECT])
    if not len(boxes):
        return torch.zeros(len(points), 4), torch.zeros(len(points))
    centre, size = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    half_step = 0.5 / len(points) ** 0.5
    central = ((points[:, None] - centre).abs() <= (size / 4).clamp(min=half_step)).all(-1)
    smallest, owner = torch.where(central, size.prod(1), torch.inf).min(1)
    owned = smallest.isfinite()
    share = owner[owned].bincount(minlength=len(boxes)).clamp(min=1) ** -0.75
    return boxes[owner], owned * share[owner]


def _loss(boxes: Tensor, scores: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    def size(low: Tensor, high: Tensor) -> Tensor:
        return (high - low).clamp(min=0).prod(-1)

    inner, outer = torch.maximum(boxes, targets), torch.minimum(boxes, targets)
    shared = size(inner[..., :2], outer[..., 2:])
    union = size(boxes[..., :2], boxes[..., 2:]) + size(targets[..., :2], targets[..., 2:]) - shared
    hull = size(outer[..., :2], inner[..., 2:])
    overlap = shared / (union + 1e-7)
    misfit = 1 - overlap + (hull - union) / (hull + 1e-7)  # generalised IoU
    quality = overlap.detach() * (weights > 0)
    surprise = F.binary_cross_entropy_with_logits(scores, quality, reduction="none")
    background = 0.3 * scores.detach().sigmoid() ** 2  # easy background hardly counts
    ranking = (surprise * torch.where(weights > 0, weights, background)).sum()
    return (2 * (misfit * weights).sum() + ranking) / weights.sum().clamp(min=1)


def fit_head(
    patches: Sequence[np.ndarray] | np.ndarray, objects: Sequence[np.ndarray], epochs: int
) -> ProposalHead:
    torch.manual_seed(0)
    device = best_device()
    head = ProposalHead().to(device)
    points = point_grid(2 * round(len(patches[0]) ** 0.5))
    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(objects)).split(BATCH)]
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, len(batches), pct_start=0.05)
    for rows in tqdm(batches, desc="Training the proposal head"):
        inputs = torch.from_numpy(np.stack([patches[row] for row in rows.tolist()])).float()
        assigned = zip(*(assign_points(objects[row], points) for row in rows), strict=True)
        targets, weights = (torch.stack(parts).to(device) for parts in assigned)
        boxes, scores = head(inputs.to(device))
        optimizer.zero_grad()
        _loss(boxes, scores, targets, weights).backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 2.0)
        optimizer.step()
        schedule.step()
    return head.cpu()


def save_head(head: ProposalHead, target: Path) -> None:
    write_atomically(target, weights_bytes(head))


def train_proposals(photos: dict[Path, np.ndarray], side: int, epochs: int, target: Path) -> None:
    """`photos` maps each file to its objects' unit boxes."""
    backbone = OnePassBackbone(side)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=target.parent) as scratch:
        shape = (2 * len(photos), (side // 16) ** 2, backbone.width)
        patches = np.memmap(scratch, np.float16, "w+", shape=shape)
        objects: list[np.ndarray] = []
        for path, boxes in tqdm(photos.items(), desc="Encoding photos and their mirror images"):
            image = read_photo(path).image
            for seen, shown in (image, boxes), (ImageOps.mirror(image), mirrored(boxes)):
                patches[len(objects)] = backbone.encode(seen).numpy()
                objects.append(shown)
        save_head(fit_head(patches, objects, epochs), target)
