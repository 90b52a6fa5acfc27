"""The one path from a photo and a question to a result."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from cachetools import LRUCache, cached
from PIL import Image

from qru.data.tasks import TASKS
from qru.inputs.photos import Photo, PhotoSource, photo_key, read_photo
from qru.networks.base import Batch, Output, pad_words
from qru.results import TOP_ANSWERS, Neighbour, Result, Scene
from qru.support.errors import QRUError
from qru.support.limits import MAX_NEIGHBOURS
from qru.trained.answers import Answers
from qru.trained.bank import Bank
from qru.trained.checkpoint import DEFAULT_MODEL, Checkpoint, load_checkpoint
from qru.trained.question_types import question_type
from qru.vision.boxes import MAX_REGIONS, WHOLE_PHOTO
from qru.vision.front_end import FrontEnd, load_backbone

CACHED_PHOTOS = 32


class Model:
    """Safe to share between threads."""

    def __init__(
        self, checkpoint: Checkpoint, bank: Bank | None, front_end: FrontEnd | None = None
    ) -> None:
        self.checkpoint, self.bank, self.name = checkpoint, bank, checkpoint.name
        self.front_end = front_end or FrontEnd(checkpoint.features)
        self.attends, self.task = checkpoint.network.attends, TASKS[checkpoint.network.task]
        self._backbone_lock = threading.Lock()
        # A second request for a photo waits for the first.
        once = cached(LRUCache(CACHED_PHOTOS), _scene_key, condition=threading.Condition())
        self._recent_scene = once(partial(_new_scene, self.front_end, self._backbone_lock))

    @property
    def layers(self) -> int:
        """The number of reasoning layers, which a companion model lacks."""
        return len(getattr(self.checkpoint.network, "layers", ()))

    def ask(self, image: PhotoSource | Scene, question: str, neighbours: int = 5) -> Result:
        checkpoint, vocabulary = self.checkpoint, self.checkpoint.vocabulary
        if not self.task.needs_question:
            raise QRUError(f"The model {self.name} answers no questions. Use it with describe.")
        words = vocabulary.checked_words(question)
        scene = self.look(image) if self.attends else self.whole_photo(self.look(image))
        output = self.run(scene, [words])
        queries, finder = output.queries[0].numpy(), checkpoint.finder
        return Result(
            model=self.name,
            question=" ".join(question.split()),
            answers=Answers(checkpoint, output, [question]).best(TOP_ANSWERS)[0],
            not_seen=finder.not_seen(words, torch.from_numpy(scene.features)) if finder else [],
            question_type=question_type(question),
            unknown_words=list(dict.fromkeys(vocabulary.unknown(words))),
            words=words,
            word_weights=output.reading[0].numpy(),
            word_matches=output.matches[0].numpy(),
            attention=output.attention[0].numpy(),
            neighbours=self.neighbours(queries, neighbours),
            queries=queries,
            gates=list(zip(words, output.gates[0].numpy(), strict=False)),
            scene=scene,
        )

    def look(self, image: PhotoSource | Scene, proposals: str | None = None) -> Scene:
        """Do the work that depends on the photo alone. Recent photos are cached by content."""
        method = proposals or self.checkpoint.features.proposals
        if isinstance(image, Scene):
            if image.space != self.checkpoint.features.space:
                raise QRUError(f"This scene's features are not those of the model {self.name}.")
            if not proposals:
                return image
            return _scene(self.front_end, image.photo, image.encoding, proposals)
        return self._recent_scene(image, method)

    def adopt(self, scene: Scene) -> Scene:
        """Another model's scene, with this model's own regions unless someone chose them."""
        if scene.space != self.checkpoint.features.space:
            return replace(self.look(scene.photo.image), photo=scene.photo)
        if scene.edited or scene.proposals in self.front_end.proposal_methods or not self.attends:
            return scene
        return self.look(scene, self.checkpoint.features.proposals)

    def whole_photo(self, scene: Scene) -> Scene:
        """The scene with region 0 alone, even if that was removed."""
        if scene.numbers[0] == 0:
            return replace(scene.without(scene.numbers[1:]), proposed=1)
        features = self.front_end.describe(scene.encoding, WHOLE_PHOTO)
        return replace(scene, numbers=(0,), unit_boxes=WHOLE_PHOTO, features=features, proposed=1)

    def add_region(self, scene: Scene, box: Sequence[float]) -> Scene:
        """`box` is x0, y0, x1, y1 in pixels of the upright photo."""
        unit = (np.array([box]) / np.tile(scene.photo.size, 2)).clip(0, 1).astype(np.float32)
        if not (unit[0, 2:] - unit[0, :2] > 1e-3).all():
            raise QRUError("A region needs a width and a height inside the photo.")
        if len(scene.numbers) >= 2 * MAX_REGIONS:
            raise QRUError(f"A photo can have at most {2 * MAX_REGIONS} regions.")
        if np.isclose(scene.unit_boxes, unit, atol=1e-3).all(1).any():
            raise QRUError("That box is a region already.")
        return replace(
            scene,
            numbers=(*scene.numbers, max(MAX_REGIONS, max(scene.numbers) + 1)),
            unit_boxes=np.concatenate([scene.unit_boxes, unit]),
            features=np.concatenate(
                [scene.features, self.front_end.describe(scene.encoding, unit)]
            ),
        )

    def with_pixels(self, scene: Scene, image: Image.Image) -> Scene:
        """The same boxes over other pixels. This runs the backbone."""
        with self._backbone_lock:
            encoding = self.front_end.backbone.encode(image)
            features = self.front_end.describe(encoding, scene.unit_boxes)
        photo = replace(scene.photo, image=image)
        space = self.checkpoint.features.space
        return replace(scene, photo=photo, features=features, encoding=encoding, space=space)

    def neighbours(self, queries: np.ndarray, count: int) -> list[list[Neighbour]]:
        if not 0 <= count <= MAX_NEIGHBOURS:
            raise QRUError(f"The number of neighbours must be between 0 and {MAX_NEIGHBOURS}.")
        return [
            self.bank.search(layer, query, count) if self.bank and count else []
            for layer, query in enumerate(torch.from_numpy(queries))
        ]

    def run(
        self, scene: Scene, questions: Sequence[Sequence[str]], present: np.ndarray | None = None
    ) -> Output:
        """The network on tokenised questions. `present` (questions, R) hides regions from each."""
        masks = torch.ones(1, len(scene.numbers)) if present is None else torch.from_numpy(present)
        batch = Batch(
            pad_words([self.checkpoint.vocabulary.encode(words) for words in questions]),
            torch.from_numpy(scene.features).float().expand(len(masks), -1, -1),
            torch.from_numpy(scene.unit_boxes).expand(len(masks), -1, -1),
            masks.bool(),
            torch.arange(len(questions)) % len(masks),
        )
        with torch.no_grad():
            return self.checkpoint.network(batch)


def _new_scene(front_end: FrontEnd, lock: threading.Lock, image: PhotoSource, method: str) -> Scene:
    photo = read_photo(image)
    with lock:  # one pass takes all the cores
        return _scene(front_end, photo, front_end.backbone.encode(photo.image), method)


def _scene(front_end: FrontEnd, photo: Photo, encoding: object, method: str) -> Scene:
    boxes = front_end.propose(photo.image, encoding, method)
    features, numbers = front_end.describe(encoding, boxes), tuple(range(len(boxes)))
    return Scene(
        photo, numbers, boxes, features, encoding, front_end.spec.space, method, len(boxes)
    )


def _scene_key(image: PhotoSource, method: str) -> tuple[str, str]:
    return photo_key(image), method


def load(
    source: str | os.PathLike[str] = DEFAULT_MODEL,
    bank: str | os.PathLike[str] | None = None,
    beside: Model | None = None,
    device: str | None = None,
) -> Model:
    """Open a shipped model by name, a folder or a Hub id.

    `bank` is a file from `qru index`, in place of the model's own. A model loaded `beside` another
    shares its backbone if they have the same. `device` is where the backbone runs, such as "cpu".
    """
    checkpoint = load_checkpoint(source)
    spec, bank_file = checkpoint.features, Path(bank) if bank else checkpoint.bank_file
    if beside and beside.checkpoint.features.space == spec.space and not device:
        backbone = beside.front_end.backbone
    else:
        backbone = load_backbone(spec, device)
    opened = Bank(bank_file, checkpoint) if bank_file else None
    return Model(checkpoint, opened, FrontEnd(spec, backbone))
