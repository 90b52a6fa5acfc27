"""A trained model on disk: config.json, and files named after their own content.

config.json is written last and names the other files, so a folder always holds a whole checkpoint.
"""

import hashlib
import json
import os
import re
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from qru.errors import QRUError
from qru.files import bundled, file_digest, require_format, write_atomically
from qru.hub import hub_file
from qru.models import network_class
from qru.models.base import Architecture, BaseNetwork
from qru.text import Vocabulary, answer_key
from qru.vision.front_end import FeatureSpec, describe_difference

FORMAT = 1
CONFIG = "config.json"
DEFAULT_MODEL = "qru"
_OWN_FILE = re.compile(r"(?:weights|bank|backbone|proposals)-([0-9a-f]{12})(?:\.[a-z]+)+")


@dataclass
class Checkpoint:
    name: str
    network: BaseNetwork
    vocabulary: Vocabulary
    answers: list[str]  # for a decoder, the words that it can write
    features: FeatureSpec
    training: dict[str, Any] = field(default_factory=dict)
    bank_file: Path | None = None

    def weights(self) -> bytes:
        state = self.network.state_dict().items()
        return save({k: (v.half() if v.is_floating_point() else v).cpu() for k, v in state})

    @cached_property
    def answer_rows(self) -> dict[str, int]:
        return {answer_key(answer): row for row, answer in enumerate(self.answers)}

    @cached_property
    def digest(self) -> str:
        return _digest(self.weights())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def save_checkpoint(checkpoint: Checkpoint, folder: Path, bank: bytes | None = None) -> None:
    spec = checkpoint.features
    parts = {"weights": (checkpoint.weights(), ".safetensors")}
    if bank:
        parts["bank"] = bank, ".npz"
    if spec.backbone_file:
        parts["backbone"] = spec.backbone_file.read_bytes(), ".safetensors"
    if proposals := spec.proposal_weights():
        edge_suffix = ".yml.gz" if proposals.suffix == ".gz" else ".yml"  # OpenCV goes by it
        suffix = ".safetensors" if spec.proposals == "learned" else edge_suffix
        parts["proposals"] = proposals.read_bytes(), suffix
    files = {}
    for role, (content, suffix) in parts.items():
        files[role] = f"{role}-{_digest(content)}{suffix}"
        write_atomically(folder / files[role], content)
    config = {
        "format": FORMAT,
        "files": files,
        "architecture": asdict(checkpoint.network.architecture),
        "feature_size": len(checkpoint.network.feature_mean),
        "features": spec.identity,
        "training": checkpoint.training,
        "answers": checkpoint.answers,
        "vocabulary": checkpoint.vocabulary.words,
    }
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in config.items())
    write_atomically(folder / CONFIG, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
    for old in folder.iterdir():
        if _OWN_FILE.fullmatch(old.name) and old.name not in files.values():
            old.unlink()


def shipped_models() -> list[str]:
    names = (path.parent.name for path in bundled("checkpoints").glob(f"*/{CONFIG}"))
    return sorted(names, key=lambda name: (not name.startswith(DEFAULT_MODEL), name))


def load_checkpoint(source: str | os.PathLike[str] = DEFAULT_MODEL) -> Checkpoint:
    """`source` is a shipped model's name, a folder or a Hub id."""
    folder = bundled("checkpoints") / source if source in shipped_models() else Path(source)
    on_hub = not folder.exists() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(source))
    if not on_hub and not (folder / CONFIG).is_file():
        raise QRUError(
            f"There is no model at {source}. Give a folder with a {CONFIG}, a Hub id, "
            f"or a shipped model: {', '.join(shipped_models())}."
        )

    def locate(name: str) -> Path:
        if on_hub:
            return hub_file(str(source), name)
        # The shipped models keep one copy of their proposal head.
        shared = bundled("checkpoints") / DEFAULT_MODEL / name
        borrow = name.startswith("proposals-") and not (folder / name).exists()
        return shared if borrow else folder / name

    def verified(name: str) -> Path:
        match = _OWN_FILE.fullmatch(name)
        if not match or not locate(name).is_file() or file_digest(locate(name)) != match[1]:
            raise QRUError(f"The checkpoint {source} is damaged: {name} is missing or altered.")
        return locate(name)

    try:
        config = json.loads(locate(CONFIG).read_bytes())
        require_format(config["format"], FORMAT, f"The checkpoint {source}")
        files = {role: verified(name) for role, name in config["files"].items()}
        checkpoint = _assemble(folder.resolve().name, config, files)
    except QRUError:
        raise
    except (ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        raise QRUError(f"The checkpoint {source} is damaged ({cause}).") from error
    if difference := describe_difference(config["features"], checkpoint.features.identity):
        raise QRUError(f"The checkpoint {source} needs other features: here {difference}.")
    return checkpoint


def _assemble(name: str, config: dict[str, Any], files: dict[str, Path]) -> Checkpoint:
    words, answers, features = config["vocabulary"], config["answers"], config["features"]
    architecture = Architecture(**config["architecture"])
    kind = network_class(architecture.model)
    network = kind(architecture, len(words), config["feature_size"], len(answers))
    network.load_state_dict(load_file(files["weights"]))
    network.eval().requires_grad_(False)
    spec = FeatureSpec(features["backbone"], features["side"], features["proposals"])
    spec = replace(spec, backbone_file=files.get("backbone"), proposal_file=files.get("proposals"))
    checkpoint = Checkpoint(
        name, network, Vocabulary(words), answers, spec, config["training"], files.get("bank")
    )
    checkpoint.digest = file_digest(files["weights"])
    return checkpoint
