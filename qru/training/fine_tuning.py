"""Starts from a trained checkpoint: adds the new words and answers, and keeps what it knew."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

import torch

from qru.data.batches import batches_in_order
from qru.data.datasets import Example
from qru.data.store import FeatureStore
from qru.inputs.text import UNKNOWN, Vocabulary, answer_key, question_key
from qru.networks.answer_terms import ANSWER_LENGTH
from qru.networks.qru import QRU
from qru.support.errors import QRUError
from qru.trained.bank import Bank
from qru.trained.checkpoint import Checkpoint
from qru.training import text_vectors
from qru.training.corpus import build_vocabulary
from qru.training.initial import answers_of_words, sample_regions
from qru.training.recipe import Recipe, preset

REMINDERS = 3000
_GENTLY = {
    "learning_rate": 3e-4, "new_row_rate": 30.0, "shortest_trial": 30, "longest_trial": 90,
    "weight_decay": 0.0, "pretrain_epochs": 0, "teacher_epochs": 0, "rehearsal": 0.0,
    "rare_repeats": 0, "contrast_questions": False, "twin_loss": 0.0, "topic_loss": 0.0,
    "word_dropout": 0.0, "generated_share": 1.0,
}  # fmt: skip


def fine_tuning_recipe(start: Checkpoint) -> Recipe:
    if not isinstance(start.network, QRU):
        raise QRUError(f"--from takes a QRU model, and {start.name} is a {start.kind}.")
    spec = start.features
    fixed = {"backbone": spec.backbone, "side": spec.side, "proposals": spec.proposals}
    fixed |= {"word_vectors": "random", "find_things": bool(start.finder)}
    return preset("default").changed(**asdict(start.network.settings), **fixed, **_GENTLY)


@torch.no_grad()
def extended(
    name: str, start: Checkpoint, recipe: Recipe, training: Sequence[Example], store: FeatureStore
) -> Checkpoint:
    old = start.network
    changed = {k for k, v in asdict(old.settings).items() if recipe.settings()[k] != v}
    if fixed := changed - {"dropout", "feature_dropout"}:
        raise QRUError(f"With --from, {', '.join(sorted(fixed))} must stay as in {start.name}.")
    words = list(dict.fromkeys(start.vocabulary.words + build_vocabulary(training, 0, ()).words))
    given = start.head.commonest(Counter(example.answer for example in training), None)
    known = set(map(answer_key, start.answers))
    answers = start.answers + [answer for answer in given if answer_key(answer) not in known]
    new_words, new_answers = words[len(start.vocabulary.words) :], answers[len(start.answers) :]

    torch.manual_seed(recipe.schedule.seed)
    network = type(old)(recipe.network, len(words), len(old.feature_mean), len(answers))
    assert isinstance(network, QRU)
    grown = network.state_dict()
    for key, weights in old.state_dict().items():
        if weights.shape != grown[key].shape:
            grown[key][:] = weights.float().mean(0)  # a new answer starts as an average one
        grown[key][tuple(map(slice, weights.shape))] = weights
    if new_words:
        vectors = network.embed_word.weight
        noise = torch.randn(len(new_words), vectors.shape[1]) * vectors.std()
        vectors[-len(new_words) :] = vectors[UNKNOWN] + noise
    if new_words and network.settings.word_match:
        regions = sample_regions(training, store, None) - network.feature_mean
        named = text_vectors.for_words(new_words, start)
        network.word_match.text.write(slice(-len(new_words), None), named, regions)
    if new_answers and network.settings.answer_match:
        named = ANSWER_LENGTH * text_vectors.for_answers(new_answers, start)
        network.match.answer_vectors[-len(new_answers) :] = named
    if network.settings.copy_words:
        network.copy.answer_of_word.copy_(answers_of_words(words, answers))
    record = {"recipe": {"model": recipe.model, **recipe.settings()}, "from": start.digest}
    return replace(
        start, name=name, network=network, vocabulary=Vocabulary(words), answers=answers,
        training=record, bank_file=None, files=[],
    )  # fmt: skip


def old_rows(start: Checkpoint, grown: Checkpoint) -> dict[str, int]:
    """How many rows each weight had before it grew."""
    old, now = start.network.named_parameters(), grown.network.get_parameter
    return {name: len(weights) for name, weights in old if len(weights) < len(now(name))}


@torch.no_grad()
def reminders(start: Checkpoint, training: Sequence[Example], store: FeatureStore) -> list[Example]:
    """Its bank's questions on the new photos, as it answers them now. The old photos are gone."""
    if not start.bank_file:
        return []
    rng, own = random.Random(0), {question_key(example.question) for example in training}
    rows = Bank(start.bank_file, start).rows
    questions = [row[0] for row in rng.sample(rows, min(REMINDERS, len(rows)))]
    about = [example for example in training if example.photo in store]
    asked = [
        Example(e.image, e.photo, question, "", "", 0, generated=True)
        for question, e in zip(questions, rng.choices(about, k=len(questions)), strict=True)
        if question_key(question) not in own
    ]
    batches = batches_in_order(asked, start.vocabulary, store, "Recalling")
    replies = (ranked for batch in batches for ranked in start.head.best(start.network(batch), 20))
    return [
        replace(example, answer=ranked[0][0], shares=tuple(ranked))
        for example, ranked in zip(asked, replies, strict=True)
    ]
