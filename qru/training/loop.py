"""The optimisation loop. Its whole state is saved every minute, so it resumes after a kill."""

import json
import logging
import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from tqdm import tqdm

from qru import distributed
from qru.errors import QRUError
from qru.files import require_format, write_atomically
from qru.training.corpus import Item, shuffled_batches
from qru.training.objective import Objective

log = logging.getLogger(__name__)

FORMAT = 1
SAVE_SECONDS = 60
PLATEAU_EPOCHS = 2
RATE_DROPS = 3  # training stops at the plateau after the last drop


@dataclass
class Progress:
    epoch: int  # negative while the question encoder is pre-trained
    step: int = 0
    best_accuracy: float = -1
    stale_epochs: int = 0
    rate_drops: int = 0

    def record(self, accuracy: float, drop_on_plateau: bool) -> bool:
        """Whether this is the best epoch so far."""
        improved = accuracy > self.best_accuracy
        self.best_accuracy = max(accuracy, self.best_accuracy)
        self.stale_epochs = 0 if improved else self.stale_epochs + 1
        if drop_on_plateau and self.stale_epochs == PLATEAU_EPOCHS:
            self.stale_epochs, self.rate_drops = 0, self.rate_drops + 1
        return improved


class TrainingLoop:
    def __init__(self, objective: Objective, state_file: Path, run_id: str) -> None:
        self.objective, self.recipe = objective, objective.recipe
        self.state_file, self.run_id = state_file, run_id
        self.progress = Progress(epoch=-self.recipe.pretrain_epochs)
        self.best: dict[str, Tensor] = {}
        self.optimizer: torch.optim.Optimizer
        if self.recipe.optimizer == "sgd":
            self.optimizer = torch.optim.SGD(objective.parameters(), momentum=0.9)
        else:
            # Decay would shrink the vectors of words that training never sees.
            words = objective.network.embed_word.weight
            others = [weight for weight in objective.parameters() if weight is not words]
            groups: list[dict] = [{"params": others}, {"params": [words], "weight_decay": 0.0}]
            self.optimizer = torch.optim.AdamW(
                groups, weight_decay=self.recipe.weight_decay, fused=True
            )
        if state_file.exists():
            self._resume()
        self.module: nn.Module = objective
        if distributed.world_size() > 1:
            self.module = nn.parallel.DistributedDataParallel(
                objective, broadcast_buffers=False, find_unused_parameters=True
            )

    def run(self, lessons: list[Item], photoless: list[Item], validation: list[Item]) -> None:
        """Leaves the network at its best epoch, or at its last without validation questions."""
        progress = self.progress
        lessons = lessons + [item for item in lessons if item.rare] * self.recipe.rare_repeats
        while progress.epoch < self.recipe.epochs and progress.rate_drops <= RATE_DROPS:
            self._train_epoch(lessons, photoless)
            if progress.epoch >= 0 and validation:
                self._validate(validation)
            progress.epoch, progress.step = progress.epoch + 1, 0
            self._save()
        if self.best:
            self.objective.network.load_state_dict(self.best)

    def _batches(
        self, lessons: list[Item], photoless: list[Item], rng: np.random.Generator
    ) -> list[list[Item]]:
        recipe = self.recipe
        alone = shuffled_batches(photoless, recipe.batch_size, 1, rng)
        if self.progress.epoch < 0:
            return alone
        batches = shuffled_batches(lessons, recipe.batch_size, recipe.questions_per_photo, rng)
        batches += alone[: int(recipe.rehearsal * len(alone))]
        return [batches[row] for row in rng.permutation(len(batches))]

    def _train_epoch(self, lessons: list[Item], photoless: list[Item]) -> None:
        recipe, progress = self.recipe, self.progress
        pretraining = progress.epoch < 0
        seed = [recipe.seed, progress.epoch + recipe.pretrain_epochs]
        batches = self._batches(lessons, photoless, np.random.default_rng(seed))
        device = self.objective.network.temperature.device.type
        label = "Questions alone" if pretraining else f"Epoch {progress.epoch + 1}/{recipe.epochs}"
        rank, saved = distributed.rank(), time.monotonic()
        self.module.train()
        remaining = batches[progress.step :]
        bar = tqdm(remaining, label, len(batches), initial=progress.step, disable=rank > 0)
        for batch in bar:
            # Seeding each step makes a resumed run equal to an unbroken one.
            torch.manual_seed(np.random.default_rng([*seed, progress.step, rank]).integers(2**31))
            for group in self.optimizer.param_groups:
                group["lr"] = self._rate(progress.epoch + (progress.step + 0.5) / len(batches))
            with torch.autocast(device, torch.bfloat16, enabled=recipe.bfloat16):
                loss = self.module(batch[rank :: distributed.world_size()] or batch)
            self.optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.objective.parameters(), recipe.clip_norm)
            self.optimizer.step()
            progress.step += 1
            bar.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
            if time.monotonic() - saved > SAVE_SECONDS:
                self._save()
                saved = time.monotonic()

    def _rate(self, epochs_done: float) -> float:
        peak = self.recipe.learning_rate
        if self.recipe.optimizer == "sgd" or epochs_done < 0:
            return peak / 10**self.progress.rate_drops
        done = epochs_done / self.recipe.epochs
        return peak * min(done / 0.03, math.cos(done * math.pi / 2) ** 2)

    def _validate(self, items: list[Item]) -> None:
        accuracy = distributed.agreed(self.objective.accuracy(items))
        log.info("Validation accuracy %.2f%% on %d questions.", 100 * accuracy, len(items))
        if self.progress.record(accuracy, drop_on_plateau=self.recipe.optimizer == "sgd"):
            self.best = {k: v.clone() for k, v in self.objective.network.state_dict().items()}

    def _save(self) -> None:
        if distributed.rank() > 0:
            return
        groups = {"model": self.objective.state_dict(), "best": self.best}
        groups |= {str(row): state for row, state in self.optimizer.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": tensor.cpu()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        header = {"format": FORMAT, "run": self.run_id, "progress": asdict(self.progress)}
        write_atomically(self.state_file, save(tensors, {"header": json.dumps(header)}))

    def _resume(self) -> None:
        try:
            with safe_open(self.state_file, "pt") as file:
                header = json.loads(file.metadata()["header"])
        except SafetensorError as error:
            raise QRUError(f"{self.state_file} is damaged. Delete it to start again.") from error
        require_format(header["format"], FORMAT, str(self.state_file))
        if header["run"] != self.run_id:
            raise QRUError(
                f"{self.state_file} is an unfinished run with other data or settings. "
                "Repeat its command, delete the file, or choose another folder."
            )
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(self.state_file).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self.objective.load_state_dict(groups.pop("model"))
        self.best = groups.pop("best", {})
        state = {int(row): members for row, members in groups.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})
        self.progress = Progress(**header["progress"])
        log.info("Resuming epoch %d at step %d.", self.progress.epoch + 1, self.progress.step)
