"""The QRU network. Equation numbers are those of Li and Jia (2016).

B questions, T words, P photos, R regions, C region features, D latent size, L layers, A answers.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qru.models.base import Architecture, BaseNetwork, Batch, Output, box_coordinates, packed
from qru.models.decoder import Decoder

ANSWER_LENGTH = 10


class ReasoningLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        latent, attention = architecture.latent_size, architecture.attention_size
        self.pooling, self.residual = architecture.pooling, architecture.residual
        self.interact = nn.Linear(latent, latent)  # W_l, b_l
        self.attend_region = nn.Linear(latent, attention, bias=False)  # W_A
        self.attend_question = nn.Linear(latent, attention)  # W_B, b_B
        self.score = nn.Linear(attention, 1)  # W_P, b_P

    def forward(self, query: Tensor, regions: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        updates = F.relu(self.interact(query[:, None] * regions))  # (4) (B, R, D)
        if self.pooling == "max":
            pooled, winners = updates.masked_fill(~present[..., None], -1).max(1)
            # A region's weight is its share of the pooled vector; all zeros give equal shares.
            won = torch.zeros_like(updates[..., 0]).scatter_add(1, winners, pooled.detach())
            weights = F.normalize(won + 1e-9 * present, p=1, dim=1)
        else:
            scores = torch.zeros_like(updates[..., 0])
            if self.pooling == "weighted":
                hidden = self.attend_region(updates) + self.attend_question(query)[:, None]
                scores = self.score(hidden.tanh())[..., 0]  # (5)
            weights = scores.masked_fill(~present, -torch.inf).softmax(1)  # (B, R)
            pooled = (weights[:, None] @ updates)[:, 0]  # (6) (B, D)
        return (query + pooled if self.residual else pooled), weights


class AnswerMatch(nn.Module):
    """Scores answers by how well their names' text vectors fit the attended regions."""

    answer_vectors: Tensor

    def __init__(self, architecture: Architecture, features: int, answers: int) -> None:
        super().__init__()
        self.layer_gain = nn.Linear(architecture.latent_size, architecture.layers)
        self.feature_gate = nn.Linear(architecture.latent_size, features)
        self.expect = nn.Linear(architecture.latent_size, features)
        # Fixed: training would wear away what they know of answers that it seldom sees.
        self.register_buffer("answer_vectors", torch.zeros(answers, features))

    def forward(self, queries: Tensor, attended: Tensor) -> Tensor:  # (B, L + 1, D), (B, L, C)
        seen = (F.softplus(self.layer_gain(queries[:, 0]))[:, None] @ attended)[:, 0]
        seen = seen * self.feature_gate(queries[:, 0]).sigmoid()
        # The factors suit features of length 1 and answer vectors of length ANSWER_LENGTH.
        return (8 * seen + 0.03 * self.expect(queries[:, -1])) @ self.answer_vectors.T


class Network(BaseNetwork):
    attends = True

    def __init__(self, a: Architecture, words: int, features: int, answers: int) -> None:
        super().__init__(a, words, features, answers)  # with embed_word, W_e
        self.embed_region = nn.Linear(features + 8 * a.coordinates, a.latent_size)  # W_vf
        self.gru = nn.GRU(a.word_size, a.recurrent_size, batch_first=True)
        self.embed_question = nn.Linear(a.recurrent_size, a.latent_size)  # W_qh
        layers = [ReasoningLayer(a) for _ in range(a.layers)]
        self.layers = nn.ModuleList(layers)
        if a.answer_head == "decoder":
            size = a.latent_size
            self.decoder = Decoder(a.cell, size, a.word_size, size, answers, a.dropout)
        else:
            self.answer = nn.Linear(a.latent_size, answers)  # W_ans
        if a.question_prior:
            self.prior = nn.Linear(a.latent_size, answers)
        if a.answer_match:
            self.match = AnswerMatch(a, features, answers)
        # Each layer multiplies two activations, so torch's small default weights would fade out.
        for linear in self.embed_region, self.embed_question, *(x.interact for x in layers):
            nn.init.kaiming_normal_(linear.weight, nonlinearity="linear")

    def encode_question(self, words: Tensor) -> Tensor:  # (B, T) -> (B, D)
        _, final = self.gru(packed(self.embed_word(words), words))
        return F.relu(self.embed_question(self.dropout(final[0])))  # (2)

    def usable(self, boxes: Tensor, present: Tensor) -> Tensor:
        if self.architecture.global_region:
            return present
        parts = present & ((boxes[..., 2:] - boxes[..., :2]).prod(-1) < 1)
        return torch.where(parts.any(1, keepdim=True), parts, present)

    def forward(self, batch: Batch) -> Output:
        a = self.architecture
        centred = self.centred(batch.features)
        inputs = centred * self.feature_scale
        if a.coordinates:
            inputs = torch.cat([inputs, box_coordinates(batch.boxes)], -1)
        regions = self.dropout(F.relu(self.embed_region(inputs)))  # (1) (P, R, D)
        regions = regions.index_select(0, batch.photo)  # (B, R, D); quicker than indexing
        present = self.usable(batch.boxes, batch.present)[batch.photo]

        queries, attention = [self.encode_question(batch.words)], []
        for layer in self.layers:
            query, weights = layer(queries[-1], regions, present)
            queries.append(query)
            attention.append(weights)
        parts = {"queries": torch.stack(queries, 1), "attention": torch.stack(attention, 1)}
        if self.decoder:
            return self.output(batch, **parts)

        logits = self.answer(self.dropout(queries[-1]))  # (7), before the softmax
        if a.question_prior:
            parts["prior"] = self.prior(queries[0])
            logits = logits + parts["prior"]
        if a.answer_match:
            attended = parts["attention"] @ centred.to(regions).index_select(0, batch.photo)
            logits = logits + self.match(parts["queries"], attended)
        return self.output(batch, logits=logits, **parts)
