"""Chooses where heavy tensors live."""

import os

import torch


def best_device() -> torch.device:
    """CUDA or Apple's MPS when present, unless QRU_DEVICE names another device."""
    if name := os.environ.get("QRU_DEVICE"):
        return torch.device(name)
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
