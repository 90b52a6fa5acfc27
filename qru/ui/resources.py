"""The models and folders that a server may use. All are named at launch, never by a visitor."""

import threading
from collections.abc import Sequence
from pathlib import Path

from qru.checkpoint import DEFAULT_MODEL, shipped_models
from qru.data.datasets import PhotoFinder
from qru.errors import require_choice
from qru.evaluation.browsing import ScoredDataset
from qru.pipeline import Model, load


class Resources:
    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        bank: Path | None = None,
        compare: Sequence[str] = (),
        dataset: Path | None = None,
        images: Path | None = None,
        features: Path | None = None,
    ) -> None:
        self.model = load(model, bank)
        self._models = {self.model.name: self.model}
        for source in compare:
            other = load(source, beside=self.model)
            self._models[source if other.name in self._models else other.name] = other
        self.model_names = list(dict.fromkeys([*self._models, *shipped_models()]))
        self._lock = threading.Lock()
        self.dataset = ScoredDataset(self.model, dataset, images, features) if dataset else None
        home = dataset or images
        self.photos = PhotoFinder(home, images) if home else None

    def named(self, name: str) -> Model:
        """Shipped models load on first use."""
        require_choice("model", name, self.model_names)
        with self._lock:
            if name not in self._models:
                self._models[name] = load(name, beside=self.model)
            return self._models[name]
