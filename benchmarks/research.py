"""A lecturer's work, on small and large inputs: notebook, slide, own model and evaluation.

python -m benchmarks.research PHOTOS DATASET --images FOLDER
"""

from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import qru
from benchmarks.timing import (
    QUESTIONS,
    compare,
    header,
    interleaved,
    photos_in,
    run_module,
    seconds,
)
from qru.data.datasets import Example, photo_paths, read_dataset, write_json_lines
from qru.data.store import FeatureStore
from qru.results import Result

TRAINING_ROWS, EVALUATED_ROWS = (100, 2000), (100, 10_000)
command = partial(run_module, "qru")


def showing(model: qru.Model, photos: list[Path], label: str, scratch: Path) -> None:
    results: dict[Path, Result] = {}
    times = interleaved(
        {
            "ask": lambda photo: results.setdefault(photo, model.ask(photo, QUESTIONS[0])),
            "In a notebook": lambda photo: results[photo]._repr_html_(),
            "`result.save`, PDF": lambda photo: results[photo].save(scratch / "a.pdf"),
            "`result.save`, PNG": lambda photo: results[photo].save(scratch / "a.png"),
        },
        photos,
    )
    for case in list(times)[1:]:
        compare(f"{case}, {label}", times[case], "asking about it", times["ask"])
    asked = photos[0], QUESTIONS[0]
    drawn = seconds(command, "figure", *asked, "--layout", 2, "-o", scratch / "b.pdf")
    compare(f"`qru figure`, {label}", drawn, "`qru ask`", seconds(command, "ask", *asked))


def learning(model: qru.Model, examples: Sequence[Example], features: Path, scratch: Path) -> None:
    """The photos' features are extracted beforehand; `benchmarks.speed` times that."""
    examples = examples[: max(EVALUATED_ROWS)]
    FeatureStore(model.checkpoint.features, features).extract(photo_paths(examples))
    start = seconds(command, "ask", examples[0].photo, QUESTIONS[0])

    def timed(case: str, rows: int, name: str, *options: object) -> None:
        table = scratch / "rows.jsonl"
        table.write_bytes(
            write_json_lines([replace(e, image=str(e.photo)) for e in examples[:rows]])
        )
        time = seconds(command, name, table, "--features", features, *options)
        compare(f"{case}, {min(rows, len(examples)):,} rows", time, "`qru ask`", start)

    for rows in TRAINING_ROWS:
        timed("`qru train --from`", rows, "train", "--from", "qru", "-o", scratch / f"tuned-{rows}")
        timed("`qru train`", rows, "train", "-o", scratch / f"own-{rows}")
    for rows in EVALUATED_ROWS:
        outputs = "-o", scratch / "rows.csv", "--figure", scratch / "report.png"
        timed("`qru eval -o --figure`", rows, "eval", *outputs)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--images", type=Path, help="the dataset's photos")
    parser.add_argument("--features", type=Path, help="a feature store to keep between runs")
    options = parser.parse_args()
    shipped, small = qru.load(), photos_in(options.photos)[:5]
    header()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for path in small:
            Image.open(path).resize((4000, 3000)).save(folder / path.name)
        showing(shipped, small, "640 px", folder)
        showing(shipped, photos_in(folder), "12 MP", folder)
        usable = [e for e in read_dataset(options.dataset, options.images) if e.photo]
        learning(shipped, usable, options.features or folder / "features", folder)
