"""The QRU network. Equation numbers are those of Li and Jia (2016).

B questions, T words, P photos, R regions, C region features, D latent size, L layers, A answers.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_packed_sequence

from qru.inputs.text import PAD
from qru.networks.answer_terms import AnswerMatch, CopyWords
from qru.networks.base import BaseNetwork, Batch, Output, Settings, packed
from qru.networks.decoder import CELLS, Decoder
from qru.networks.geometry import RELATIONS, box_coordinates, box_relations, effective_count
from qru.networks.word_match import READINGS, Reader, WordMatch
from qru.support.errors import QRUError
from qru.support.settings import at_least, one_of

POOLINGS = ("weighted", "mean", "max")
COUNTS = 10


@dataclass(frozen=True)
class QRUSettings(Settings):
    """The defaults are the paper's network for COCO-QA."""

    latent_size: int = at_least(1, 1024)
    attention_size: int = at_least(1, 512)
    layers: int = at_least(1, 2)
    answer_head: str = one_of(("softmax", "decoder"))
    cell: str = one_of(list(CELLS))  # the decoder's
    # Table 1's ablations.
    pooling: str = one_of(POOLINGS)
    global_region: bool = True
    coordinates: bool = True
    # Departures from the paper, inside the layers.
    residual: bool = False
    word_match: bool = False
    direct_coordinates: bool = False
    follow_attention: bool = False
    count_regions: bool = False
    hidden_size: int = at_least(0, 0)  # of a hidden layer in each of equations 1, 2, 4 and 7
    # Departures that act on the softmax.
    question_prior: bool = False
    answer_match: bool = False
    copy_words: bool = False
    choose_options: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("question_prior", "answer_match", "copy_words"):
            if getattr(self, name) and self.answer_head != "softmax":
                raise QRUError(f"{name} needs a softmax head.")


class Refinement(nn.Module):
    """Adds the output of one hidden layer to its input. It starts by adding nothing."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.widen, self.narrow = nn.Linear(size, hidden), nn.Linear(hidden, size, bias=False)
        nn.init.zeros_(self.narrow.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.narrow(F.gelu(self.widen(F.layer_norm(x, x.shape[-1:]))))


def refinement(s: QRUSettings) -> nn.Module:
    return Refinement(s.latent_size, s.hidden_size) if s.hidden_size else nn.Identity()


class ReasoningLayer(nn.Module):
    """Cues are a few numbers for each region, which equation 1 would drown among the features."""

    def __init__(self, s: QRUSettings, first: bool) -> None:
        super().__init__()
        latent, attention, self.settings = s.latent_size, s.attention_size, s
        self.interact = nn.Linear(latent, latent)  # W_l, b_l
        self.attend_region = nn.Linear(latent, attention, bias=False)  # W_A
        self.attend_question = nn.Linear(latent, attention)  # W_B, b_B
        self.score = nn.Linear(attention, 1)  # W_P, b_P
        self.refine = refinement(s)
        cues = 2 * READINGS * s.word_match + 8 * (s.direct_coordinates and s.coordinates)
        cues += RELATIONS * (s.follow_attention and not first)
        if cues:
            self.widen_cues = nn.Linear(cues, latent, bias=False)
            self.gate_cues = nn.Linear(latent, latent + cues)
        if s.word_match:
            self.read = Reader(latent, s.recurrent_size, attention)
        if s.count_regions:
            self.widen_count = nn.Linear(COUNTS, latent)
            self.gate_count = nn.Linear(latent, latent)

    def forward(
        self,
        query: Tensor,
        regions: Tensor,
        present: Tensor,
        cues: list[Tensor],
        relations: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        s = self.settings
        sums = self.interact(query[:, None] * regions)  # (B, R, D)
        scores = torch.zeros_like(sums[..., 0])
        if cues:
            joined = torch.cat(cues, -1).to(sums)
            gate, pull = self.gate_cues(query).tensor_split([s.latent_size], 1)
            sums = sums + self.widen_cues(joined) * gate[:, None]
        updates = F.relu(self.refine(sums))  # (4)
        if s.pooling == "max":
            pooled, winners = updates.masked_fill(~present[..., None], -1).max(1)
            # A region's weight is its share of the pooled vector; all zeros give equal shares.
            won = scores.scatter_add(1, winners, pooled.detach())
            weights = F.normalize(won + 1e-9 * present, p=1, dim=1)
        else:
            if s.pooling == "weighted":
                hidden = self.attend_region(updates) + self.attend_question(query)[:, None]
                scores = self.score(hidden.tanh())[..., 0].float()  # (5)
                if cues:
                    scores = scores + (joined * pull[:, None]).sum(-1)
            weights = scores.masked_fill(~present, -torch.inf).softmax(1)  # (B, R)
            pooled = (weights[:, None] @ updates)[:, 0]  # (6) (B, D)
        if s.count_regions and relations is not None:
            count = self._count(weights, relations[..., 0])
            pooled = pooled + F.relu(count * self.gate_count(query))
        return (query + pooled if s.residual else pooled), weights

    def _count(self, weights: Tensor, overlap: Tensor) -> Tensor:
        steps = torch.arange(1, COUNTS + 1, device=weights.device)
        return self.widen_count((effective_count(weights, overlap)[:, None] - steps).tanh())


class QRU(BaseNetwork):
    settings_class = QRUSettings
    attends = True

    settings: QRUSettings

    def __init__(self, s: QRUSettings, words: int, features: int, answers: int) -> None:
        super().__init__(s, words, features, answers)  # with embed_word, W_e
        self.embed_region = nn.Linear(features + 8 * s.coordinates, s.latent_size)  # W_vf
        self.gru = nn.GRU(s.word_size, s.recurrent_size, batch_first=True)
        self.embed_question = nn.Linear(s.recurrent_size, s.latent_size)  # W_qh
        self.refine_region, self.refine_question = refinement(s), refinement(s)
        layers = [ReasoningLayer(s, first=not number) for number in range(s.layers)]
        self.layers = nn.ModuleList(layers)
        if s.answer_head == "decoder":
            size = s.latent_size
            self.decoder = Decoder(s.cell, size, s.word_size, size, answers, s.dropout)
        else:
            self.answer = nn.Linear(s.latent_size, answers)  # W_ans
            self.refine_answer = refinement(s)
        if s.word_match:
            self.word_match = WordMatch(words, features, s.latent_size)
        if s.question_prior:
            self.prior = nn.Linear(s.latent_size, answers)
        if s.answer_match:
            self.match = AnswerMatch(s.latent_size, s.layers, features, answers)
        if s.copy_words:
            self.copy = CopyWords(s.latent_size, s.recurrent_size, s.layers, words)
        # Each layer multiplies two activations, so torch's small default weights would fade out.
        for linear in self.embed_region, self.embed_question, *(x.interact for x in layers):
            nn.init.kaiming_normal_(linear.weight, nonlinearity="linear")

    @classmethod
    def writes_words(cls, settings: Settings) -> bool:
        return isinstance(settings, QRUSettings) and settings.answer_head == "decoder"

    def encode_question(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """q0 (B, D), and the GRU's state at each word (B, T, recurrent_size)."""
        states, final = self.gru(packed(self.embed_word(words), words))
        query = F.relu(self.refine_question(self.embed_question(self.dropout(final[0]))))  # (2)
        states = states.to(query.dtype)
        return query, pad_packed_sequence(states, True, total_length=words.shape[1])[0]

    def question_alone(self, words: Tensor) -> Tensor | None:
        return self.prior(self.encode_question(words)[0]) if self.settings.question_prior else None

    def usable(self, boxes: Tensor, present: Tensor) -> Tensor:
        if self.settings.global_region:
            return present
        parts = present & ((boxes[..., 2:] - boxes[..., :2]).prod(-1) < 1)
        return torch.where(parts.any(1, keepdim=True), parts, present)

    def forward(self, batch: Batch) -> Output:
        s, photo = self.settings, batch.photo
        centred, coordinates = self.centred(batch.features), box_coordinates(batch.boxes)
        inputs = centred * self.feature_scale
        if s.coordinates:
            inputs = torch.cat([inputs, coordinates], -1)
        regions = F.relu(self.refine_region(self.embed_region(inputs)))  # (1) (P, R, D)
        regions = self.dropout(regions)
        query, states = self.encode_question(batch.words)
        parts = {}
        if s.word_match:
            whole = batch.features - self.feature_mean  # dropout would blur a fixed match
            parts["matches"], change = self.word_match(batch, whole, regions)

        regions = regions.index_select(0, photo)  # (B, R, D); quicker than indexing
        present = self.usable(batch.boxes, batch.present)[photo]
        related = s.follow_attention or s.count_regions
        relations = box_relations(batch.boxes)[photo] if related else None  # (B, R, R, RELATIONS)
        queries, reading = [query], []
        attention: list[Tensor] = []
        for layer in self.layers:
            cues = []
            if s.word_match:
                readings = layer.get_submodule("read")(query, states, batch.words != PAD)
                fit = (readings @ parts["matches"]).mT  # (B, R, READINGS)
                cues += [fit, (fit - 2).tanh()]
                reading.append(readings.mean(1))
            if s.direct_coordinates and s.coordinates:
                cues.append(3 * coordinates[photo])
            if s.follow_attention and attention:
                cues.append(3 * torch.einsum("bi,bijk->bjk", attention[-1], relations))
            query, weights = layer(query, regions, present, cues, relations)
            queries.append(query)
            attention.append(weights)
        parts |= {"queries": torch.stack(queries, 1), "attention": torch.stack(attention, 1)}
        if reading:
            parts["reading"] = torch.stack(reading, 1)
        if s.answer_head == "decoder":
            return self.output(batch, **parts)

        logits = self.answer(self.dropout(self.refine_answer(query)))  # (7), before the softmax
        if s.question_prior:
            parts["prior"] = self.prior(queries[0])
            logits = logits + parts["prior"]
        if s.answer_match:
            attended = _attended(parts["attention"], centred, photo)
            if s.word_match:  # so that what the answers teach about a word sharpens its match too
                attended_change = _attended(parts["attention"], change, photo)
                attended = attended + self.word_match.text.features(attended_change)
            logits = logits + self.match(parts["queries"], attended)
        if s.copy_words:
            seen = parts["attention"] @ parts["matches"].mT if s.word_match else None
            logits = self.copy(logits, batch.words, queries[0], states, seen)
        return self.output(batch, logits=logits, **parts)


def _attended(attention: Tensor, values: Tensor, photo: Tensor) -> Tensor:
    """(B, L, R), (P, R, C) -> (B, L, C), without a copy of its photo's values for each question."""
    count = attention.shape[2]
    rows = (count * photo[:, None, None] + torch.arange(count).to(photo)).expand_as(attention)
    sums = F.embedding_bag(
        rows.flatten(0, 1), values.flatten(0, 1).float(), mode="sum",
        per_sample_weights=attention.flatten(0, 1).float(),
    )  # fmt: skip
    return sums.unflatten(0, attention.shape[:2])
