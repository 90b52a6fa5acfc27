"""A follow-up question through each shipped model. All take the same time over a new photo.

python -m benchmarks.companions PHOTOS
"""

import itertools
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import qru
from benchmarks.timing import QUESTIONS, compare, header, interleaved, photos_in
from qru.descriptions import describe_regions


def ask(model: qru.Model, pair: tuple[qru.Scene, str]) -> object:
    return model.ask(*pair).masks


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    main = qru.load()
    scenes = list(map(main.look, photos_in(parser.parse_args().photos)))
    names = ("qru", "qru-1-layer", "knn", "fcnn", "recurrent-attention")
    captioner = qru.load("captioner", beside=main)
    times = interleaved(
        {name: partial(ask, qru.load(name, beside=main)) for name in names},
        itertools.product(scenes, QUESTIONS),
    )
    times |= interleaved({"captioner, all regions": partial(describe_regions, captioner)}, scenes)
    header()
    for name, taken in times.items():
        compare(name, taken, "qru", times["qru"])
