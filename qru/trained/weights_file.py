"""A module's weights as a safetensors file: in half precision, or large matrices in bytes."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

PEAKS = "/peaks"  # after the name of a matrix in bytes: what 127 means in each row
LARGE = 20_000  # numbers; smaller matrices would save nothing


def _stored(module: nn.Module, one_byte: bool) -> dict[str, Tensor]:
    stored = {}
    for name, tensor in module.state_dict().items():
        tensor = tensor.cpu()
        if not tensor.is_floating_point():
            stored[name] = tensor
        elif one_byte and tensor.ndim == 2 and tensor.numel() >= LARGE:
            peaks = tensor.abs().amax(1, keepdim=True).half().clamp(min=1e-4)
            stored[name] = (127 * tensor / peaks).round().clamp(-127, 127).to(torch.int8)
            stored[name + PEAKS] = peaks
        else:
            stored[name] = tensor.half()
    return stored


def _restored(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor / 127 * stored[name + PEAKS].float() if name + PEAKS in stored else tensor
        for name, tensor in stored.items()
        if not name.endswith(PEAKS)
    }


def weights_bytes(
    module: nn.Module, one_byte: bool = False, header: dict[str, str] | None = None
) -> bytes:
    return save(_stored(module, one_byte), header)


def read_weights(path: Path) -> dict[str, Tensor]:
    return _restored(load_file(path))


def round_as_stored(module: nn.Module, one_byte: bool) -> None:
    module.load_state_dict(_restored(_stored(module, one_byte)))
