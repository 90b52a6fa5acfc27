"""What held-out questions decide: the weights of the logits' terms, and their temperature."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from scipy.optimize import minimize, minimize_scalar
from torch import Tensor, nn

from qru.networks.heads import SoftmaxHead
from qru.networks.qru import QRU
from qru.training.corpus import Item
from qru.training.objective import Objective

FEWEST_TO_BALANCE = 1000


class Checked(NamedTuple):
    """A network's work on questions that it was not trained on. A decoder has no logits."""

    hits: Tensor
    logits: Tensor
    shares: Tensor


@torch.no_grad()
def check(objective: Objective, items: Sequence[Item]) -> Checked:
    head, parts = objective.head, []
    for output, part in objective.outputs(items):
        targets, logits = [item.target for item in part], output.logits.float().cpu()
        shares = head.shares(targets) if isinstance(head, SoftmaxHead) else logits
        parts.append(Checked(head.hits(output, targets), logits, shares))
    return joined(parts)


def joined(parts: Sequence[Checked]) -> Checked:
    return Checked(*map(torch.cat, zip(*parts, strict=True)))


def surprise(logits: Tensor, shares: Tensor, temperature: float) -> float:
    """As in Platt scaling, a few right answers in a row do not justify certainty."""
    if not logits.numel():
        return 0.0
    runner_up = F.one_hot(logits.topk(min(2, logits.shape[1])).indices[:, -1], logits.shape[1])
    doubt = 1 / (len(logits) + 2)
    return float(F.cross_entropy(logits / temperature, (1 - doubt) * shares + doubt * runner_up))


def best_temperature(logits: Tensor, shares: Tensor) -> float:
    if not logits.numel():
        return 1.0
    found = minimize_scalar(
        lambda power: surprise(logits, shares, 2**power), bounds=(-2, 5), method="bounded"
    )
    return float(2**found.x)


@torch.no_grad()
def balance_terms(objective: Objective, items: Sequence[Item]) -> None:
    """Training overrates the learned terms of the logits beside the fixed `answer_match`."""
    network = objective.network
    if not isinstance(network, QRU) or len(items) < FEWEST_TO_BALANCE:
        return
    groups = [[network.answer, network.match.expect]]
    groups += [[network.prior]] if network.settings.question_prior else []

    def scale(layers: list[nn.Linear], factor: float) -> None:
        for weight in nn.ModuleList(layers).parameters():
            weight.mul_(factor)

    _, whole, shares = check(objective, items)
    terms = []
    for layers in groups:  # doubling a term shows what it adds
        scale(layers, 2)
        terms.append(check(objective, items).logits - whole)
        scale(layers, 0.5)
    for layers, factor in zip(groups, best_factors(whole - sum(terms), terms, shares), strict=True):
        scale(layers, factor)


def best_factors(fixed: Tensor, terms: Sequence[Tensor], shares: Tensor) -> list[float]:
    """For each term, its best weight beside `fixed`, whatever the temperature."""
    parts = torch.stack([fixed, *terms], -1)
    found = minimize(
        lambda weights: surprise(parts @ torch.tensor(weights).float(), shares, 1),
        [1.0] * parts.shape[-1],
        bounds=[(0.1, 3)] * parts.shape[-1],
        options={"eps": 1e-2},
    )
    return (found.x[1:] / found.x[0]).tolist()
