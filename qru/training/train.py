"""From examples and a recipe to a trained checkpoint."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
import torch.nn.functional as F
from scipy.optimize import minimize_scalar
from torch import Tensor, nn

from qru import distributed
from qru.checkpoint import CONFIG, Checkpoint, load_checkpoint, save_checkpoint
from qru.data.coco import Objects
from qru.data.datasets import Example, commonest_answers, is_validation, photo_paths
from qru.data.store import FeatureStore
from qru.devices import best_device
from qru.errors import QRUError
from qru.indexing import build_bank, distinct_sample
from qru.network import ANSWER_LENGTH, Network
from qru.text import SPECIAL_WORDS, Vocabulary
from qru.training import text_vectors
from qru.training.corpus import Item, build_vocabulary, make_items, without_repeats
from qru.training.loop import TrainingLoop, validation_logits
from qru.training.objective import Objective, item_batch
from qru.training.recipe import Recipe
from qru.training.skip_thoughts import load_skip_thoughts
from qru.vision.front_end import FeatureSpec

log = logging.getLogger(__name__)

STATE_FILE = "unfinished.safetensors"
BANK_QUESTIONS = 20_000


@dataclass(frozen=True)
class Materials:
    """What a recipe may draw on besides the questions."""

    objects: dict[int, Objects] = field(default_factory=dict)
    extra_words: Sequence[str] = ()
    skip_thoughts: Path | None = None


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
    if recipe.word_vectors == "skip-thoughts" and not materials.skip_thoughts:
        raise QRUError("This preset needs --skip-thoughts FOLDER, or --set word_vectors=random.")
    store.extract(photo_paths(examples))
    held_out = {image: is_validation(image) for image in {e.image for e in examples}}
    examples = without_repeats(examples)
    training = [e for e in examples if not held_out[e.image]]
    # Generated questions are easy, and would flatter accuracy and calibration.
    checks = [e for e in examples if held_out[e.image] and e.photo in store and not e.generated]
    vocabulary = build_vocabulary(training, materials.extra_words)
    answers = commonest_answers(training, recipe.answers or len(training))

    objects = materials.objects
    items = make_items(training, vocabulary, answers, store, objects, recipe.soft_targets)
    validation = make_items(checks, vocabulary, answers, store, {}, soft_targets=False)
    paired = [item for item in items if item.photo]
    photoless = [item for item in items if not item.photo]
    if not paired:
        raise QRUError(
            "No training question has a readable photo. Name their folder with --images."
        )
    counts = {
        "photos": len({item.photo for item in paired}),
        "questions_with_photo": len(paired),
        "questions_without_photo": len(photoless),
        "questions_with_rare_answer": len(training) - len(items),
        "validation_questions": len(validation),
    }
    log.info("Training on %s.", ", ".join(f"{n} {k.replace('_', ' ')}" for k, n in counts.items()))

    network = _initial_network(recipe, vocabulary, answers, paired, store, materials)
    objective = Objective(network, recipe, store).to(best_device())
    run = (recipe, store.spec.identity, counts, len(objects), vocabulary.words, answers)
    run_id = hashlib.sha256(repr((run, [item.answers for item in items])).encode()).hexdigest()
    TrainingLoop(objective, folder / STATE_FILE, run_id).run(paired, photoless, validation)
    writes_the_result = distributed.rank() == 0
    distributed.leave()
    if not writes_the_result:
        return

    if recipe.calibrate and len(validation) >= 100:
        network.temperature.fill_(best_temperature(*validation_logits(objective, validation)))
    network.cpu().half().float().eval()  # the bank must come from the weights as they are stored
    record = {"recipe": asdict(recipe), **counts}
    checkpoint = Checkpoint(folder.resolve().name, network, vocabulary, answers, store.spec, record)
    banked = distinct_sample(
        [e for e in training if e.photo in store and in_bank(e)], BANK_QUESTIONS
    )
    bank = build_bank(checkpoint, banked, store) if banked else None
    save_checkpoint(checkpoint, folder, bank)
    (folder / STATE_FILE).unlink()


def best_temperature(logits: Tensor, targets: Tensor) -> float:
    def surprise(temperature: float) -> float:
        return float(F.cross_entropy(logits / temperature, targets))

    return minimize_scalar(surprise, bounds=(0.25, 4), method="bounded").x


@torch.no_grad()
def _initial_network(
    recipe: Recipe,
    vocabulary: Vocabulary,
    answers: list[str],
    items: list[Item],
    store: FeatureStore,
    materials: Materials,
) -> Network:
    torch.manual_seed(recipe.seed)
    sample = item_batch(items[:: len(items) // 1000 + 1], store)
    features = sample.features[sample.present]
    network = Network(recipe.architecture, len(vocabulary.words), features.shape[1], len(answers))
    # Each layer multiplies two activations, so torch's small default weights would fade to nothing.
    interactions = [layer.get_submodule("interact") for layer in network.layers]
    for layer in (network.embed_region, network.embed_question, *interactions):
        nn.init.kaiming_normal_(layer.get_parameter("weight"), nonlinearity="linear")
    if recipe.standardize:
        network.feature_mean.copy_(features.mean(0))
        spread = features.std(0, correction=0)
        network.feature_scale.copy_(1 / (spread + 0.1 * spread.mean() + 1e-4))
    if recipe.answer_match:
        network.match.answer_vectors.copy_(ANSWER_LENGTH * text_vectors.answer_vectors(answers))
    if recipe.word_vectors == "siglip":
        first = len(SPECIAL_WORDS)
        vectors = text_vectors.word_vectors(vocabulary.words[first:], recipe.word_size)
        network.embed_word.weight.zero_()[first:] = vectors
    elif recipe.word_vectors == "skip-thoughts" and materials.skip_thoughts:
        load_skip_thoughts(network, vocabulary.words, materials.skip_thoughts)
    return network
