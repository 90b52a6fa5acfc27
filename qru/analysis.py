"""Ways to question a result. Each effect is the change in the probability of its answer."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image

from qru.bank import Neighbour
from qru.errors import QRUError
from qru.photos import crop, pixel_box
from qru.pipeline import Model
from qru.results import Result, Scene
from qru.text import tokenize

GREY = (128, 128, 128)


@dataclass(frozen=True)
class Region:
    number: int
    box: tuple[float, ...]
    weights: tuple[float, ...]  # one for each layer
    crop: Image.Image


@dataclass(frozen=True)
class Effect:
    removed: str  # a region's number, or a word
    change: float
    answer: str  # the best answer without it


@dataclass(frozen=True)
class Projection:
    question: np.ndarray  # (2,)
    points: np.ndarray  # (neighbours, 2)
    neighbours: list[Neighbour]
    variance_shown: float


def ranked_regions(result: Result) -> list[Region]:
    """Heaviest first, by each region's largest weight in any layer."""
    scene = result.scene
    return [
        Region(
            scene.numbers[row],
            tuple(result.boxes[row].tolist()),
            tuple(result.attention[:, row].tolist()),
            crop(scene.photo.image, scene.unit_boxes[row]),
        )
        for row in np.argsort(-result.attention.max(0), kind="stable")
    ]


def removal_effects(model: Model, result: Result) -> list[Effect]:
    """Hide each region from the network in turn, in the order of `result.boxes`."""
    numbers = result.scene.numbers
    if len(numbers) < 2:
        return []
    others = ~np.eye(len(numbers), dtype=bool)
    logits = model.run(result.scene, [tokenize(result.question)] * len(numbers), others).logits
    return [_effect(model, result, str(n), row) for n, row in zip(numbers, logits, strict=True)]


def greyed_out(model: Model, scene: Scene, row: int) -> Scene:
    image = scene.photo.image.copy()
    image.paste(GREY, pixel_box(scene.unit_boxes[row], image.size))
    return model.with_pixels(scene, image)


def occlusion_effects(model: Model, result: Result) -> list[Effect]:
    """Grey out each region's pixels in turn and rerun the backbone, keeping all the boxes."""
    scene, words = result.scene, [tokenize(result.question)]
    return [
        _effect(
            model, result, str(number), model.run(greyed_out(model, scene, row), words).logits[0]
        )
        for row, number in enumerate(scene.numbers)
    ]


def word_effects(model: Model, result: Result) -> list[Effect]:
    """Drop each word of the question in turn."""
    words = tokenize(result.question)
    shorter = [words[:at] + words[at + 1 :] for at in range(len(words))]
    logits = model.run(result.scene, shorter).logits
    return [_effect(model, result, word, row) for word, row in zip(words, logits, strict=True)]


def question_only(model: Model, result: Result) -> list[tuple[str, float]]:
    """The answers from language alone: the model's prior or, without one, a grey photo."""
    scene = result.scene
    if not model.checkpoint.network.architecture.question_prior:
        scene = model.look(Image.new("RGB", (224, 224), GREY))
    output = model.run(scene, [tokenize(result.question)])
    return model.top_answers((output.logits if output.prior is None else output.prior)[0])


def projections(model: Model, result: Result, neighbours: int = 30) -> list[Projection]:
    """For q0 and each layer, the question and its neighbours on their two principal axes."""
    if model.bank is None:
        raise QRUError(f"The model {model.name} has no bank. Build one with `qru index`.")
    found = []
    for stage, column in enumerate(model.neighbours(result.queries, neighbours)):
        rows = model.bank.vectors[stage, [neighbour.row for neighbour in column]].float()
        vectors = F.normalize(torch.cat([torch.from_numpy(result.queries[[stage]]), rows]), dim=1)
        axes, spread, _ = torch.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
        points = F.pad(axes * spread, (0, 1))[:, :2].numpy()
        shown = float(spread[:2].square().sum() / spread.square().sum().clamp(min=1e-12))
        found.append(Projection(points[0], points[1:], column, shown))
    return found


def _effect(model: Model, result: Result, removed: str, logits: torch.Tensor) -> Effect:
    answers = model.checkpoint.answers
    chance = float(logits.softmax(0)[answers.index(result.answer)])
    return Effect(removed, chance - result.answers[0][1], answers[int(logits.argmax())])
