"""Every training setting, and the presets."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from qru.errors import QRUError, require_choice
from qru.models import MODELS, network_class
from qru.models.base import Architecture
from qru.vision import siglip


@dataclass(frozen=True)
class Recipe(Architecture):
    """The defaults are the paper's, for COCO-QA."""

    backbone: str = "timm/vgg19.tv_in1k"
    side: int = 224
    proposals: str = "structured-edge-boxes"
    word_vectors: str = "skip-thoughts"
    answers: int = 0  # how many of the commonest to keep; 0 keeps all
    vocabulary: int = 0  # likewise for the words of questions
    bank_size: int = 20_000
    optimizer: str = "sgd"  # sgd divides the rate by 10 on a plateau; adamw follows one cycle
    learning_rate: float = 1e-3
    batch_size: int = 100
    epochs: int = 100
    clip_norm: float = 5.0
    weight_decay: float = 0.05  # adamw only
    seed: int = 0
    bfloat16: bool = False  # faster on processors that compute in it, far slower on others
    # Departures from the paper.
    questions_per_photo: int = 1  # kept together in a batch, so that they share equation 1
    pretrain_epochs: int = 0
    rehearsal: float = 0.0  # the share of the questions without photos that joins each epoch
    rare_repeats: int = 0  # extra turns in an epoch for rooms, food and wild animals
    soft_targets: bool = False
    word_dropout: float = 0.0
    attention_loss: float = 0.0
    object_loss: float = 0.0
    calibrate: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("optimizer", self.optimizer, ("sgd", "adamw"))
        require_choice("word_vectors", self.word_vectors, ("skip-thoughts", "siglip", "random"))
        for name in ("layers", "epochs", "batch_size", "questions_per_photo", "latent_size"):
            if getattr(self, name) < 1:
                raise QRUError(f"{name} must be at least 1.")
        if self.answer_match and self.backbone != siglip.NAME:
            raise QRUError(f"answer_match needs the backbone {siglip.NAME}.")
        if self.pretrain_epochs and not self.question_prior:
            raise QRUError("pretrain_epochs needs question_prior.")
        kind, decodes = network_class(self.model), self.answer_head == "decoder"
        if kind.attends and self.question_embedding != "lstm":
            raise QRUError("question_embedding is a choice for the baselines, not for QRU.")
        if not kind.attends and decodes != (kind.task == "describe"):
            raise QRUError(f"The model {self.model} cannot have a {self.answer_head} head.")
        for name in ("question_prior", "answer_match"):
            if getattr(self, name) and (decodes or not kind.attends):
                raise QRUError(f"{name} needs QRU with a softmax head.")
        if (self.attention_loss or self.object_loss) and not kind.attends:
            raise QRUError("attention_loss and object_loss need QRU.")

    @property
    def architecture(self) -> Architecture:
        return Architecture(**{f.name: getattr(self, f.name) for f in fields(Architecture)})

    def with_settings(self, settings: Iterable[str]) -> "Recipe":
        """A copy changed by strings such as "layers=1"."""
        current = asdict(self)
        changes: dict[str, Any] = {}
        for name, _, text in (setting.partition("=") for setting in settings):
            require_choice("setting", name, current)
            kind = type(current[name])
            try:
                changes[name] = _BOOLEANS[text.lower()] if kind is bool else kind(text)
            except (KeyError, ValueError):
                raise QRUError(f"{name} takes a {kind.__name__}, not {text!r}.") from None
        return replace(self, **changes)


_BOOLEANS = {"true": True, "false": False}

_ON_OUR_FEATURES = Recipe(
    backbone=siglip.NAME,
    proposals="learned",
    word_vectors="siglip",
    dropout=0.15,
    standardize=True,
    feature_dropout=0.3,
    optimizer="adamw",
    learning_rate=3e-3,
    batch_size=256,
    epochs=5,
    clip_norm=2.0,
    weight_decay=0.25,
    questions_per_photo=4,
    soft_targets=True,
    word_dropout=0.02,
    calibrate=True,
)
_COMPANION = replace(_ON_OUR_FEATURES, answers=1000, vocabulary=5000, weight_decay=0.1)
_QRU_PRESETS = {
    "default": replace(
        _ON_OUR_FEATURES,
        word_size=192,
        recurrent_size=320,
        latent_size=384,
        attention_size=96,
        residual=True,
        question_prior=True,
        answer_match=True,
        answers=1500,
        epochs=3,
        pretrain_epochs=1,
        rehearsal=0.4,
        rare_repeats=2,
        attention_loss=0.25,
        object_loss=0.35,
    ),
    "paper-cocoqa": Recipe(),
    "paper-vqa": Recipe(latent_size=2048, answers=1000),
}
# The decoder answers from qL alone, without the terms that are added to the softmax's logits.
DECODER_HEAD = (
    "answer_head=decoder", "question_prior=false", "answer_match=false", "pretrain_epochs=0",
)  # fmt: skip


def preset(name: str) -> Recipe:
    """One of QRU's presets, or a companion model's."""
    name = "default" if name == "qru" else name
    require_choice("preset", name, [*_QRU_PRESETS, *MODELS])
    return _QRU_PRESETS.get(name) or replace(_COMPANION, model=name, **network_class(name).preset)
