"""A finder on disk: one safetensors file that lists its own things."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open

from qru.networks.finder import Finder
from qru.support.errors import QRUError
from qru.support.files import require_format
from qru.trained.weights_file import read_weights, weights_bytes

FORMAT = 1


def finder_bytes(finder: Finder) -> bytes:
    header = json.dumps({"format": FORMAT, "things": list(finder.things)})
    return weights_bytes(finder, header={"header": header})


def read_finder(path: Path) -> Finder:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["header"])
        require_format(header["format"], FORMAT, f"The finder {path.name}")
        state = read_weights(path)
        finder = Finder(header["things"], len(state["feature_mean"]))
        finder.load_state_dict(state)
    except (SafetensorError, LookupError, TypeError, RuntimeError) as error:
        raise QRUError(f"{path.name} is damaged, or is not from `qru train-finder`.") from error
    return finder.eval().requires_grad_(False)
