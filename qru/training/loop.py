"""The optimisation loop. Its whole state is saved every minute, so it resumes after a kill."""

import json
import logging
import math
import time
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from tqdm import tqdm

from qru.support import distributed
from qru.support.errors import QRUError
from qru.support.files import require_format, write_atomically
from qru.training.corpus import FEWEST_CHECKS, Item, shuffled_batches
from qru.training.objective import Objective
from qru.training.recipe import Schedule
from qru.training.twins import Twins

log = logging.getLogger(__name__)

FORMAT = 2
ALONE, TEACHER, MAIN = "Questions alone", "The teacher's labels", "Epoch"
TWINS_PER_QUESTION = 0.25
SAVE_SECONDS = 60
PLATEAU_EPOCHS = 2
RATE_DROPS = 3  # training stops at the plateau after the last drop


@dataclass(frozen=True)
class Course:
    lessons: list[Item]
    photoless: list[Item]  # these train the question encoder, first and in rehearsal
    labelled: list[Item]  # by a teacher; learned first, since mixed in they drown people's answers
    twins: Twins
    validation: list[Item]
    reminders: list[Item]  # what a fine-tuned model must not forget
    old_rows: dict[str, int]  # of each of its weights that has grown


@dataclass(frozen=True)
class Epoch:
    stage: str
    number: int  # within its stage, from 0
    of: int


@dataclass
class Progress:
    epoch: int = 0  # counted through all stages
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
    def __init__(
        self,
        objective: Objective,
        schedule: Schedule,
        course: Course,
        state_file: Path | None = None,
        run_id: str = "",
    ) -> None:
        self.objective, self.schedule, self.course = objective, schedule, course
        self.state_file, self.run_id = state_file, run_id
        lengths = {
            ALONE: schedule.pretrain_epochs * bool(course.photoless),
            TEACHER: schedule.teacher_epochs * bool(course.labelled),
            MAIN: schedule.epochs,
        }
        self.epochs = [Epoch(stage, n, of) for stage, of in lengths.items() for n in range(of)]
        self.progress, self._saved = Progress(), time.monotonic()
        self.best: dict[str, Tensor] = {}
        self.optimizer: torch.optim.Optimizer
        if self.schedule.optimizer == "sgd":
            self.optimizer = torch.optim.SGD(objective.parameters(), momentum=0.9)
        else:
            # Decay would shrink the vectors of words that training never sees.
            words = objective.network.embed_word.weight
            others = [weight for weight in objective.parameters() if weight is not words]
            groups: list[dict] = [{"params": others}, {"params": [words], "weight_decay": 0.0}]
            self.optimizer = torch.optim.AdamW(
                groups, weight_decay=self.schedule.weight_decay, fused=True
            )
        if state_file and state_file.exists():
            self._resume(state_file)
        self.module: nn.Module = objective
        if distributed.world_size() > 1:
            self.module = nn.parallel.DistributedDataParallel(
                objective, broadcast_buffers=False, find_unused_parameters=True
            )

    def run(self) -> None:
        """Leaves the network at its best epoch, or at its last without validation questions."""
        progress = self.progress
        while progress.epoch < len(self.epochs) and progress.rate_drops <= RATE_DROPS:
            epoch = self.epochs[progress.epoch]
            self._train_epoch(epoch)
            if epoch.stage == MAIN and len(self.course.validation) >= FEWEST_CHECKS:
                self._validate(self.course.validation)
            progress.epoch, progress.step = progress.epoch + 1, 0
            self._save_now_and_then()
        self._save()
        if self.best:
            self.objective.network.load_state_dict(self.best)

    def _batches(self, stage: str, rng: np.random.Generator) -> list[list[Item]]:
        schedule, course, size = self.schedule, self.course, self.schedule.batch_size
        if stage == TEACHER:
            return shuffled_batches(course.labelled, size, schedule.questions_per_photo, rng)
        alone = shuffled_batches(course.photoless, size, 1, rng)
        if stage == ALONE:
            return alone
        lessons = course.lessons + [i for i in course.lessons if i.rare] * schedule.rare_repeats
        if not all(item.generated for item in lessons):
            drawn = rng.random(len(lessons)) < schedule.generated_share
            lessons = [i for i, kept in zip(lessons, drawn, strict=True) if kept or not i.generated]
        if schedule.teacher_share:
            lessons += compress(
                course.labelled, rng.random(len(course.labelled)) < schedule.teacher_share
            )
        batches = shuffled_batches(lessons, size, schedule.questions_per_photo, rng)
        for batch in batches if course.reminders else ():
            batch += [
                course.reminders[n] for n in rng.integers(len(course.reminders), size=len(batch))
            ]
        batches += alone[: int(schedule.rehearsal * len(alone))]
        return [batches[row] for row in rng.permutation(len(batches))]

    def _train_epoch(self, epoch: Epoch) -> None:
        schedule, progress, twins = self.schedule, self.progress, self.course.twins
        seed = [schedule.seed, progress.epoch]
        batches = self._batches(epoch.stage, np.random.default_rng(seed))
        device = self.objective.network.temperature.device.type
        label = f"{epoch.stage} {epoch.number + 1}/{epoch.of}"
        rank = distributed.rank()
        self.module.train()
        remaining = batches[progress.step :]
        bar = tqdm(
            remaining,
            label,
            len(batches),
            initial=progress.step,
            disable=rank > 0 or not self.state_file,
            delay=1,
        )
        for batch in bar:
            # Seeding each step makes a resumed run equal to an unbroken one.
            rng = np.random.default_rng([*seed, progress.step, rank])
            torch.manual_seed(rng.integers(2**31))
            for group in self.optimizer.param_groups:
                group["lr"] = self._rate(epoch, (progress.step + 0.5) / len(batches))
            mine = batch[rank :: distributed.world_size()] or batch
            paired = twins and epoch.stage == MAIN and batch[0].photo
            pairs = twins.draw(int(TWINS_PER_QUESTION * len(mine)), rng) if paired else []
            with torch.autocast(device, torch.bfloat16, enabled=schedule.bfloat16):
                loss = self.module(mine, pairs)
            self.optimizer.zero_grad()
            loss.backward()
            norm = nn.utils.clip_grad_norm_(self.objective.parameters(), schedule.clip_norm)
            if not norm.isfinite():
                raise QRUError(
                    f"Training diverged at step {progress.step + 1} of {label.lower()}, and no "
                    "model was saved. Try a lower learning_rate, in another folder."
                )
            self._step()
            progress.step += 1
            bar.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
            self._save_now_and_then()

    @torch.no_grad()
    def _step(self) -> None:
        """New words and answers start from nothing, so their rows take longer steps."""
        network, old_rows = self.objective.network, self.course.old_rows
        new = [network.get_parameter(name)[old:] for name, old in old_rows.items()]
        before = [rows.clone() for rows in new]
        self.optimizer.step()
        for rows, start in zip(new, before, strict=True):
            rows.copy_(start.lerp(rows, self.schedule.new_row_rate))

    def _rate(self, epoch: Epoch, share: float) -> float:
        peak, done = self.schedule.learning_rate, (epoch.number + share) / epoch.of
        if self.schedule.optimizer == "sgd" or epoch.stage == ALONE:
            return peak / 10**self.progress.rate_drops
        if epoch.stage == TEACHER:
            return peak * min(done / 0.03, 1 - done / 2)
        if any(earlier.stage == TEACHER for earlier in self.epochs):
            return peak / 2 * math.cos(done * math.pi / 2) ** 2
        return peak * min(done / 0.03, math.cos(done * math.pi / 2) ** 2)

    def _validate(self, items: list[Item]) -> None:
        accuracy = distributed.agreed(self.objective.accuracy(items))
        log.info("Validation accuracy %.2f%% on %d questions.", 100 * accuracy, len(items))
        if self.progress.record(accuracy, drop_on_plateau=self.schedule.optimizer == "sgd"):
            self.best = {k: v.clone() for k, v in self.objective.network.state_dict().items()}

    def _save_now_and_then(self) -> None:
        if time.monotonic() - self._saved > SAVE_SECONDS:
            self._save()
            self._saved = time.monotonic()

    def _save(self) -> None:
        if distributed.rank() > 0 or not self.state_file:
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

    def _resume(self, path: Path) -> None:
        try:
            with safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["header"])
        except SafetensorError as error:
            raise QRUError(f"{path} is damaged. Delete it to start again.") from error
        require_format(header["format"], FORMAT, str(path))
        if header["run"] != self.run_id:
            raise QRUError(
                f"{path} is an unfinished run with other data or settings. "
                "Repeat its command, delete the file, or choose another folder."
            )
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self.objective.load_state_dict(groups.pop("model"))
        self.best = groups.pop("best", {})
        state = {int(row): members for row, members in groups.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})
        self.progress = Progress(**header["progress"])
        log.info("Resuming epoch %d at step %d.", self.progress.epoch + 1, self.progress.step)
