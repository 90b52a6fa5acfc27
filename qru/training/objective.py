"""The training loss: the paper's cross-entropy, plus the optional terms of a recipe."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qru.data.batches import make_batch
from qru.data.coco import CLASSES
from qru.data.store import FeatureStore
from qru.models.base import BaseNetwork, Batch, Output, pad_words
from qru.models.decoder import Decoder
from qru.network import Network
from qru.text import PAD, UNKNOWN
from qru.training.corpus import Item
from qru.training.recipe import Recipe

PRIOR_LOSS = 0.3  # keeps the prior a fair answer to "what would the question alone say?"


def item_batch(items: Sequence[Item], store: FeatureStore) -> Batch:
    photos = [item.photo for item in items if item.photo]
    return make_batch(store, photos, [item.words for item in items])


def answer_targets(items: Sequence[Item], answers: int) -> Tensor:
    targets = np.zeros((len(items), answers), np.float32)
    for row, item in enumerate(items):
        targets[row, list(item.answers)] = list(item.answers.values())
    return torch.from_numpy(targets)


class Objective(nn.Module):
    def __init__(self, network: BaseNetwork, recipe: Recipe, store: FeatureStore) -> None:
        super().__init__()
        self.network, self.recipe, self.store = network, recipe, store
        self.name_objects = nn.Linear(recipe.latent_size, len(CLASSES), bias=False)

    def forward(self, items: Sequence[Item]) -> Tensor:
        network, recipe = self.network, self.recipe
        batch = self._batch(items)
        batch = batch._replace(words=self._drop_words(batch.words))
        if isinstance(network, Network) and not items[0].photo:
            return self._surprise(network.prior(network.encode_question(batch.words)), items)
        output = network(batch)
        if network.decoder:
            loss = -self._decode(network.decoder, output, items)[0].mean()
        else:
            loss = self._surprise(output.logits, items)
        if recipe.question_prior:
            loss = loss + PRIOR_LOSS * self._surprise(output.prior, items)
        if recipe.attention_loss and recipe.pooling == "weighted":
            loss = loss + recipe.attention_loss * self._attention_loss(items, output.attention)
        if recipe.object_loss:
            loss = loss + recipe.object_loss * self._object_loss(items, output.queries[:, -1])
        return loss

    @torch.no_grad()
    def accuracy(self, items: Sequence[Item]) -> float:
        """The share of right answers or, for a decoder, of right next words."""
        if decoder := self.network.decoder:
            parts = (self._decode(decoder, *pair)[1] for pair in self._outputs(items))
            return float(torch.cat(list(parts)).mean())
        logits, targets = self.logits_and_targets(items)
        return float((logits.argmax(1) == targets.argmax(1)).float().mean())

    @torch.no_grad()
    def logits_and_targets(self, items: Sequence[Item]) -> tuple[Tensor, Tensor]:
        logits = torch.cat([output.logits.cpu() for output, _ in self._outputs(items)])
        return logits, answer_targets(items, logits.shape[1])

    def _outputs(self, items: Sequence[Item]) -> Iterator[tuple[Output, Sequence[Item]]]:
        for start in range(0, len(items), 256):
            part = items[start : start + 256]
            yield self.network.eval()(self._batch(part)), part

    def _batch(self, items: Sequence[Item]) -> Batch:
        batch = item_batch(items, self.store)
        if self.network.task == "describe":
            regions = [item.focus[0].argmax() for item in items]
            batch = batch.one_region_each(torch.tensor(regions))
        return batch.to(self.network.temperature.device)

    def _surprise(self, logits: Tensor, items: Sequence[Item]) -> Tensor:
        return F.cross_entropy(logits, answer_targets(items, logits.shape[1]).to(logits.device))

    def _decode(
        self, decoder: Decoder, output: Output, items: Sequence[Item]
    ) -> tuple[Tensor, Tensor]:
        start = output.queries[:, -1]
        return decoder(start, pad_words([item.spelled for item in items]).to(start.device))

    def _drop_words(self, words: Tensor) -> Tensor:
        dropped = (torch.rand(words.shape, device=words.device) < self.recipe.word_dropout) & (
            words != PAD
        )
        return words.masked_fill(dropped, UNKNOWN)

    def _attention_loss(self, items: Sequence[Item], attention: Tensor) -> Tensor:
        """The first layer should find what the question names; the last, the answer."""
        focus = torch.from_numpy(np.stack([item.focus for item in items])).to(attention)
        subject, answer = focus.unbind(1)
        first = torch.where(subject.any(1, keepdim=True), subject, answer)
        if attention.shape[1] == 1:
            wanted, given = (
                torch.where(answer.any(1, keepdim=True), answer, subject),
                attention[:, 0],
            )
        else:
            wanted, given = (
                torch.cat([first, answer]),
                torch.cat([attention[:, 0], attention[:, -1]]),
            )
        missed = -((wanted * given).sum(1) + 1e-4).log()
        return (missed * wanted.any(1)).sum() / len(items)

    def _object_loss(self, items: Sequence[Item], queries: Tensor) -> Tensor:
        """The direction of the updated question should tell which objects the photo holds."""
        present = np.zeros((len(items), len(CLASSES)), np.float32)
        for row, item in enumerate(items):
            present[row, item.objects] = 1
        targets = F.normalize(torch.from_numpy(present), p=1, dim=1).to(queries)
        classes = F.normalize(self.name_objects.weight, dim=1)
        return F.cross_entropy(12 * F.normalize(queries, dim=1) @ classes.T, targets)
