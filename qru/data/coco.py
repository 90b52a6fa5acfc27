"""COCO's object classes, their everyday names, and its boxes."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from qru.data.tables import file_kind, open_text
from qru.inputs.phrases import has_plural_ending
from qru.support.errors import QRUError

log = logging.getLogger(__name__)

BOX_SLACK = 0.05  # rounding and a loose hand put a corner a little outside the photo
CLASSES = (  # noqa: SIM905
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,"
    "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,"
    "backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,"
    "baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,"
    "bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,"
    "oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
).split(",")
# Most of the shipped models' training photos hold one of these.
_PLENTIFUL = frozenset(CLASSES[: CLASSES.index("sheep")])
_PEOPLE_VEHICLES_PETS = frozenset([*CLASSES[: CLASSES.index("traffic light")], "cat", "dog"])
_ANIMALS = frozenset(["bird", *CLASSES[CLASSES.index("horse") : CLASSES.index("backpack")]])
# The first name is the one that people use most.
_OTHER_NAMES = {
    "person": "person,man,woman,boy,girl,child,lady,guy,kid,player",
    "bicycle": "bicycle",
    "motorcycle": "motorcycle,motorbike",
    "airplane": "airplane,plane,jet",
    "fire hydrant": "fire hydrant,hydrant",
    "cat": "cat,kitten",
    "dog": "dog,puppy",
    "handbag": "handbag,purse",
    "suitcase": "suitcase,luggage",
    "sports ball": "ball",
    "baseball bat": "bat",
    "baseball glove": "glove,mitt",
    "tennis racket": "racket,racquet",
    "cup": "cup,mug",
    "donut": "donut,doughnut",
    "couch": "couch,sofa",
    "potted plant": "plant",
    "dining table": "table",
    "tv": "tv,television,monitor",
    "cell phone": "phone,cellphone",
    "oven": "oven,stove",
    "refrigerator": "refrigerator,fridge",
    "hair drier": "hair dryer",
}
_PLURALS = {
    "person": "people", "man": "men", "woman": "women", "child": "children", "lady": "ladies",
    "puppy": "puppies", "knife": "knives", "mouse": "mice", "sheep": "sheep", "skis": "skis",
    "scissors": "scissors", "broccoli": "broccoli", "luggage": "luggage",
}  # fmt: skip


def everyday_name(kind: str) -> str:
    return _OTHER_NAMES.get(kind, kind).split(",")[0]


def plural(name: str) -> str:
    return _PLURALS.get(name) or name + ("es" if name.endswith(("s", "ch", "sh")) else "s")


CLASS_OF_NAME = {
    form: kind
    for kind in CLASSES
    for name in [kind, *_OTHER_NAMES.get(kind, kind).split(",")]
    for form in (name, plural(name))
    if form != "orange"  # nearly always the colour
}
_NAME = re.compile(rf"\b({'|'.join(sorted(CLASS_OF_NAME, key=len, reverse=True))})\b")


def named_classes(text: str) -> list[str]:
    """The classes that lower-case text names, in order. "hot dog" is not a dog."""
    return list(dict.fromkeys(CLASS_OF_NAME[name] for name in _NAME.findall(text)))


def is_plural(name: str) -> bool:
    return name in _PLURALS.values() or has_plural_ending(name)


def coco_id(photo: Path) -> int | None:
    match = re.fullmatch(r"(?:COCO_[a-z]+\d{4}_)?(\d{12})", photo.stem)
    return int(match[1]) if match else None


@dataclass(frozen=True)
class Objects:
    """The objects of one photo."""

    kinds: list[str]
    boxes: np.ndarray  # (N, 4) unit boxes

    def of(self, kind: str) -> np.ndarray:
        return self.boxes[[own == kind for own in self.kinds]]


def objects_in(photo: Path | None, objects: dict[int, Objects]) -> Objects | None:
    return objects.get(coco_id(photo) or -1) if photo else None


def require_unit_box(box: Sequence[float], place: str) -> None:
    x0, y0, x1, y1 = box
    low, high = -BOX_SLACK, 1 + BOX_SLACK
    if not (low <= x0 <= x1 <= high and low <= y0 <= y1 <= high):  # NaN fails too
        corners = ", ".join(f"{value:g}" for value in box)
        raise QRUError(
            f"{place}: the box with the corners {corners} does not lie in the photo. Boxes are "
            "shares of its width and height, in 0..1, from the top left to the bottom right."
        )


def read_objects(path: Path, any_class: bool = False) -> dict[int, Objects]:
    """Objects by photo id, from COCO's instances JSON or a table of unit centres and sizes.

    Classes outside COCO's 80 are left out, unless `any_class`.
    """
    rows: dict[int, list[tuple[str, list[float]]]] = defaultdict(list)
    strangers = set()
    read = _instances if file_kind(path) == ".json" else _box_table
    try:
        with open_text(path) as file:
            for photo, name, box in read(file, path):
                kind = name if name in CLASSES else CLASS_OF_NAME.get(name)
                if kind or any_class:
                    rows[photo].append((kind or name, box))
                else:
                    strangers.add(name)
    except QRUError:
        raise
    except (LookupError, ValueError, TypeError, ArithmeticError) as error:
        raise QRUError(
            f"{path} is neither COCO's instances JSON nor a table of "
            f"image_id, class, cx, cy, w, h ({error!r})."
        ) from error
    examples = ", ".join(sorted(strangers)[:5])
    if strangers and not rows:
        raise QRUError(f"{path} has none of COCO's 80 classes, only others such as: {examples}.")
    if strangers:
        log.warning("%s: left out the classes outside COCO's 80, such as: %s.", path, examples)
    return {
        photo: Objects(
            [kind for kind, _ in found], np.array([box for _, box in found], np.float32).clip(0, 1)
        )
        for photo, found in rows.items()
    }


def _instances(file: IO[str], path: Path) -> Iterator[tuple[int, str, list[float]]]:
    document = json.load(file)
    names = {kind["id"]: str(kind["name"]).strip().lower() for kind in document["categories"]}
    sizes = {i["id"]: (i["width"], i["height"]) for i in document["images"]}
    for item in document["annotations"]:
        (x, y, w, h), (width, height) = item["bbox"], sizes[item["image_id"]]
        box = [x / width, y / height, (x + w) / width, (y + h) / height]
        if not (w >= 0 and h >= 0 and x < width and y < height):
            raise QRUError(f"{path}: the bbox {item['bbox']} is not in photo {item['image_id']}.")
        if not item.get("iscrowd"):
            yield item["image_id"], names[item["category_id"]], box


def _box_table(file: IO[str], path: Path) -> Iterator[tuple[int, str, list[float]]]:
    names = {str(number): kind for number, kind in enumerate(CLASSES)}
    for line, text in enumerate(file, 1):
        cells = text.replace(",", " ").split()
        if not cells or (line == 1 and not cells[0].isdecimal()):
            continue
        x, y, w, h = map(float, cells[2:])
        box = [x - w / 2, y - h / 2, x + w / 2, y + h / 2]
        require_unit_box(box, f"{path}, line {line}")
        yield int(cells[0]), names.get(cells[1], cells[1].lower()), box


def is_rare(objects: Objects) -> bool:
    """A room, food or a wild animal, of which the training photos hold few."""
    return _PLENTIFUL.isdisjoint(objects.kinds)


def photo_group(objects: Objects) -> str:
    """Sets apart the kinds of photo that hold no person, vehicle or pet."""
    kinds = set(objects.kinds)
    if kinds & _PEOPLE_VEHICLES_PETS:
        return "people, vehicles, pets"
    if kinds & _ANIMALS:
        return "wild and farm animals"
    food = CLASSES[CLASSES.index("banana") : CLASSES.index("chair")]
    largest = objects.kinds[int((objects.boxes[:, 2:] - objects.boxes[:, :2]).prod(1).argmax())]
    is_food = kinds & set(food) and largest in (*food, "bowl", "dining table")
    return "food" if is_food else "rooms and things"
