"""A network as training starts: its feature statistics, word vectors and answer vectors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import torch
from torch import Tensor

from qru.data.batches import make_batch
from qru.data.datasets import Example, photo_paths
from qru.data.store import FeatureStore
from qru.data.tasks import TASKS
from qru.inputs.text import SPECIAL_WORDS, UNKNOWN, Vocabulary, answer_key, tokenize
from qru.networks import network_class
from qru.networks.answer_terms import ANSWER_LENGTH, NO_ANSWER
from qru.networks.base import BaseNetwork
from qru.networks.qru import QRU
from qru.trained.checkpoint import load_checkpoint
from qru.training import text_vectors
from qru.training.materials import Materials
from qru.training.recipe import Recipe
from qru.training.skip_thoughts import load_skip_thoughts
from qru.training.word_embeddings import learn_word2vec, read_glove
from qru.vision import text_side


def _word_vectors(
    recipe: Recipe, vocabulary: Vocabulary, examples: Sequence[Example], materials: Materials
) -> Tensor | None:
    words, size = vocabulary.words, recipe.network.word_size
    if materials.glove:
        return read_glove(materials.glove, words)
    if recipe.settings().get("question_embedding") == "word2vec":
        questions = [vocabulary.encode(tokenize(example.question)) for example in examples]
        return learn_word2vec(questions, len(words), size)
    if recipe.lexicon.word_vectors == "siglip":
        return _after_special_words(text_side.word_vectors(words[len(SPECIAL_WORDS) :], size))
    return None


def _after_special_words(vectors: Tensor) -> Tensor:
    return torch.cat([torch.zeros(len(SPECIAL_WORDS), vectors.shape[1]), vectors])


def sample_regions(examples: Sequence[Example], store: FeatureStore, regions: int | None) -> Tensor:
    """The features (N, C) of the first `regions` of about a thousand photos."""
    photos = [photo for photo in photo_paths(examples) if photo in store]
    photos = photos[:: len(photos) // 1000 + 1]
    sample = make_batch(store, photos, [[UNKNOWN]] * max(1, len(photos)))
    return sample.features[:, :regions][sample.present[:, :regions]]


def answers_of_words(words: Sequence[str], answers: Sequence[str]) -> Tensor:
    rows = {answer_key(answer): row for row, answer in enumerate(answers)}
    return torch.tensor([rows.get(answer_key(word), NO_ANSWER) for word in words])


@torch.no_grad()
def initial_network(
    recipe: Recipe,
    vocabulary: Vocabulary,
    answers: list[str],
    examples: Sequence[Example],
    store: FeatureStore,
    materials: Materials,
) -> BaseNetwork:
    torch.manual_seed(recipe.schedule.seed)
    kind, settings, words = network_class(recipe.model), recipe.network, vocabulary.words
    vectors = _word_vectors(recipe, vocabulary, examples, materials)
    if vectors is not None:
        settings = replace(settings, word_size=vectors.shape[1])
    whole_photo_only = TASKS[kind.task].answers_questions and not kind.attends
    regions = sample_regions(examples, store, 1 if whole_photo_only else None)
    network = kind(settings, len(words), regions.shape[1], len(answers))
    if vectors is not None:
        learned = recipe.settings().get("question_embedding", "lstm") == "lstm"
        network.embed_word.weight.copy_(vectors).requires_grad_(learned)
    if settings.standardize:
        network.feature_mean.copy_(regions.mean(0))
        spread = regions.std(0, correction=0)
        network.feature_scale.copy_(1 / (spread + 0.1 * spread.mean() + 1e-4))
    if isinstance(network, QRU):
        shipped = cache(load_checkpoint)
        if network.settings.answer_match:
            named = text_vectors.for_answers(answers, shipped())
            network.match.answer_vectors.copy_(ANSWER_LENGTH * named)
        if network.settings.word_match:
            named = text_vectors.for_words(words[len(SPECIAL_WORDS) :], shipped())
            network.word_match.text.fit(_after_special_words(named), regions - network.feature_mean)
        if network.settings.copy_words:
            network.copy.answer_of_word.copy_(answers_of_words(words, answers))
        if recipe.lexicon.word_vectors == "skip-thoughts" and materials.skip_thoughts:
            load_skip_thoughts(network, words, materials.skip_thoughts)
    return network
