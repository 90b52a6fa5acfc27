"""SigLIP 2's image tower, split so that one pass serves every region.

`PatchTower` turns pixels into patch vectors. `RegionPooler` is the tower's own pooling head with
its attention confined to a box, so each region's vector stays in the space shared with text.

N patches, R regions, C channels.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qru.vision import published
from qru.vision.published import read_weights

NAME, REVISION = published.NAME, published.REVISION
WIDTH, HEADS, DEPTH, PATCH = 768, 12, 12, 16
NORM_EPSILON = 1e-6


def _linear(weights: dict[str, Tensor], *names: str) -> nn.Linear:
    """One layer that computes all the named ones side by side."""
    weight = torch.cat([weights[f"{name}.weight"].flatten(1) for name in names])
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    bias = torch.cat([weights[f"{name}.bias"] for name in names])
    layer.load_state_dict({"weight": weight, "bias": bias}, assign=True)
    return layer


def _norm(weights: dict[str, Tensor], name: str) -> nn.LayerNorm:
    layer = nn.LayerNorm(WIDTH, NORM_EPSILON)
    layer.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return layer


class Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        super().__init__()
        self.attention_norm = _norm(weights, f"{name}.layer_norm1")
        self.qkv = _linear(weights, *(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self.mix = _linear(weights, f"{name}.self_attn.out_proj")
        self.mlp_norm = _norm(weights, f"{name}.layer_norm2")
        self.expand = _linear(weights, f"{name}.mlp.fc1")
        self.contract: Callable[[Tensor], Tensor] = _linear(weights, f"{name}.mlp.fc2")

    def forward(self, x: Tensor) -> Tensor:  # (N, C)
        q, k, v = self.qkv(self.attention_norm(x)).view(-1, 3, HEADS, 64).permute(1, 2, 0, 3)
        attended = (q @ k.transpose(1, 2) / 8).softmax(-1) @ v
        x = x + self.mix(attended.transpose(0, 1).flatten(1))
        return x + self.contract(F.gelu(self.expand(self.mlp_norm(x)), approximate="tanh"))


class PatchTower(nn.Module):
    positions: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        weights = read_weights("vision_model.")
        self.grid = side // PATCH
        self.embed = _linear(weights, "embeddings.patch_embedding")
        learned = weights["embeddings.position_embedding.weight"].T.reshape(1, WIDTH, 14, 14)
        resized = F.interpolate(learned, size=self.grid, mode="bicubic")
        self.register_buffer("positions", resized[0].flatten(1).T.contiguous())
        self.blocks = nn.Sequential(*(Block(weights, f"encoder.layers.{i}") for i in range(DEPTH)))
        self.norm = _norm(weights, "post_layernorm")
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:  # (side, side, 3) bytes -> (N, C)
        tiles = (pixels.float() / 127.5 - 1).view(self.grid, PATCH, self.grid, PATCH, 3)
        x = self.embed(tiles.permute(0, 2, 4, 1, 3).reshape(self.grid**2, -1)) + self.positions
        return self.norm(self.blocks(x))


def cell_coverage(boxes: Tensor, grid: int) -> Tensor:
    """The share of each grid cell that lies in each unit box: (R, 4) -> (R, grid * grid)."""
    edges = torch.arange(grid + 1, device=boxes.device)
    low, high = boxes[:, :2, None] * grid, boxes[:, 2:, None] * grid
    overlap = (torch.minimum(high, edges[1:]) - torch.maximum(low, edges[:-1])).clamp(min=0)
    return (overlap[:, 1, :, None] * overlap[:, 0, None, :]).flatten(1)


class RegionPooler(nn.Module):
    probe_keys: Tensor
    value_weight: Tensor
    value_bias: Tensor

    def __init__(self) -> None:
        super().__init__()
        weights = read_weights("vision_model.head.")
        query, key, value = weights["attention.in_proj_weight"].view(3, HEADS, 64, WIDTH)
        query_bias, _, value_bias = weights["attention.in_proj_bias"].view(3, HEADS, 64)
        # There is one fixed query, so it folds into the key projection.
        probe = query @ weights["probe"].flatten() + query_bias
        self.register_buffer("probe_keys", torch.einsum("hd,hdc->hc", probe, key) / 8)
        self.register_buffer("value_weight", value.clone())
        self.register_buffer("value_bias", value_bias.flatten().clone())
        self.mix = _linear(weights, "attention.out_proj")
        self.norm = _norm(weights, "layernorm")
        self.expand = _linear(weights, "mlp.fc1")
        self.contract = _linear(weights, "mlp.fc2")
        self.eval().requires_grad_(False)

    def forward(self, patches: Tensor, boxes: Tensor) -> Tensor:  # (N, C), (R, 4) -> unit (R, C)
        coverage = cell_coverage(boxes, round(len(patches) ** 0.5))
        scores = (self.probe_keys @ patches.T)[:, None] + coverage.log()  # (heads, R, N)
        # The weights sum to 1, so projecting each region's mean equals projecting every patch.
        values = scores.softmax(-1) @ patches @ self.value_weight.mT  # (heads, R, 64)
        x = self.mix(values.transpose(0, 1).flatten(1) + self.value_bias)
        x = x + self.contract(F.gelu(self.expand(self.norm(x)), approximate="tanh"))
        return F.normalize(x, dim=-1)
