"""Has a teacher label questions about training photos, in a file that grows photo by photo."""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.metrics import pairwise_distances_argmin
from tqdm import tqdm

from qru.data.coco import CLASSES, Objects, objects_in
from qru.data.datasets import Example, answer_kind, write_json_lines
from qru.data.store import FeatureStore
from qru.inputs.photos import read_photo
from qru.inputs.text import question_key
from qru.support.errors import QRUError
from qru.training.blip import Teacher
from qru.vision.boxes import area

SIMILAR_PHOTOS = 24
LONGEST_QUESTION = 11  # in words; the teacher's time goes by the token


class Lender:
    """Finds people's questions that were asked about similar photos."""

    def __init__(
        self, examples: Sequence[Example], store: FeatureStore, objects: dict[int, Objects]
    ) -> None:
        self._store = store
        self._asked: dict[Path, list[str]] = defaultdict(list)
        for example in examples:
            question = question_key(example.question)
            if question.count(" ") < LONGEST_QUESTION:
                self._asked[example.photo or Path(example.image)].append(f"{question}?")
        self._photos = [photo for photo in self._asked if photo in store]
        missing = [photo for photo in self._asked if photo not in store]
        for photo, other in stand_ins(missing, self._photos, objects).items():
            self._asked[other] += self._asked[photo]
        vectors = torch.stack([self._vector(photo) for photo in self._photos])
        self._vectors = F.normalize(vectors - vectors.mean(0))
        self._mean = vectors.mean(0)

    def borrow(self, photo: Path, count: int, rng: random.Random) -> list[str]:
        offered: set[str] = set()
        for rank, row in enumerate(self._nearest(photo, max(SIMILAR_PHOTOS, count))):
            if rank < SIMILAR_PHOTOS or len(offered) < 2 * count:
                offered.update(self._asked[self._photos[row]])
        fresh = sorted(offered - set(self._asked.get(photo, ())))
        return rng.sample(fresh, min(count, len(fresh)))

    def _nearest(self, photo: Path, count: int) -> list[int]:
        likeness = self._vectors @ (self._vector(photo) - self._mean)
        return likeness.topk(min(count, len(likeness))).indices.tolist()

    def _vector(self, photo: Path) -> torch.Tensor:
        return torch.from_numpy(self._store.features(photo)[0].astype(np.float32))


def stand_ins(
    missing: Sequence[Path], present: Sequence[Path], objects: dict[int, Objects]
) -> dict[Path, Path]:
    """For each missing photo that has boxes, the present one whose objects are most like its."""

    def contents(photo: Path) -> np.ndarray:
        sizes = np.zeros(len(CLASSES), np.float32)
        if known := objects_in(photo, objects):
            np.add.at(sizes, [CLASSES.index(kind) for kind in known.kinds], area(known.boxes))
        return sizes**0.25

    if not (boxed := [photo for photo in missing if objects_in(photo, objects)]):
        return {}
    rows = pairwise_distances_argmin(list(map(contents, boxed)), list(map(contents, present)))
    return {photo: present[row] for photo, row in zip(boxed, rows, strict=True)}


def labelled_images(path: Path) -> set[str]:
    """Also drops the last photo, whose rows a kill may have cut short."""
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    if lines and not (lines[0].startswith(b'{"image": ') and b'"answers": {' in lines[0]):
        raise QRUError(f"{path} is not from `qru teach`. Choose another file.")
    images = [json.loads(line)["image"] for line in lines if line.endswith(b"\n")]
    kept = images.index(images[-1]) if images else 0
    with path.open("ab") as file:
        file.truncate(sum(map(len, lines[:kept])))
    return set(images[:kept])


def teach(
    photos: dict[str, Path],
    questions_for: Callable[[str, Path], list[Example]],
    teacher: Teacher,
    target: Path,
    skipped: Collection[str] = (),
) -> None:
    """`photos` maps each name, as datasets give it, to its file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    done = labelled_images(target) | set(skipped)
    wanted = [image for image in photos if image not in done]
    with target.open("ab") as file:
        for image in tqdm(wanted, "Labelling", len(photos), initial=len(photos) - len(wanted)):
            if not (asked := questions_for(image, photos[image])):
                continue
            replies = teacher.answer(read_photo(photos[image]).image, [e.question for e in asked])
            labelled = [
                replace(e, answer=r[0][0], kind=e.kind or answer_kind(r[0][0]), shares=tuple(r))
                for e, r in zip(asked, replies, strict=True)
                if r
            ]
            file.write(write_json_lines(labelled))
            file.flush()
