"""The Python API and the command line beside BLIP and the paper's front end.

python -m benchmarks.speed PHOTOS
"""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import torch
import torchvision

import qru
from benchmarks.blip import Blip
from benchmarks.servers import ask_over_http, running
from benchmarks.timing import (
    QUESTIONS,
    compare,
    header,
    interleaved,
    photos_in,
    run_module,
    seconds,
)
from qru.data.store import FeatureStore
from qru.inputs.photos import read_photo
from qru.vision.boxes import MAX_REGIONS, WHOLE_PHOTO
from qru.vision.crops import CropBackbone


def in_process(photos: list[Path]) -> None:
    model, blip = qru.load(), Blip()
    edge_model = qru.Model(model.checkpoint, model.bank, model.front_end)
    warm_up = read_photo(photos[0]).image.rotate(180)
    model.ask(model.look(warm_up, "edge-boxes"), QUESTIONS[0])
    blip.ask(photos[0], QUESTIONS[0])

    def follow_up(photo: Path) -> str:
        return QUESTIONS[1 + photos.index(photo) % 4]

    times = interleaved(
        {
            "new": lambda photo: model.ask(photo, QUESTIONS[0]).masks,
            "again": lambda photo: model.ask(photo, follow_up(photo)).masks,
            "edges": lambda photo: (
                model.ask(edge_model.look(photo, "edge-boxes"), QUESTIONS[0]).masks
            ),
            "blip": lambda photo: blip.ask(photo, QUESTIONS[0]),
            "blip again": lambda photo: blip.follow_up(follow_up(photo)),
        },
        photos,
    )
    compare("New photo", times["new"], "BLIP", times["blip"])
    compare("New photo, with Edge Boxes", times["edges"], "BLIP", times["blip"])
    compare("Follow-up", times["again"], "BLIP, image cached", times["blip again"])

    vgg = torchvision.models.vgg19().eval().requires_grad_(False)
    vgg.classifier[6] = torch.nn.Identity()
    crops, boxes = CropBackbone(vgg, 4096, 224), WHOLE_PHOTO.repeat(MAX_REGIONS, 0)
    fresh = qru.Model(model.checkpoint, model.bank, model.front_end)
    paper = interleaved(
        {
            "vgg": lambda photo: crops.describe(read_photo(photo).image, boxes),
            "new": lambda photo: fresh.ask(photo, QUESTIONS[0]).masks,
        },
        photos[:3],
    )
    compare("New photo", paper["new"], "20 crops through VGG-19", paper["vgg"])

    with TemporaryDirectory() as folder:
        store = FeatureStore(model.checkpoint.features, Path(folder), model.front_end)
        bulk = seconds(store.extract, photos) / len(photos)
    compare("Bulk extraction, a photo", bulk, "One new photo", times["new"])


def starts(photos: list[Path]) -> None:
    def serve(photo: Path) -> None:
        with running("qru", "app") as server, httpx.Client(base_url=server.url) as client:
            ask_over_http(client, photo.name, photo.read_bytes(), QUESTIONS[0])

    times = interleaved(
        {
            "app": serve,
            "qru": lambda photo: run_module("qru", "ask", photo, QUESTIONS[0]),
            "blip": lambda photo: run_module("benchmarks.blip", photo, QUESTIONS[0]),
        },
        photos[:3],
    )
    compare("Start to first answer, `qru ask`", times["qru"], "BLIP script", times["blip"])
    compare("Start to first answer, the app", times["app"], "BLIP script", times["blip"])


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos")
    found = photos_in(parser.parse_args().photos)
    header()
    in_process(found)
    starts(found)
