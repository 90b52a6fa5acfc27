"""For a small dataset: short trial runs that choose how long to train, and how to calibrate."""

import copy
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from qru.data.store import FeatureStore
from qru.support.devices import best_device
from qru.trained.checkpoint import Checkpoint
from qru.training.calibration import Checked, best_temperature, check, joined, surprise
from qru.training.corpus import FEWEST_CHECKS, Item
from qru.training.loop import Course, TrainingLoop
from qru.training.objective import Objective
from qru.training.recipe import ENOUGH_STEPS, Recipe, Schedule

log = logging.getLogger(__name__)

LONGER = 2.5
NEARLY_PERFECT = 0.7
STEPS_TO_LEARN = 100  # before these, a fall in accuracy is luck
FOLDS = 3
WORTHWHILE = 0.05  # a longer run must lower the surprise by this, or raise the accuracy by it


@dataclass(frozen=True)
class Trial:
    schedule: Schedule
    checked: Checked

    @property
    def accuracy(self) -> float:
        return float(self.checked.hits.mean())

    @property
    def merit(self) -> float:
        _, logits, shares = self.checked
        return self.accuracy - surprise(logits, shares, best_temperature(logits, shares))


def _folds(course: Course) -> Iterator[tuple[Course, list[Item]]]:
    """The held-out photos if they are enough; otherwise each third of the photos in turn."""
    if len(course.validation) >= FEWEST_CHECKS:
        yield replace(course, validation=[]), course.validation
        return
    owners = [item.photo or row for row, item in enumerate(course.lessons)]
    fold_of = {owner: n % FOLDS for n, owner in enumerate(dict.fromkeys(owners))}
    for fold in range(FOLDS):
        parts: dict[bool, list[Item]] = {True: [], False: []}
        for item, owner in zip(course.lessons, owners, strict=True):
            parts[fold_of[owner] == fold].append(item)
        if parts[False] and (held := [item for item in parts[True] if not item.derived]):
            yield replace(course, lessons=parts[False], validation=[]), held


def _schedules(schedule: Schedule, questions: int) -> Iterator[Schedule]:
    size = min(schedule.batch_size, max(16, questions // 16))
    steps = math.ceil(questions / size)
    epochs = math.ceil(schedule.shortest_trial / steps)
    while True:
        yield replace(schedule, batch_size=size, epochs=epochs)
        if epochs * steps >= schedule.longest_trial:
            return
        epochs = math.ceil(epochs * LONGER)


def best_trial(
    start: Checkpoint, recipe: Recipe, course: Course, store: FeatureStore
) -> Trial | None:
    """None where trials have nothing to decide, or there are too few photos for them."""
    schedule, count = recipe.schedule, len(course.lessons)
    steps = schedule.epochs * count / schedule.batch_size
    too_short = schedule.fit_length and steps < ENOUGH_STEPS
    unchecked = recipe.finishing.calibrate and len(course.validation) < FEWEST_CHECKS
    if start.network.remembers or not (too_short or unchecked):
        return None
    folds, best = list(_folds(course)), None
    if not folds:
        return None
    for candidate in _schedules(schedule, count) if too_short else [schedule]:
        parts = []
        for lessons, held in folds:
            learner = replace(start, network=copy.deepcopy(start.network))
            objective = Objective(learner, recipe.lessons, store).to(best_device())
            TrainingLoop(objective, candidate, lessons).run()
            parts.append(check(objective, held))
        trial = Trial(candidate, joined(parts))
        log.info(
            "A trial of %d epochs: %.1f%% right, of %d questions that it had not seen.",
            candidate.epochs, 100 * trial.accuracy, len(trial.checked.hits),
        )  # fmt: skip
        if best and trial.merit < best.merit + WORTHWHILE:
            break
        learned = candidate.epochs * count / candidate.batch_size >= STEPS_TO_LEARN
        overfits = learned and best and trial.accuracy < best.accuracy
        best = trial
        if overfits or trial.merit > NEARLY_PERFECT:
            break
    return best
