"""Whether the answer really comes from the region that the last layer's mask shows."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from qru.analysis import with_grey_box
from qru.data.batches import batches_in_order
from qru.data.store import FeatureStore
from qru.evaluation.predictions import Prediction
from qru.evaluation.scores import Score, mean_score
from qru.inputs.text import tokenize
from qru.pipeline import Model
from qru.trained.answers import Answers
from qru.trained.checkpoint import Checkpoint
from qru.vision.boxes import area, intersection

GREYED_QUESTIONS = 300  # each costs three passes of the backbone


@torch.no_grad()
def _with_one_region(
    checkpoint: Checkpoint,
    predictions: Sequence[Prediction],
    regions: list[int],
    store: FeatureStore,
) -> Score:
    examples, pending = [p.example for p in predictions], zip(predictions, regions, strict=True)
    hits = []
    for batch in batches_in_order(examples, checkpoint.vocabulary, store, "Keeping one region"):
        part, kept = zip(*islice(pending, len(batch.words)), strict=True)
        output = checkpoint.network(batch.one_region_each(torch.tensor(kept)))
        best = Answers(checkpoint, output, [p.example.question for p in part]).best(1)
        hits += [replace(p, answer=r[0][0]).right for p, r in zip(part, best, strict=True)]
    return mean_score(hits)


def one_region(
    checkpoint: Checkpoint, predictions: Sequence[Prediction], store: FeatureStore
) -> dict[str, Any]:
    """Accuracy when the network is given the last layer's top region alone, or a random one."""
    rng, report = random.Random(0), {}
    colors = [p for p in predictions if "color" in tokenize(p.example.question)]
    for name, chosen in ("all questions", predictions), ("color questions", colors):
        top = [int(p.attention[-1].argmax()) for p in chosen]
        drawn = [
            rng.randrange(len(store.boxes(p.example.photo))) for p in chosen if p.example.photo
        ]
        report[name] = {
            "all regions": mean_score(p.right for p in chosen),
            "only the top region": _with_one_region(checkpoint, chosen, top, store),
            "only a random region": _with_one_region(checkpoint, chosen, drawn, store),
        }
    return report


def like_box_elsewhere(box: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """One of the same size that does not touch `box`, if the photo has room for it."""
    size = box[2:] - box[:2]
    corners = rng.random((100, 2)) * (1 - size)
    offers = np.hstack([corners, corners + size])
    return next(iter(offers[intersection(offers, box[None])[:, 0] == 0]), None)


def greying(model: Model, predictions: Sequence[Prediction]) -> dict[str, Score]:
    """How often the answer changes when pixels are greyed out and the photo is seen afresh."""
    rng = np.random.default_rng(0)
    changes: dict[str, list[bool]] = {"the top region": [], "a like box elsewhere": []}
    for row in tqdm(rng.permutation(len(predictions)), "Greying out", leave=False, delay=2):
        example = predictions[row].example
        if len(changes["the top region"]) == GREYED_QUESTIONS:
            break
        result = model.ask(example.photo or "", example.question, neighbours=0)
        top = result.scene.unit_boxes[result.attention[-1].argmax()]
        if area(top) == 1 or (elsewhere := like_box_elsewhere(top, rng)) is None:
            continue
        for changed, box in zip(changes.values(), (top, elsewhere), strict=True):
            image = with_grey_box(result.scene.photo.image, box)
            changed.append(model.ask(image, example.question, neighbours=0).answer != result.answer)
    return {name: mean_score(changed) for name, changed in changes.items()}
