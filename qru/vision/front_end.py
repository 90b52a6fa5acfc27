"""Everything that happens once per photo, for training and for inference alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from qru.support.errors import QRUError, require_choice
from qru.support.files import file_digest
from qru.support.hub import hub_file
from qru.vision import siglip
from qru.vision.backbones import Backbone, OnePassBackbone
from qru.vision.boxes import WHOLE_PHOTO, with_whole_photo
from qru.vision.proposal_head import LearnedProposals

CROP_BACKBONES = {
    "timm/vgg16.tv_in1k": "vgg16",
    "timm/vgg19.tv_in1k": "vgg19",
    "timm/resnet18.a1_in1k": "resnet18",
    "timm/resnet50.a1_in1k": "resnet50",
}
NEED_PROPOSAL_HEAD = ("varied", "adaptive", "learned")
PROPOSAL_METHODS = (*NEED_PROPOSAL_HEAD, "edge-boxes", "structured-edge-boxes", "none")
SMALLEST_SIDE, LARGEST_SIDE = 64, 1024
Proposer = Callable[[Image.Image, Any], np.ndarray]


@dataclass(frozen=True)
class FeatureSpec:
    """All that decides a photo's boxes and features."""

    backbone: str = siglip.NAME
    side: int = 224
    proposals: str = "learned"
    backbone_file: Path | None = None  # a CNN's weights, in place of the Hub's
    proposal_file: Path | None = None  # the proposal head, or OpenCV's structured-edge model

    def __post_init__(self) -> None:
        require_choice("backbone", self.backbone, [siglip.NAME, *CROP_BACKBONES])
        require_choice("proposals", self.proposals, PROPOSAL_METHODS)
        if self.proposals in NEED_PROPOSAL_HEAD and self.backbone != siglip.NAME:
            raise QRUError(f"The proposals {self.proposals!r} need the backbone {siglip.NAME}.")
        if not SMALLEST_SIDE <= self.side <= LARGEST_SIDE or self.side % siglip.PATCH:
            raise QRUError(
                f"side must be a multiple of {siglip.PATCH} from {SMALLEST_SIDE} to "
                f"{LARGEST_SIDE}, not {self.side}."
            )

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What must match for features to be interchangeable. Weights count by content."""
        one_pass = self.backbone == siglip.NAME
        return {
            "backbone": self.backbone,
            "revision": siglip.REVISION if one_pass else file_digest(self.cnn_weights()),
            "side": self.side,
            "proposals": self.proposals,
            "proposal_digest": file_digest(file) if (file := self.proposal_weights()) else None,
        }

    @cached_property
    def space(self) -> dict[str, Any]:
        """What must match for two models to share a pass of the backbone."""
        return {key: self.identity[key] for key in ("backbone", "revision", "side")}

    def cnn_weights(self) -> Path:
        return self.backbone_file or hub_file(self.backbone, "model.safetensors")

    def proposal_weights(self) -> Path | None:
        if self.proposals in ("edge-boxes", "none"):
            return None
        if self.proposal_file is None:
            raise QRUError(f"The proposals {self.proposals!r} need a file: pass --proposal-file.")
        return self.proposal_file


def describe_difference(ours: dict[str, Any], theirs: dict[str, Any]) -> str:
    differing = [key for key in ours if ours[key] != theirs.get(key)]
    return ", ".join(f"{key} is {theirs.get(key)}, not {ours[key]}" for key in differing)


class FrontEnd:
    def __init__(self, spec: FeatureSpec, backbone: Backbone | None = None) -> None:
        self.spec = spec
        self.backbone = backbone or load_backbone(spec)
        self._proposers = {spec.proposals: _load_proposer(spec.proposals, spec.proposal_weights())}

    @property
    def proposal_methods(self) -> list[str]:
        """The method that the model was trained with comes first."""
        return list(dict.fromkeys([self.spec.proposals, "edge-boxes"]))

    def propose(self, image: Image.Image, encoding: Any, method: str) -> np.ndarray:
        require_choice("proposals", method, self.proposal_methods)
        if method not in self._proposers:
            self._proposers[method] = _load_proposer(method, None)
        return with_whole_photo(self._proposers[method](image, encoding))

    def describe(self, encoding: Any, boxes: np.ndarray) -> np.ndarray:
        # Half precision, as in the feature store, so that training saw these very numbers.
        return self.backbone.describe(encoding, boxes).astype(np.float16)


def load_backbone(spec: FeatureSpec, device: str | None = None) -> Backbone:
    if spec.backbone == siglip.NAME:
        return OnePassBackbone(spec.side, device)
    from qru.vision.crops import CropBackbone, load_cnn  # torchvision is slow to import

    cnn, width = load_cnn(CROP_BACKBONES[spec.backbone], spec.cnn_weights())
    return CropBackbone(cnn, width, spec.side, device)


def _load_proposer(method: str, file: Path | None) -> Proposer:
    if method == "none":
        return lambda image, encoding: WHOLE_PHOTO[:0]
    if method == "learned" and file:
        return LearnedProposals(file)
    if method in NEED_PROPOSAL_HEAD and file:
        from qru.vision.varied import AdaptiveProposals, VariedProposals  # so is SciPy

        kind = VariedProposals if method == "varied" else AdaptiveProposals
        return kind(LearnedProposals(file))
    from qru.vision.edge_boxes import EdgeBoxes  # and OpenCV

    return EdgeBoxes(file)
