"""A trained model on disk: config.json, and files named after their own content.

config.json is written last and names the other files, so a folder always holds a whole checkpoint.
"""

import hashlib
import json
import os
import re
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from qru.inputs.text import Vocabulary
from qru.networks import network_class
from qru.networks.base import BaseNetwork
from qru.networks.finder import Finder
from qru.networks.heads import Head, head_class
from qru.support.errors import QRUError, is_out_of_memory
from qru.support.files import bundled, file_digest, require_format, write_atomically
from qru.support.hub import hub_file
from qru.trained.finder_file import finder_bytes, read_finder
from qru.trained.photo_marks import PhotoMarks
from qru.trained.weights_file import read_weights, weights_bytes
from qru.vision.front_end import NEED_PROPOSAL_HEAD, FeatureSpec, describe_difference

FORMAT = 3
CONFIG = "config.json"
DEFAULT_MODEL = "qru"
SHIPPED, HUB = "shipped:", "hub:"  # before a name that a folder here has too
_OWN_FILE = re.compile(
    r"(?:weights|finder|bank|backbone|proposals|photos)-([0-9a-f]{12})(?:\.[a-z]+)+"
)


@dataclass
class Checkpoint:
    name: str
    kind: str  # a name in NETWORKS
    network: BaseNetwork
    vocabulary: Vocabulary
    answers: list[str]  # for a decoder, the words that it can write
    features: FeatureSpec
    training: dict[str, Any] = field(default_factory=dict)
    bank_file: Path | None = None
    finder: Finder | None = None
    trained_on: PhotoMarks = field(default_factory=PhotoMarks)  # empty if not recorded
    files: list[Path] = field(default_factory=list)  # those that it was loaded from

    @cached_property
    def head(self) -> Head:
        return head_class(self.kind, self.network.settings)(self.answers, self.network)

    @cached_property
    def digest(self) -> str:
        return _digest(self.weights_file())

    @property
    def one_byte_weights(self) -> bool:
        return bool(self.training.get("recipe", {}).get("one_byte_weights"))

    def weights_file(self) -> bytes:
        return weights_bytes(self.network, self.one_byte_weights)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def save_checkpoint(checkpoint: Checkpoint, folder: Path, bank: bytes | None = None) -> None:
    spec = checkpoint.features
    parts = {"weights": (checkpoint.weights_file(), ".safetensors")}
    if checkpoint.finder:
        parts["finder"] = finder_bytes(checkpoint.finder), ".safetensors"
    if checkpoint.trained_on:
        parts["photos"] = checkpoint.trained_on.packed, ".bin"
    if bank:
        parts["bank"] = bank, ".npz"
    if spec.backbone_file:
        parts["backbone"] = spec.backbone_file.read_bytes(), ".safetensors"
    if proposals := spec.proposal_weights():
        edge_suffix = ".yml.gz" if proposals.suffix == ".gz" else ".yml"  # OpenCV goes by it
        suffix = ".safetensors" if spec.proposals in NEED_PROPOSAL_HEAD else edge_suffix
        parts["proposals"] = proposals.read_bytes(), suffix
    files = {}
    for role, (content, suffix) in parts.items():
        files[role] = f"{role}-{_digest(content)}{suffix}"
        write_atomically(folder / files[role], content)
    config = {
        "format": FORMAT,
        "files": files,
        "architecture": {"model": checkpoint.kind, **asdict(checkpoint.network.settings)},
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


def available_models() -> list[str]:
    """The names of the shipped models."""
    names = (path.parent.name for path in bundled("checkpoints").glob(f"*/{CONFIG}"))
    return sorted(names, key=lambda name: (not name.startswith(DEFAULT_MODEL), name))


def _find(source: str | os.PathLike[str]) -> Path | str:
    """A checkpoint's folder, or a Hub id. A path object is always a folder."""
    folder, name = Path(source), source if isinstance(source, str) else ""
    is_here = (folder / CONFIG).is_file()
    if name.removeprefix(SHIPPED) in available_models():
        shipped = bundled("checkpoints") / name.removeprefix(SHIPPED)
        if is_here and not folder.samefile(shipped):
            raise QRUError(
                f"{name} is both a shipped model and a checkpoint folder here. "
                f"Write ./{name} for the folder, or {SHIPPED}{name} for the shipped model."
            )
        return shipped
    if is_here:
        return folder
    if re.fullmatch(rf"(?:{HUB})?\w[\w.-]*/\w[\w.-]*", name) and not folder.parent.exists():
        return name.removeprefix(HUB)
    raise QRUError(
        f"There is no model at {source}. Give a folder with a {CONFIG}, a Hub id as "
        f"{HUB}OWNER/NAME, or a shipped model: {', '.join(available_models())}."
    )


def load_checkpoint(source: str | os.PathLike[str] = SHIPPED + DEFAULT_MODEL) -> Checkpoint:
    """`source` is a shipped model's name, a folder or a Hub id."""
    place = _find(source)
    folder = Path(place)

    def locate(name: str) -> Path:
        if isinstance(place, str):
            try:
                return hub_file(place, name)
            except QRUError as error:
                raise QRUError(f"There is no folder {place} here. {error}") from error
        # The shipped models keep one copy of their proposal head, finder and record of photos.
        shared = bundled("checkpoints") / DEFAULT_MODEL / name
        borrow = (
            name.startswith(("proposals-", "finder-", "photos-")) and not (folder / name).exists()
        )
        return shared if borrow else folder / name

    def verified(name: str) -> Path:
        match = _OWN_FILE.fullmatch(name)
        if not match or not locate(name).is_file() or file_digest(locate(name)) != match[1]:
            raise QRUError(f"The checkpoint {source} is damaged: {name} is missing or altered.")
        return locate(name)

    try:
        config = json.loads(locate(CONFIG).read_bytes())
        config = _from_format_1(config) if config["format"] == 1 else config
        if config["format"] == 2:  # its weights are never in bytes, and the rest is the same
            config["format"] = 3
        require_format(config["format"], FORMAT, f"The checkpoint {source}")
        files = {role: verified(name) for role, name in config["files"].items()}
        checkpoint = _assemble(folder.resolve().name, config, files)
        checkpoint.files = [locate(CONFIG), *files.values()]
    except QRUError:
        raise
    except (ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        if is_out_of_memory(error):
            raise
        cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        raise QRUError(f"The checkpoint {source} is damaged ({cause}).") from error
    if difference := describe_difference(config["features"], checkpoint.features.identity):
        raise QRUError(f"The checkpoint {source} needs other features: here {difference}.")
    return checkpoint


def _from_format_1(config: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gave each network the settings of all kinds."""
    stored = config["architecture"]
    own = {"model", *(f.name for f in fields(network_class(stored["model"]).settings_class))}
    architecture = {name: value for name, value in stored.items() if name in own}
    return config | {"format": 2, "architecture": architecture}


def _assemble(name: str, config: dict[str, Any], files: dict[str, Path]) -> Checkpoint:
    words, answers, features = config["vocabulary"], config["answers"], config["features"]
    settings = dict(config["architecture"])
    kind = settings.pop("model")
    build = network_class(kind)
    network = build(
        build.settings_class(**settings), len(words), config["feature_size"], len(answers)
    )
    network.load_state_dict(read_weights(files["weights"]))
    network.eval().requires_grad_(False)
    spec = FeatureSpec(features["backbone"], features["side"], features["proposals"])
    spec = replace(spec, backbone_file=files.get("backbone"), proposal_file=files.get("proposals"))
    checkpoint = Checkpoint(
        name, kind, network, Vocabulary(words), answers, spec, config["training"], files.get("bank")
    )
    if "finder" in files:
        checkpoint.finder = read_finder(files["finder"])
    if "photos" in files:
        checkpoint.trained_on = PhotoMarks(files["photos"].read_bytes())
    checkpoint.digest = file_digest(files["weights"])
    return checkpoint
