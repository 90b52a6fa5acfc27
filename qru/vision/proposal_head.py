"""A small class-agnostic box proposer on the backbone's patches.

Each patch is split into four points. Each point predicts one box and how well it fits an object.
"""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from qru.support.errors import QRUError
from qru.vision.boxes import PROPOSALS, area, suppress
from qru.vision.siglip import WIDTH

CHANNELS, ATTENTION_LAYERS = 128, 3
NMS_IOU = 0.4


def point_grid(side: int) -> Tensor:
    """Centres x, y of a square grid's cells, row by row: (side * side, 2)."""
    centres = (torch.arange(side) + 0.5) / side
    return torch.cartesian_prod(centres, centres).flip(1)


def _attention_layer() -> nn.Module:
    return nn.TransformerEncoderLayer(
        CHANNELS, 4, 2 * CHANNELS, 0.0, "gelu", batch_first=True, norm_first=True
    )


class ProposalHead(nn.Module):
    def __init__(self, attention_layers: int = ATTENTION_LAYERS) -> None:
        super().__init__()
        self.reduce = nn.Sequential(nn.Linear(WIDTH, CHANNELS), nn.LayerNorm(CHANNELS))
        self.context = nn.ModuleList(
            nn.Conv2d(CHANNELS, CHANNELS, 3, padding=reach, dilation=reach) for reach in (1, 2, 1)
        )
        # A convolution cannot reach the far side of a large object, or tell two like ones apart.
        self.attention = nn.Sequential(*(_attention_layer() for _ in range(attention_layers)))
        self.predict = nn.Conv2d(CHANNELS, 4 * 5, 1)

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """(photos, patches, C) -> boxes (photos, points, 4) and their scores as logits."""
        grid = round(patches.shape[1] ** 0.5)
        x = self.reduce(patches).unflatten(1, (grid, grid)).permute(0, 3, 1, 2)
        for convolution in self.context:
            x = x + convolution(F.gelu(x))
        x = self.attention(x.flatten(2).mT).mT.unflatten(2, (grid, grid))
        out = F.pixel_shuffle(self.predict(F.gelu(x)), 2).flatten(2).transpose(1, 2)
        points, reach = point_grid(2 * grid).to(out), (out[..., :4] - 2).sigmoid()
        return torch.cat([points - reach[..., :2], points + reach[..., 2:]], -1), out[..., 4] - 3


class LearnedProposals:
    def __init__(self, weights_file: Path) -> None:
        try:
            weights = load_file(weights_file)
            self.head = ProposalHead(sum(name.endswith("in_proj_bias") for name in weights))
            self.head.eval().requires_grad_(False).load_state_dict(weights)
        except (SafetensorError, RuntimeError) as error:
            raise QRUError(f"{weights_file} does not hold a proposal head.") from error

    def __call__(self, image: Image.Image, encoding: Tensor) -> np.ndarray:
        return suppress(self.ranked(encoding)[0], NMS_IOU, PROPOSALS)

    def ranked(self, encoding: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Every point's box and its expected IoU with an object, best first."""
        boxes, scores = self.head(encoding[None])
        order = scores[0].argsort(descending=True, stable=True)
        ranked = boxes[0, order].clamp(0, 1).numpy()
        usable = area(ranked) > 0.002  # well under a patch, a box has no features of its own
        return ranked[usable], scores[0, order].sigmoid().numpy()[usable]
