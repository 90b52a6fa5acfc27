"""The measures of looking, on planted cases."""

import json
from itertools import product
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from qru.data.coco import CLASSES, Objects, named_classes
from qru.data.datasets import Example
from qru.evaluation import faithfulness, probes
from qru.evaluation.neighbours import sentence_vectors
from qru.inputs.samples import SAMPLES
from qru.vision.boxes import area, intersection

BOXES = np.array([[0.1, 0.1, 0.4, 0.5], [0.6, 0.1, 0.9, 0.5], [0.55, 0.6, 0.9, 0.9]])
ASKED = [
    Example("a", Path("a"), "What color is the cup?", "red", "", 1),
    Example("a", Path("a"), "What color are the shoes?", "blue", "", 2),
    Example("a", Path("a"), "What room is this?", "kitchen", "", 3),
]
PHOTOS = {Path("a"): (ASKED[0], Objects(["dog", "dog", "cup"], BOXES))}


def test_each_probes_answer_follows_from_what_is_known():
    assert [(p.question, p.answer) for p in probes.color_checks(ASKED)][:2] == [
        ("Would you say the cup is red?", "yes"),
        ("Would you say the cup is blue?", "no"),
    ]
    assert [p.answer for p in probes.choices(ASKED) if p.answer in p.question] == [
        "red",
        "blue",
        "kitchen",
    ]
    assert [(named_classes(p.question), p.answer) for p in probes.sides(PHOTOS)] == [
        (["cup"], "right")
    ]
    pairs = [("left" in p.question, p.subject_boxes[0][0]) for p in probes.like_objects(PHOTOS)]
    assert pairs == [(True, 0.1), (False, 0.6)]
    assert all(
        not {"dog", "cup"} & set(named_classes(p.question)) for p in probes.absent_things(PHOTOS)
    )


@given(st.integers(0, 1000))
def test_the_like_box_has_the_same_size_and_lies_elsewhere(seed):
    rng = np.random.default_rng(seed)
    corner = rng.random(2) * 0.7
    box = np.hstack([corner, corner + 0.25])
    other = faithfulness.like_box_elsewhere(box, rng)
    assert np.isclose(area(other), area(box)) and 0 <= other.min() <= other.max() <= 1
    assert intersection(other[None], box[None]).item() == 0
    assert faithfulness.like_box_elsewhere(np.array([0.1, 0.1, 0.9, 0.9]), rng) is None


def test_the_judge_tells_a_topic_from_another():
    a, b, c = sentence_vectors(
        ["What color is the bus?", "what color is the bus near the car?", "Is he ok?"]
    )
    assert a @ b > 0.6 > a @ c


def test_eval_runs_the_probes_on_the_shipped_model(run, tmp_path):
    boxes, rows = [], ["image,question,answer"]
    shown = {"cat": "cat", "coffee": "cup", "garage": "motorcycle"}
    for number, (sample, width) in enumerate(product(shown, (900, 760)), 1):
        photo, kind = Image.new("RGB", (width, 400), "white"), shown[sample]
        photo.paste(Image.open(SAMPLES[sample].path).resize((int(0.4 * width), 240)), (20, 80))
        photo.save(tmp_path / f"{number:012}.jpg")
        boxes.append(f"{number} {CLASSES.index(kind)} 0.222 0.5 0.4 0.6")
        rows.append(f"{number:012}.jpg,What is this?,{kind}")
    (tmp_path / "boxes.tsv").write_text("\n".join(boxes))
    (tmp_path / "q.csv").write_text("\n".join(rows))
    options = [
        "--boxes",
        tmp_path / "boxes.tsv",
        "--features",
        tmp_path / "f",
        "--probes",
        "--json",
    ]
    report = json.loads(run("eval", tmp_path / "q.csv", *options)[1])
    side = report["probes"]["which side, each photo mirrored too"]
    assert side["count"] == 12 and side["percent"] >= 75  # a guess gets exactly 50
    assert report["probes"]["flagged as not seen"]["any class"]["percent"] == 100
    assert report["answer changed by greying out"]["a like box elsewhere"]["percent"] == 0
