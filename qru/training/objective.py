"""The training loss: the paper's cross-entropy, plus the optional terms of a recipe."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qru.data.batches import make_batch
from qru.data.store import FeatureStore
from qru.data.tasks import TASKS
from qru.inputs.text import PAD, SPECIAL_WORDS, UNKNOWN
from qru.marks import is_content_word
from qru.networks.base import Batch, Output
from qru.networks.qru import QRU, QRUSettings
from qru.trained.checkpoint import Checkpoint
from qru.training.corpus import Item
from qru.training.focus import NO_FIT, Focus
from qru.training.recipe import Lessons
from qru.training.twins import Pair, twin_loss

PRIOR_LOSS = 0.3  # keeps the prior a fair answer to "what would the question alone say?"
TOPIC_SHARPNESS = 12
ONLY_POINTING = 3  # the weight of a question that has no answer to learn from
SURE_MATCH = 2.0  # in standard deviations


def item_batch(items: Sequence[Item], store: FeatureStore) -> Batch:
    photos = [item.photo for item in items if item.photo]
    return make_batch(store, photos, [item.words for item in items])


class Objective(nn.Module):
    def __init__(self, checkpoint: Checkpoint, lessons: Lessons, store: FeatureStore) -> None:
        super().__init__()
        self.network, self.head = checkpoint.network, checkpoint.head
        self.vocabulary, self.lessons, self.store = checkpoint.vocabulary, lessons, store
        if lessons.topic_loss and isinstance(settings := self.network.settings, QRUSettings):
            self.spot_word = nn.Linear(settings.word_size, settings.latent_size)
            content = [is_content_word(w) and w not in SPECIAL_WORDS for w in self.vocabulary.words]
            self.register_buffer("is_content", torch.tensor(content))

    def forward(self, items: Sequence[Item], twins: Sequence[Pair] = ()) -> Tensor:
        network, lessons = self.network, self.lessons
        items = [*(pair.plain for pair in twins), *(pair.specific for pair in twins), *items]
        batch, targets = self._batch(items), [item.target for item in items]
        batch = batch._replace(words=self._drop_words(batch.words))
        if not items[0].photo and (guess := network.question_alone(batch.words)) is not None:
            return self.head.loss(network.output(batch, logits=guess), targets)
        output = network(batch)
        loss = self.head.loss(output, targets)
        if output.prior.numel():
            loss = loss + PRIOR_LOSS * self.head.loss(output._replace(logits=output.prior), targets)
        if lessons.attention_loss and output.attention.requires_grad:
            loss = loss + lessons.attention_loss * self._attention_loss(items, batch, output)
        if lessons.topic_loss:
            loss = loss + lessons.topic_loss * self._topic_loss(batch.words, output.queries)
        if twins:
            plain, specific = output.queries[: 2 * len(twins)].chunk(2)
            subjects = torch.tensor([pair.names_subject for pair in twins], device=plain.device)
            loss = loss + lessons.twin_loss * twin_loss(plain, specific, subjects)
        return loss

    @torch.no_grad()
    def accuracy(self, items: Sequence[Item]) -> float:
        hits = (self.head.hits(out, [i.target for i in part]) for out, part in self.outputs(items))
        return float(torch.cat(list(hits)).mean())

    def outputs(self, items: Sequence[Item]) -> Iterator[tuple[Output, Sequence[Item]]]:
        for start in range(0, len(items), 256):
            part = items[start : start + 256]
            yield self.network.eval()(self._batch(part)), part

    def _batch(self, items: Sequence[Item]) -> Batch:
        batch = item_batch(items, self.store)
        if not TASKS[self.network.task].needs_question:
            regions = _fits([item.subject for item in items]).argmax(1)
            batch = batch.one_region_each(regions)
        return batch.to(self.network.temperature.device)

    def _drop_words(self, words: Tensor) -> Tensor:
        dropped = torch.rand(words.shape, device=words.device) < self.lessons.word_dropout
        return words.masked_fill(dropped & (words != PAD), UNKNOWN)

    def _topic_loss(self, words: Tensor, queries: Tensor) -> Tensor:
        """Each query's direction should tell its own content words from the batch's others."""
        seen = words[self.get_buffer("is_content")[words]].unique()
        own = (words[..., None] == seen).any(1).float()  # (B, seen)
        # A word that few questions have says more about the topic.
        wanted = F.normalize(own / own.sum(0).sqrt(), p=1, dim=1)
        directions = F.normalize(self.spot_word(self.network.embed_word(seen).detach()), dim=1)
        logits = TOPIC_SHARPNESS * F.normalize(queries, dim=2) @ directions.T  # (B, L + 1, seen)
        return -(logits.float().log_softmax(2).mean(1) * wanted).sum(1).mean()

    def _attention_loss(self, items: Sequence[Item], batch: Batch, output: Output) -> Tensor:
        """The first layer should find what the question names; the last, the evidence."""
        subjects, evidence = [i.subject for i in items], [i.evidence for i in items]
        if output.attention.shape[1] == 1:
            wanted = {0: [found or named for found, named in zip(evidence, subjects, strict=True)]}
        else:
            wanted = {0: subjects, -1: evidence}
        loss = output.attention.new_zeros(())
        emphasis = loss.new_tensor([1 if item.target else ONLY_POINTING for item in items])
        for layer, focuses in wanted.items():
            weights = output.attention[:, layer].float()
            fit = _fits(focuses).to(weights) + self._fits_by_word(focuses, batch)
            spread = torch.tensor([focus.all_of_them for focus in focuses], device=fit.device)
            on_all = -(fit * (weights + 1e-4).log()).sum(1)
            on_any = -((fit * weights).sum(1) + 1e-4).log()
            loss = loss + (torch.where(spread, on_all, on_any) * fit.any(1) * emphasis).mean()
        return loss

    @torch.no_grad()
    def _fits_by_word(self, focuses: Sequence[Focus], batch: Batch) -> Tensor | float:
        """Where no box is known, the parts of the photo that SigLIP surely matches to a word."""
        network = self.network
        worded = [row for row, focus in enumerate(focuses) if focus.word]
        if not (worded and isinstance(network, QRU) and network.settings.word_match):
            return 0.0
        rows = self.vocabulary.encode([focuses[row].word for row in worded])
        text, photo = network.word_match.text, batch.photo[worded]
        sought = text(batch.words.new_tensor(rows)) @ text.axes  # (worded, C)
        found = (batch.features[photo] - network.feature_mean) @ sought[..., None]
        match = batch.features.new_full(batch.present[batch.photo].shape, -torch.inf)
        match[worded] = found[..., 0].float().masked_fill(~batch.present[photo], -torch.inf)
        match[:, 0] = -torch.inf
        best = match.amax(1, keepdim=True)
        return torch.where(best > SURE_MATCH, (2 * (match - best)).exp(), 0)


def _fits(focuses: Sequence[Focus]) -> Tensor:
    return torch.from_numpy(np.stack([NO_FIT if f.fit is None else f.fit for f in focuses]))
