"""Ways to question a result. Each effect is the change in the probability of its answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image

from qru.inputs.photos import pixel_box
from qru.networks.base import Output
from qru.networks.heads import Ranked
from qru.pipeline import Model
from qru.results import TOP_ANSWERS, Neighbour, Result, Scene
from qru.support.errors import QRUError
from qru.trained.answers import Answers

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
    result.require_attention()
    scene = result.scene
    return [
        Region(
            scene.numbers[row],
            tuple(result.boxes[row].tolist()),
            tuple(result.attention[:, row].tolist()),
            scene.crop(scene.numbers[row]),
        )
        for row in np.argsort(-result.attention.max(0), kind="stable")
    ]


def removal_effects(model: Model, result: Result) -> list[Effect]:
    """Hide each region from the network in turn, in the order of `result.boxes`."""
    numbers = result.scene.numbers
    if len(numbers) < 2:
        return []
    others = ~np.eye(len(numbers), dtype=bool)
    output = model.run(result.scene, [result.words] * len(numbers), others)
    return _effects(model, result, numbers, output)


def with_grey_box(photo: Image.Image, unit_box: np.ndarray) -> Image.Image:
    image = photo.copy()
    image.paste(GREY, pixel_box(unit_box, image.size))
    return image


def greyed_out(model: Model, scene: Scene, row: int) -> Scene:
    return model.with_pixels(scene, with_grey_box(scene.photo.image, scene.unit_boxes[row]))


def occlusion_effects(model: Model, result: Result) -> list[Effect]:
    """Grey out each region's pixels in turn and rerun the backbone, keeping all the boxes."""
    scene, words = result.scene, [result.words]
    return [
        _effects(model, result, [number], model.run(greyed_out(model, scene, row), words))[0]
        for row, number in enumerate(scene.numbers)
    ]


def word_effects(model: Model, result: Result) -> list[Effect]:
    """Drop each word of the question in turn."""
    words = result.words
    shorter = [words[:at] + words[at + 1 :] for at in range(len(words))]
    output = model.run(result.scene, shorter)
    return _effects(model, result, words, output, [" ".join(kept) for kept in shorter])


def question_only(model: Model, result: Result) -> Ranked:
    """The answers from language alone: the model's prior or, without one, a grey photo."""
    output = model.run(result.scene, [result.words])
    if output.prior.numel():
        output = output._replace(logits=output.prior, matches=0 * output.matches)
    else:
        output = model.run(model.look(Image.new("RGB", (224, 224), GREY)), [result.words])
    return Answers(model.checkpoint, output, [result.question]).best(TOP_ANSWERS)[0]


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


def _effects(
    model: Model,
    result: Result,
    removed: Sequence[object],
    output: Output,
    questions: Sequence[str] = (),
) -> list[Effect]:
    count = len(removed)
    answers = Answers(model.checkpoint, output, questions or [result.question] * count)
    chances, best = answers.chances(range(count), [result.answer] * count), answers.best(1)
    return [
        Effect(str(name), chance - result.answers[0][1], ranked[0][0])
        for name, chance, ranked in zip(removed, chances.tolist(), best, strict=True)
    ]
