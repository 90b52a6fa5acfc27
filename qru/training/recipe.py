"""Every training setting, and the presets. A network's own settings stand beside that network."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from qru.networks import NETWORKS, network_class
from qru.networks.base import Settings
from qru.networks.qru import QRUSettings
from qru.support.errors import QRUError, require_choice
from qru.support.settings import Checked, at_least, one_of, share
from qru.trained.checkpoint import load_checkpoint
from qru.vision import siglip
from qru.vision.front_end import NEED_PROPOSAL_HEAD, FeatureSpec

ENOUGH_STEPS = 500  # a dataset that fills these at the usual length needs no trials


@dataclass(frozen=True)
class Features:
    backbone: str = "timm/vgg19.tv_in1k"
    side: int = 224
    proposals: str = "structured-edge-boxes"

    def __post_init__(self) -> None:
        FeatureSpec(**asdict(self))

    def spec(
        self, backbone_file: Path | None = None, proposal_file: Path | None = None
    ) -> FeatureSpec:
        if self.proposals in NEED_PROPOSAL_HEAD and not proposal_file:
            proposal_file = load_checkpoint().features.proposal_file
        return FeatureSpec(self.backbone, self.side, self.proposals, backbone_file, proposal_file)


@dataclass(frozen=True)
class Lexicon(Checked):
    word_vectors: str = one_of(("skip-thoughts", "siglip", "random"))
    answers: int = at_least(0, 0)  # how many of the commonest to keep; 0 keeps all
    vocabulary: int = at_least(0, 0)  # likewise for the words of questions


@dataclass(frozen=True)
class Schedule(Checked):
    # sgd divides the rate by 10 on a plateau; adamw follows one cycle.
    optimizer: str = one_of(("sgd", "adamw"))
    learning_rate: float = at_least(1e-9, 1e-3)
    batch_size: int = at_least(1, 100)
    epochs: int = at_least(1, 100)
    clip_norm: float = at_least(1e-9, 5.0)
    weight_decay: float = at_least(0, 0.05)  # adamw only
    seed: int = at_least(0, 0)
    bfloat16: bool = False  # faster on processors that compute in it, far slower on others
    # Departures from the paper.
    fit_length: bool = False  # trials choose a small dataset's epochs, unless they are set
    shortest_trial: int = at_least(1, 12)  # in steps
    longest_trial: int = at_least(1, ENOUGH_STEPS)  # the first to reach this is the last
    new_row_rate: float = at_least(1, 1.0)  # times the rate, for what fine-tuning adds
    questions_per_photo: int = at_least(1, 1)  # kept together, so that they share equation 1
    pretrain_epochs: int = at_least(0, 0)  # on the questions without photos
    teacher_epochs: int = at_least(0, 0)  # on a teacher's labels, where they are given
    rehearsal: float = at_least(0, 0.0)  # the share of photoless questions that joins each epoch
    generated_share: float = at_least(0, 1.0)  # likewise for the generated questions
    teacher_share: float = at_least(0, 0.0)  # and for the teacher's labels, after their own stage
    rare_repeats: int = at_least(0, 0)  # extra turns in an epoch for rooms, food and wild animals


@dataclass(frozen=True)
class Lessons(Checked):
    """What is learned besides the paper's one answer to each question. All are departures."""

    soft_targets: bool = False
    word_dropout: float = share(0.0)
    contrast_questions: bool = False
    attention_loss: float = at_least(0, 0.0)
    twin_loss: float = at_least(0, 0.0)
    topic_loss: float = at_least(0, 0.0)


@dataclass(frozen=True)
class Finishing(Checked):
    bank_size: int = at_least(0, 20_000)
    calibrate: bool = False
    balance_terms: bool = False
    find_things: bool = False
    one_byte_weights: bool = False  # halves the file


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's, for COCO-QA. No two parts have a setting of the same name."""

    model: str = "qru"
    network: Settings = field(default_factory=QRUSettings)
    features: Features = field(default_factory=Features)
    lexicon: Lexicon = field(default_factory=Lexicon)
    schedule: Schedule = field(default_factory=Schedule)
    lessons: Lessons = field(default_factory=Lessons)
    finishing: Finishing = field(default_factory=Finishing)

    def __post_init__(self) -> None:
        values = self.settings()
        for name in ("answer_match", "word_match", "find_things"):
            if values.get(name) and self.features.backbone != siglip.NAME:
                raise QRUError(f"{name} needs the backbone {siglip.NAME}.")
        if self.finishing.balance_terms and not values.get("answer_match"):
            raise QRUError("balance_terms needs answer_match.")
        if self.schedule.pretrain_epochs and not values.get("question_prior"):
            raise QRUError("pretrain_epochs needs question_prior.")
        for name in ("attention_loss", "twin_loss", "topic_loss"):
            if values[name] and not network_class(self.model).attends:
                raise QRUError(f"{name} needs QRU.")

    def _parts(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)[1:]}

    def settings(self) -> dict[str, Any]:
        return {k: v for part in self._parts().values() for k, v in asdict(part).items()}

    def changed(self, **changes: Any) -> "Recipe":
        for name in changes:
            self._require_setting(name)
        parts = {
            name: replace(part, **{k: v for k, v in changes.items() if hasattr(part, k)})
            for name, part in self._parts().items()
        }
        return Recipe(self.model, **parts)

    def with_settings(self, settings: Iterable[str]) -> "Recipe":
        """A copy changed by strings such as "layers=1"."""
        changes: dict[str, Any] = {}
        for name, _, text in (setting.partition("=") for setting in settings):
            self._require_setting(name)
            kind = type(self.settings()[name])
            try:
                changes[name] = _BOOLEANS[text.lower()] if kind is bool else kind(text)
            except (KeyError, ValueError):
                raise QRUError(f"{name} takes a {kind.__name__}, not {text!r}.") from None
        return self.changed(**({"fit_length": False} if "epochs" in changes else {}) | changes)

    def _require_setting(self, name: str) -> None:
        require_choice(f"setting for {self.model},", name, self.settings())


_BOOLEANS = {"true": True, "false": False}

_ON_OUR_FEATURES: dict[str, Any] = {
    "backbone": siglip.NAME, "proposals": "adaptive", "word_vectors": "siglip", "dropout": 0.15,
    "standardize": True, "feature_dropout": 0.3, "optimizer": "adamw", "learning_rate": 3e-3,
    "batch_size": 256, "clip_norm": 2.0, "questions_per_photo": 4, "soft_targets": True,
    "word_dropout": 0.02, "calibrate": True, "fit_length": True,
}  # fmt: skip
_COMPANION: dict[str, Any] = {"answers": 1000, "vocabulary": 5000, "weight_decay": 0.1, "epochs": 5}
_QRU_PRESETS: dict[str, dict[str, Any]] = {
    "default": _ON_OUR_FEATURES | {
        "word_size": 192, "recurrent_size": 320, "latent_size": 384, "attention_size": 96,
        "residual": True, "word_match": True, "direct_coordinates": True, "follow_attention": True,
        "count_regions": True, "question_prior": True, "answer_match": True, "copy_words": True,
        "choose_options": True, "answers": 1500, "weight_decay": 0.25, "epochs": 4,
        "pretrain_epochs": 1, "teacher_epochs": 2, "rehearsal": 0.4, "rare_repeats": 1,
        "generated_share": 0.5,
        "contrast_questions": True, "attention_loss": 0.25, "twin_loss": 0.2,
        "topic_loss": 0.1, "find_things": True,
    },
    "paper-cocoqa": {},
    "paper-vqa": {"latent_size": 2048, "answers": 1000},
}  # fmt: skip
# The decoder answers from qL alone, without the terms that are added to the softmax's logits.
DECODER_HEAD = (
    "answer_head=decoder", "question_prior=false", "answer_match=false", "copy_words=false",
    "pretrain_epochs=0",
)  # fmt: skip


def preset(name: str) -> Recipe:
    """One of QRU's presets, or a companion model's."""
    require_choice("preset", name, [*_QRU_PRESETS, *(kind for kind in NETWORKS if kind != "qru")])
    if name in _QRU_PRESETS:
        return Recipe().changed(**_QRU_PRESETS[name])
    kind = network_class(name)
    return Recipe(name, kind.settings_class()).changed(
        **_ON_OUR_FEATURES | _COMPANION | kind.preset
    )
