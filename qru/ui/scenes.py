"""From a case to its scene and its result. The cache only saves time."""

import hashlib
import threading
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from cachetools import TTLCache, cached

from qru.inputs.samples import SAMPLES
from qru.pipeline import Model
from qru.results import TOP_ANSWERS, Result, Scene
from qru.support.errors import QRUError
from qru.support.limits import CACHED_SCENES, UPLOAD_LIFETIME_SECONDS
from qru.trained.answers import Answers
from qru.ui.orders import Case
from qru.ui.uploads import Uploads


def dataset_photo_name(path: Path) -> str:
    """It outlasts a restart, and does not reveal the path."""
    return f"dataset:{hashlib.sha256(bytes(path)).hexdigest()[:24]}"


class Scenes:
    def __init__(self, model: Model, uploads: Uploads, dataset_photos: Iterable[Path]) -> None:
        self.model, self._uploads = model, uploads
        self._own_method = model.front_end.proposal_methods[0]
        self._named = {f"example:{name}": sample.path for name, sample in SAMPLES.items()}
        self._named |= {dataset_photo_name(path): path for path in dataset_photos}
        self._held: TTLCache = TTLCache(CACHED_SCENES, UPLOAD_LIFETIME_SECONDS)
        self._guard = threading.Condition()
        remember = cached(self._held, lambda *given: given[:2], condition=self._guard)
        self._proposed = remember(self._propose)

    def ready(self, case: Case) -> bool:
        """Whether the work that depends on the photo alone is done."""
        with self._guard:
            return (case.photo, case.proposals or self._own_method) in self._held

    def scene(self, case: Case, file: Path | None = None) -> Scene:
        """`file` holds the case's photo, where the caller has it at hand."""
        scene = self._proposed(case.photo, case.proposals or self._own_method, file)
        for drawn in case.added:
            if drawn.number in scene.numbers:
                raise QRUError(f"There is a region {drawn.number} already.")
            pixels = np.array(drawn.box) * np.tile(scene.photo.size, 2)
            larger = self.model.add_region(scene, pixels.tolist())
            scene = replace(larger, numbers=(*scene.numbers, drawn.number))
        return scene.without(case.removed)

    def result(self, case: Case, neighbours: int = 0, model: Model | None = None) -> Result:
        scene = self.scene(case)
        if model and model is not self.model:
            scene = model.adopt(scene)
        model = model or self.model
        result = model.ask(scene, case.question, neighbours)
        return _among(model, result, case.choices) if case.choices else result

    def _propose(self, photo: str, method: str, file: Path | None) -> Scene:
        if method != self._own_method:
            return self.model.look(self._proposed(photo, self._own_method, file), method)
        if file or photo in self._named:
            return self.model.look(file or self._named[photo])
        file = self._uploads.find(photo)
        try:
            return self.model.look(file)
        except QRUError as error:  # the stored name would mean nothing to the visitor
            raise QRUError(str(error).replace(file.name, "This file")) from error


def _among(model: Model, result: Result, choices: tuple[str, ...]) -> Result:
    """Ranks a multiple-choice question's options, as an evaluation does."""
    answers = Answers(model.checkpoint, model.run(result.scene, [result.words]), [result.question])
    chances = answers.chances([0] * len(choices), choices).tolist()
    ranked = sorted(zip(choices, chances, strict=True), key=lambda pair: -pair[1])
    return replace(result, answers=ranked[:TOP_ANSWERS], choices=choices)
