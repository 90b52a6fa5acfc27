"""A network as training starts: its feature statistics, word vectors and answer vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch import Tensor

from qru.data.coco import Objects
from qru.data.store import FeatureStore
from qru.errors import QRUError
from qru.models import network_class
from qru.models.base import BaseNetwork
from qru.network import ANSWER_LENGTH, Network
from qru.text import SPECIAL_WORDS
from qru.training import text_vectors
from qru.training.corpus import Item
from qru.training.objective import item_batch
from qru.training.recipe import Recipe
from qru.training.skip_thoughts import load_skip_thoughts
from qru.training.word_embeddings import learn_word2vec, read_glove


@dataclass(frozen=True)
class Materials:
    """What a recipe may draw on besides the questions."""

    objects: dict[int, Objects] = field(default_factory=dict)
    extra_words: Sequence[str] = ()
    skip_thoughts: Path | None = None
    glove: Path | None = None

    def require_enough_for(self, recipe: Recipe) -> None:
        if recipe.word_vectors == "skip-thoughts" and not self.skip_thoughts:
            raise QRUError(
                "This preset needs --skip-thoughts FOLDER, or --set word_vectors=random."
            )
        if (recipe.question_embedding == "glove") != bool(self.glove):
            raise QRUError("--question-embedding glove and --glove FILE go together.")


def _word_vectors(
    recipe: Recipe, words: list[str], items: Sequence[Item], materials: Materials
) -> Tensor | None:
    if materials.glove:
        return read_glove(materials.glove, words)
    if recipe.question_embedding == "word2vec":
        return learn_word2vec([item.words for item in items], len(words), recipe.word_size)
    if recipe.word_vectors == "siglip":
        vectors = text_vectors.word_vectors(words[len(SPECIAL_WORDS) :], recipe.word_size)
        return torch.cat([torch.zeros(len(SPECIAL_WORDS), recipe.word_size), vectors])
    return None


@torch.no_grad()
def initial_network(
    recipe: Recipe,
    words: list[str],
    answers: list[str],
    items: list[Item],
    store: FeatureStore,
    materials: Materials,
) -> BaseNetwork:
    torch.manual_seed(recipe.seed)
    kind, vectors = network_class(recipe.model), _word_vectors(recipe, words, items, materials)
    architecture = recipe.architecture
    if vectors is not None:
        architecture = replace(architecture, word_size=vectors.shape[1])
    paired = [item for item in items if item.photo] or items
    sample = item_batch(paired[:: len(paired) // 1000 + 1], store)
    network = kind(architecture, len(words), sample.features.shape[2], len(answers))
    if vectors is not None:
        network.embed_word.weight.copy_(vectors).requires_grad_(recipe.question_embedding == "lstm")
    if recipe.standardize:
        seen = 1 if kind.task == "answer" and not kind.attends else None
        features = sample.features[:, :seen][sample.present[:, :seen]]
        network.feature_mean.copy_(features.mean(0))
        spread = features.std(0, correction=0)
        network.feature_scale.copy_(1 / (spread + 0.1 * spread.mean() + 1e-4))
    if isinstance(network, Network):
        if recipe.answer_match:
            network.match.answer_vectors.copy_(ANSWER_LENGTH * text_vectors.answer_vectors(answers))
        if recipe.word_vectors == "skip-thoughts" and materials.skip_thoughts:
            load_skip_thoughts(network, words, materials.skip_thoughts)
    return network
