"""Visual Question Answering with Question Representation Update (Li and Jia, 2016)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qru.errors import QRUError

if TYPE_CHECKING:
    from qru.pipeline import Model, load
    from qru.results import Result, Scene

__all__ = ["Model", "QRUError", "Result", "Scene", "load"]


def __getattr__(name: str) -> Any:
    # Imported on use, so that `qru --help` does not wait for torch.
    if name in __all__:
        return getattr(import_module("qru.pipeline"), name)
    if name in ("analysis", "descriptions", "drawing", "figures"):
        return import_module(f"qru.{name}")
    raise AttributeError(f"module 'qru' has no attribute {name!r}")
