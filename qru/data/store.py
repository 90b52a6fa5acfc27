"""Boxes and features on disk, keyed by each photo's content and memory-mapped for reading.

Shards are written whole under unique names, so a kill loses at most one and many processes can
fill one store. int8, float32 and each kind of GPU give different numbers, so a shard's name says
which computed it, and a store uses only the shards of its own kind.
"""

import hashlib
import json
import logging
import uuid
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from qru.data.coco import coco_id
from qru.inputs.photos import photo_key, read_photo
from qru.support import distributed
from qru.support.errors import QRUError
from qru.support.files import atomic_path, cache_folder, require_format, write_atomically
from qru.vision import siglip
from qru.vision.backbones import INT8, arithmetic
from qru.vision.boxes import MAX_REGIONS
from qru.vision.front_end import FeatureSpec, FrontEnd, describe_difference

log = logging.getLogger(__name__)

FORMAT = 1
SHARD_PHOTOS = 1024  # large enough that all of COCO stays under macOS's 256 open files


def make_record(key: str, boxes: np.ndarray, features: np.ndarray) -> np.ndarray:
    layout = [
        ("key", "S32"),
        ("count", "i4"),
        ("boxes", "f4", (MAX_REGIONS, 4)),
        ("features", "f2", (MAX_REGIONS, features.shape[1])),
    ]
    record = np.zeros((), layout)
    record["key"], record["count"] = key, len(boxes)
    record["boxes"][: len(boxes)], record["features"][: len(boxes)] = boxes, features
    return record


class FeatureStore:
    def __init__(
        self, spec: FeatureSpec, folder: Path | None = None, front_end: FrontEnd | None = None
    ) -> None:
        description = json.dumps({"format": FORMAT, "features": spec.identity}, indent=1).encode()
        default = cache_folder() / "features" / hashlib.sha256(description).hexdigest()[:12]
        self.spec, self.folder = spec, folder or default
        if front_end:
            self._front_end, self.arithmetic = front_end, front_end.backbone.arithmetic
        else:
            self.arithmetic = arithmetic(has_int8=spec.backbone == siglip.NAME)
        self._unlabelled: list[np.ndarray] = []
        self._places: dict[str, tuple[np.ndarray, int]] = {}
        self._keys: dict[Path, str] = {}
        self._opened: set[Path] = set()
        manifest = self.folder / "store.json"
        if not manifest.exists():
            write_atomically(manifest, description)
        try:
            stored = json.loads(manifest.read_bytes())
        except json.JSONDecodeError as error:
            raise QRUError(f"{manifest} is damaged ({error}).") from error
        require_format(stored.get("format"), FORMAT, f"The feature store {self.folder}")
        if difference := describe_difference(spec.identity, stored["features"]):
            raise QRUError(f"The feature store {self.folder} does not fit the model: {difference}.")
        self._open_new_shards()

    def __contains__(self, photo: Path | None) -> bool:
        return photo is not None and self._keys.get(photo) in self._places

    def read(self, photos: Sequence[Path]) -> np.ndarray:
        """One record for each photo, with the fields count, boxes and features."""
        places = [self._places[self._keys[photo]] for photo in photos]
        records = np.empty(len(places), places[0][0].dtype)
        for position, (shard, row) in enumerate(places):
            records[position] = shard[row]
        return records

    def boxes(self, photo: Path) -> np.ndarray:
        shard, row = self._places[self._keys[photo]]
        return shard["boxes"][row, : shard["count"][row]]

    def features(self, photo: Path) -> np.ndarray:
        shard, row = self._places[self._keys[photo]]
        return np.array(shard["features"][row, : shard["count"][row]])

    def identities(self, photos: Iterable[Path | None]) -> list[str]:
        """For each extracted photo its COCO id, which a smaller copy shares, or its content key."""
        return [
            f"coco {coco_id(photo)}" if photo.name.startswith("COCO_") and coco_id(photo) else key
            for photo in photos
            if photo and (key := self._keys.get(photo, "")) in self._places
        ]

    def files(self) -> list[Path]:
        return [self.folder / "store.json", *self._opened]

    def extract(self, photos: Iterable[Path]) -> None:
        """Make every readable photo available, computing only those that the store lacks."""
        new = [photo for photo in photos if photo not in self._keys]
        for photo in tqdm(new, desc="Checking photos", delay=2):
            try:
                self._keys[photo] = photo_key(photo)
            except QRUError as error:
                log.warning("Skipped a photo: %s", error)
        self._open_new_shards()  # another process may have been filling the store
        self._adopt_unlabelled({self._keys[photo]: photo for photo in new if photo in self._keys})
        mine = {
            key: photo
            for photo in new
            if (key := self._keys.get(photo))
            and key not in self._places
            and int(key, 16) % distributed.world_size() == distributed.rank()
        }
        if mine:
            self._compute(mine)
        distributed.barrier()
        self._open_new_shards()

    def write_shard(self, records: list[np.ndarray]) -> None:
        name = f"shard-{self.arithmetic}-{uuid.uuid4().hex}.npy"
        with atomic_path(self.folder / name) as scratch:
            np.save(scratch, np.stack(records))

    @cached_property
    def _front_end(self) -> FrontEnd:
        return FrontEnd(self.spec)

    def _record(self, key: str, path: Path) -> np.ndarray | None:
        front_end = self._front_end
        try:
            image = read_photo(path).image
        except QRUError as error:
            log.warning("Skipped a photo: %s", error)
            return None
        encoding = front_end.backbone.encode(image)
        boxes = front_end.propose(image, encoding, self.spec.proposals)
        return make_record(key, boxes, front_end.describe(encoding, boxes))

    def _compute(self, photos: dict[str, Path]) -> None:
        pending: list[np.ndarray] = []
        try:
            for key, path in tqdm(photos.items(), desc="Extracting features", unit="photo"):
                if (record := self._record(key, path)) is not None:
                    pending.append(record)
                if len(pending) == SHARD_PHOTOS:
                    full, pending = pending, []
                    self.write_shard(full)
        finally:
            if pending:
                self.write_shard(pending)

    def _adopt_unlabelled(self, wanted: dict[str, Path]) -> None:
        """Use a shard of unknown kind if one of its photos comes out the same when computed now."""
        undecided = []
        for shard in self._unlabelled:
            keys = (key.decode() for key in shard["key"])
            rows = ((row, key) for row, key in enumerate(keys) if key not in self._places)
            row, key = next(((row, key) for row, key in rows if key in wanted), (0, ""))
            if not key or (record := self._record(key, wanted[key])) is None:
                undecided.append(shard)
            elif np.allclose(record["features"], shard[row]["features"], rtol=5e-3, atol=1e-3):
                self._use(shard)
        self._unlabelled = undecided

    def _use(self, shard: np.ndarray) -> None:
        self._places |= {key.decode(): (shard, row) for row, key in enumerate(shard["key"])}

    def _open_new_shards(self) -> None:
        for path in sorted(set(self.folder.glob("shard-*.npy")) - self._opened):
            label = path.name.split("-")[1:-1]
            if label and label != [self.arithmetic]:
                continue
            try:
                shard = np.asarray(np.lib.format.open_memmap(path, "r"))
            except ValueError as error:
                raise QRUError(f"{path} is damaged. Delete it to extract it again.") from error
            # The first release wrote no label, and computed in int8 unless told otherwise.
            if label or self.arithmetic == INT8:
                self._use(shard)
            else:
                self._unlabelled.append(shard)
            self._opened.add(path)
