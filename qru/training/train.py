"""From examples and a recipe to a trained checkpoint."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
import torch.nn.functional as F
from scipy.optimize import minimize_scalar
from torch import Tensor

from qru import distributed
from qru.checkpoint import CONFIG, Checkpoint, load_checkpoint, save_checkpoint
from qru.data.batches import batches_in_order
from qru.data.datasets import Example, is_validation, photo_paths
from qru.data.store import FeatureStore
from qru.devices import best_device
from qru.errors import QRUError
from qru.indexing import build_bank, distinct_sample
from qru.models import network_class
from qru.models.base import Batch
from qru.text import answer_key
from qru.training.corpus import answer_list, build_vocabulary, make_items, without_repeats
from qru.training.initial import Materials, initial_network
from qru.training.loop import TrainingLoop
from qru.training.objective import Objective
from qru.training.recipe import Recipe
from qru.vision.front_end import FeatureSpec

log = logging.getLogger(__name__)

STATE_FILE = "unfinished.safetensors"
FEWEST_CHECKS = 100  # on fewer validation questions, the best epoch would be a matter of luck


def feature_spec(
    recipe: Recipe, backbone_file: Path | None = None, proposal_file: Path | None = None
) -> FeatureSpec:
    if recipe.proposals == "learned" and not proposal_file:
        proposal_file = load_checkpoint().features.proposal_file
    return FeatureSpec(recipe.backbone, recipe.side, recipe.proposals, backbone_file, proposal_file)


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
    store.extract(photo_paths(examples))
    needs_photo = network_class(recipe.model).task != "classify"
    held_out = {image: is_validation(image) for image in {e.image for e in examples}}
    examples = without_repeats(examples)
    training = [e for e in examples if not held_out[e.image]]
    # Generated questions are easy, and would flatter accuracy and calibration.
    checks = [e for e in examples if held_out[e.image] and not e.generated]
    checks = [e for e in checks if e.photo in store or not needs_photo]
    vocabulary = build_vocabulary(training, recipe.vocabulary, materials.extra_words)
    answers = answer_list(training, recipe)

    items = make_items(training, vocabulary, answers, store, materials.objects, recipe)
    validation = make_items(checks, vocabulary, answers, store, {}, recipe, for_training=False)
    validation = validation if len(validation) >= FEWEST_CHECKS else []
    lessons = [item for item in items if item.photo or not needs_photo]
    photoless = [item for item in items if not item.photo and recipe.question_prior]
    if not lessons:
        raise QRUError(
            "No training question has a readable photo. Name their folder with --images."
        )
    counts = {
        "photos": len({item.photo for item in items} - {None}),
        "questions_with_photo": sum(bool(item.photo) for item in items),
        "questions_without_photo": sum(not item.photo for item in items),
        "questions_left_out": len(training) - len(items),
        "validation_questions": len(validation),
    }
    log.info("Training on %s.", ", ".join(f"{n} {k.replace('_', ' ')}" for k, n in counts.items()))

    network = initial_network(recipe, vocabulary.words, answers, items, store, materials)
    objective = Objective(network, recipe, store).to(best_device())
    run = (recipe, store.spec.identity, counts, len(materials.objects), vocabulary.words, answers)
    run_id = hashlib.sha256(repr((run, [item.answers for item in items])).encode()).hexdigest()
    TrainingLoop(objective, folder / STATE_FILE, run_id).run(lessons, photoless, validation)
    writes_the_result = distributed.rank() == 0
    distributed.leave()
    if not writes_the_result:
        return

    # What is remembered or banked must come from the weights as they are stored.
    objective.cpu().half().float().eval().requires_grad_(False)
    record = {"recipe": asdict(recipe), **counts}
    checkpoint = Checkpoint(folder.resolve().name, network, vocabulary, answers, store.spec, record)
    kept = [e for e in training if e.photo in store and in_bank(e)]
    network.remember(_with_answers(checkpoint, kept, store))
    if recipe.calibrate and not network.decoder and validation:
        network.temperature.fill_(best_temperature(*objective.logits_and_targets(validation)))
    banked = distinct_sample(kept, recipe.bank_size) if network.attends else []
    save_checkpoint(checkpoint, folder, build_bank(checkpoint, banked, store) if banked else None)
    (folder / STATE_FILE).unlink()


def best_temperature(logits: Tensor, targets: Tensor) -> float:
    def surprise(temperature: float) -> float:
        return float(F.cross_entropy(logits / temperature, targets))

    return minimize_scalar(surprise, bounds=(0.25, 4), method="bounded").x


def _with_answers(
    checkpoint: Checkpoint, examples: Sequence[Example], store: FeatureStore
) -> Iterator[tuple[Batch, Tensor]]:
    listed = [e for e in examples if answer_key(e.answer) in checkpoint.answer_rows]
    if not listed:
        raise QRUError("There is no question to remember. Leave out --generated-bank.")
    rows = (checkpoint.answer_rows[answer_key(example.answer)] for example in listed)
    for batch in batches_in_order(listed, checkpoint.vocabulary, store, "Remembering"):
        yield batch, torch.tensor([next(rows) for _ in batch.words])
