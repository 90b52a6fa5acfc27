"""From examples and a recipe to a trained checkpoint."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from qru.data.batches import batches_in_order
from qru.data.datasets import Example, photo_paths
from qru.data.store import FeatureStore
from qru.data.tasks import TASKS
from qru.inputs.text import answer_key
from qru.networks import network_class
from qru.networks.base import Answered
from qru.networks.heads import SoftmaxHead, head_class
from qru.support import distributed
from qru.support.devices import best_device
from qru.support.errors import QRUError
from qru.trained.checkpoint import CONFIG, Checkpoint, save_checkpoint
from qru.trained.weights_file import round_as_stored
from qru.training.calibration import balance_terms, best_temperature, check, joined
from qru.training.contrast import contrast_questions
from qru.training.corpus import (
    FEWEST_CHECKS,
    ItemMaker,
    build_vocabulary,
    is_about_sides,
    split,
    without_repeats,
)
from qru.training.coverage import covering_sample
from qru.training.finder import fitted_to
from qru.training.fine_tuning import extended, old_rows, reminders
from qru.training.indexing import build_bank
from qru.training.initial import initial_network
from qru.training.loop import Course, TrainingLoop
from qru.training.materials import Materials
from qru.training.objective import Objective
from qru.training.pointing import Frames, phrase_questions, position_questions
from qru.training.presence import presence_questions
from qru.training.recipe import Recipe
from qru.training.trials import Trial, best_trial
from qru.training.twins import Twins

log = logging.getLogger(__name__)

STATE_FILE = "unfinished.safetensors"
FEW_QUESTIONS = 5000


def train(
    examples: Sequence[Example],
    recipe: Recipe,
    store: FeatureStore,
    folder: Path,
    materials: Materials,
    in_bank: Callable[[Example], bool] = lambda _: True,
) -> None:
    """Writes the checkpoint to `folder`, resuming an unfinished run there."""
    if (folder / CONFIG).exists():
        raise QRUError(f"{folder} already holds a checkpoint. Choose another folder, or delete it.")
    materials.require_enough_for(recipe)
    store.extract(photo_paths([*examples, *materials.teacher_labels, *materials.phrases]))
    training, checks = split(without_repeats(examples))
    if TASKS[network_class(recipe.model).task].needs_photo:
        checks = [example for example in checks if example.photo in store]
        if not any(example.photo in store for example in training):
            raise QRUError(
                "No training question has a readable photo. Name their folder with --images."
            )
    name = folder.resolve().name
    if start := materials.start:
        checkpoint = extended(name, start, recipe, training, store)
    else:
        checkpoint = untrained(name, recipe, training, store, materials)
    course = plan_course(checkpoint, recipe, training, checks, store, materials)
    if len(course.lessons) < FEW_QUESTIONS and checkpoint.network.attends and not start:
        log.info("With so few questions, `--from qru` usually gives a much better model.")
    trial = best_trial(checkpoint, recipe, course, store)
    schedule = trial.schedule if trial else recipe.schedule
    checkpoint.training["epochs"] = schedule.epochs

    objective = Objective(checkpoint, recipe.lessons, store).to(best_device())
    run = (checkpoint.training, store.spec.identity, len(materials.objects), checkpoint.answers)
    taught = (checkpoint.vocabulary.words, [item.target for item in course.lessons])
    run_id = hashlib.sha256(repr((run, taught)).encode()).hexdigest()
    TrainingLoop(objective, schedule, course, folder / STATE_FILE, run_id).run()
    writes_the_result = distributed.rank() == 0
    distributed.leave()
    if not writes_the_result:
        return

    objective.cpu().eval().requires_grad_(False)
    if recipe.finishing.balance_terms:
        balance_terms(objective, course.validation)
    # What is remembered or banked must come from the weights as they are stored.
    round_as_stored(checkpoint.network, checkpoint.one_byte_weights)
    seen = [example for example in training if example.photo in store]
    kept = list(filter(in_bank, seen))
    asked = [example for example in seen if not example.generated] or seen
    checkpoint.network.remember(*(_with_answers(checkpoint, part, store) for part in (kept, asked)))
    _calibrate(checkpoint, objective, course, trial)
    checkpoint.finder = materials.finder and fitted_to(materials.finder, seen, store)
    checkpoint.trained_on.add(
        store.identities({item.photo for item in course.lessons + course.labelled})
    )
    banked = covering_sample(kept, recipe.finishing.bank_size) if checkpoint.network.attends else []
    save_checkpoint(checkpoint, folder, build_bank(checkpoint, banked, store) if banked else None)
    (folder / STATE_FILE).unlink()


def untrained(
    name: str, recipe: Recipe, training: Sequence[Example], store: FeatureStore, given: Materials
) -> Checkpoint:
    lexicon = recipe.lexicon
    worded = [*training, *split(given.phrases)[0]]
    # With more words asked for, the finder's nouns come too.
    extra = [*given.extra_words, *(t for t in given.things if given.extra_words and " " not in t)]
    vocabulary = build_vocabulary(worded, lexicon.vocabulary, extra)
    counts = Counter(example.answer for example in training)
    answers = head_class(recipe.model, recipe.network).commonest(counts, lexicon.answers or None)
    network = initial_network(recipe, vocabulary, answers, training, store, given)
    record = {"recipe": {"model": recipe.model, **recipe.settings()}}
    return Checkpoint(name, recipe.model, network, vocabulary, answers, store.spec, record)


def plan_course(
    checkpoint: Checkpoint,
    recipe: Recipe,
    training: Sequence[Example],
    checks: Sequence[Example],
    store: FeatureStore,
    given: Materials,
) -> Course:
    """Also enters the numbers of examples in the checkpoint's record."""
    vocabulary, head, lessons = checkpoint.vocabulary, checkpoint.head, recipe.lessons
    maker = ItemMaker(vocabulary, head, store, given.objects, given.things, lessons.soft_targets)
    items = maker.make_all(training)
    labelled = split(given.teacher_labels)[0] if recipe.schedule.teacher_epochs else []
    labelled = [label for label in labelled if not is_about_sides(label)]
    added = []
    if lessons.contrast_questions:
        added += contrast_questions(training) + presence_questions(training, given.objects)
        labelled += contrast_questions(labelled)
    if lessons.attention_loss:
        frames = Frames(training)
        added += phrase_questions(split(given.phrases)[0], frames)
        added += position_questions(training, given.objects, frames)
    validation = ItemMaker(vocabulary, head, store, {}, (), soft_targets=False).make_all(checks)
    needs_photo = TASKS[checkpoint.network.task].needs_photo
    learns_alone = recipe.settings().get("question_prior")
    course = Course(
        lessons=[item for item in items + maker.make_all(added) if item.photo or not needs_photo],
        photoless=[item for item in items if not item.photo and learns_alone],
        labelled=[item for item in maker.make_all(labelled) if item.photo],
        twins=Twins(training if lessons.twin_loss else (), vocabulary, store),
        validation=validation,
        reminders=maker.make_all(reminders(given.start, training, store) if given.start else ()),
        old_rows=old_rows(given.start, checkpoint) if given.start else {},
    )
    counts = {
        "photos": len({item.photo for item in items} - {None}),
        "questions_with_photo": sum(bool(item.photo) for item in items),
        "questions_without_photo": sum(not item.photo for item in items),
        "questions_left_out": len(training) - len(items),
        "contrast_questions_and_phrases": len(added),
        "teacher_labels": len(course.labelled),
        "validation_questions": len(course.validation),
    }
    log.info("Training on %s.", ", ".join(f"{n} {k.replace('_', ' ')}" for k, n in counts.items()))
    checkpoint.training |= counts
    return course


def _calibrate(
    checkpoint: Checkpoint, objective: Objective, course: Course, trial: Trial | None
) -> None:
    """On the held-out questions and, where those are few, on the trial's too."""
    parts = [check(objective, course.validation)] if course.validation else []
    if trial and len(course.validation) < FEWEST_CHECKS:
        parts.append(trial.checked)
    if parts:
        hits, logits, shares = joined(parts)
        accuracy = round(100 * float(hits.mean()), 1)
        log.info("Accuracy on unseen photos: %.1f%% of %d questions.", accuracy, len(hits))
        checkpoint.training |= {"unseen_accuracy": accuracy, "unseen_questions": len(hits)}
        if checkpoint.training["recipe"]["calibrate"] and (trial or len(hits) >= FEWEST_CHECKS):
            checkpoint.network.temperature.mul_(best_temperature(logits, shares))


def _with_answers(
    checkpoint: Checkpoint, examples: Sequence[Example], store: FeatureStore
) -> Answered:
    known = SoftmaxHead(checkpoint.answers, checkpoint.network).rows
    listed = [example for example in examples if answer_key(example.answer) in known]
    if not listed:
        raise QRUError("There is no question to remember. Leave out --generated-bank.")
    rows = (known[answer_key(example.answer)] for example in listed)
    for batch in batches_in_order(listed, checkpoint.vocabulary, store, "Remembering"):
        yield batch, torch.tensor([next(rows) for _ in batch.words])
