import json
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import qru
from qru.inputs.photos import read_photo
from qru.inputs.samples import SAMPLES


@pytest.mark.parametrize(
    ("sample", "question", "answer"),
    [
        ("cat", "What animal is this?", "cat"),
        ("cat", "How many cats are there?", "1"),
        ("cat", "Is there a cat?", "yes"),
        ("cat", "Is there a bus?", "no"),
        ("flower", "What color is the flower?", "orange"),
        ("coffee", "What is in the cup?", "coffee"),
    ],
)
def test_the_shipped_model_answers_plain_questions(model, sample, question, answer):
    assert model.ask(SAMPLES[sample].path, question).answer == answer


def test_the_public_fields(result):
    chances = [chance for _, chance in result.answers]
    assert chances == sorted(chances, reverse=True) and len(chances) == 5
    assert result.boxes[0].tolist() == [0, 0, 600, 400]
    assert result.attention.shape == (2, len(result.boxes))
    np.testing.assert_allclose(result.attention.sum(1), 1, atol=1e-5)
    assert [len({n.question for n in column}) for column in result.neighbours] == [5, 5, 5]
    assert json.loads(json.dumps(result.to_dict()))["answer"] == result.answer


def test_the_first_layer_looks_at_what_is_named(model):
    photo = Image.new("RGB", (900, 400), "white")
    photo.paste(Image.open(SAMPLES["cat"].path), (0, 50))
    photo.paste(Image.open(SAMPLES["coffee"].path).resize((440, 300)), (460, 50))
    for name, on_the_left in ("cat", True), ("cup", False):
        mask = model.ask(photo, f"What color is the {name}?").masks[0]
        assert (mask.argmax() % 900 < 450) == on_the_left


def test_only_the_updated_question_depends_on_the_photo(model, result):
    other = model.ask(SAMPLES["tower"].path, result.question)
    assert other.neighbours[0] == result.neighbours[0]
    assert other.neighbours[-1] != result.neighbours[-1]


def test_the_shipped_bank_is_generated_distinct_and_from_training_photos(model):
    questions, _, images, generated = zip(*model.bank.rows, strict=True)
    assert len(set(questions)) == len(questions) >= 15_000 and all(generated)
    assert all("train2014" in image and int(image[-16:-4]) % 20 for image in images)
    assert len(model.checkpoint.answers) >= 1000


def test_the_backbone_runs_once_for_a_photo_even_under_threads(model, monkeypatch, tmp_path):
    calls, encode = [], model.front_end.backbone.encode
    monkeypatch.setattr(model.front_end.backbone, "encode", lambda x: calls.append(1) or encode(x))
    path = tmp_path / "a.png"
    Image.open(SAMPLES["cat"].path).rotate(3).save(path)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: model.ask(path, "What is this?").to_dict(), range(8)))
    assert len(calls) == 1 and all(reply == replies[0] for reply in replies)
    Image.open(SAMPLES["coffee"].path).rotate(3).save(path)
    assert model.ask(path, "What is this?").answer != replies[0]["answer"]


def test_a_photo_that_is_slow_to_decode_holds_up_no_other(model, monkeypatch):
    slow, quick = (Image.new("RGB", (30, 20), color) for color in ("teal", "plum"))
    reading, answered = threading.Event(), threading.Event()

    def read(source):
        if source is slow:
            reading.set()
            assert answered.wait(20)
        return read_photo(source)

    monkeypatch.setattr("qru.pipeline.read_photo", read)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(model.look, slow)
        reading.wait()
        model.look(quick)
        answered.set()
        assert waiting.result().photo.size == (30, 20)


def test_unknown_words_are_pointed_out(model, result):
    assert model.ask(result.scene, "Where is the zorblax?").unknown_words == ["zorblax"]


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(qru.QRUError, match="shipped model: qru"):
        qru.load("nonesuch")


def test_the_names_that_need_only_import_qru():
    code = "import qru; qru.evaluation.browsing.ScoredDataset; print(*qru.available_models())"
    names = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert names.split()[:2] == ["qru", "qru-1-layer"]


def test_a_device_is_chosen_by_name(result):
    assert qru.load("fcnn", device="cpu").ask(result.scene, "What is this?").answer
    with pytest.raises(qru.QRUError, match="no device 'abacus'"):
        qru.load(device="abacus")


def test_models_with_other_proposals_share_the_backbones_pass(model, result, monkeypatch):
    old = qru.load(Path(__file__).parent / "stored/format-1/checkpoint", beside=model)
    own = old.look(SAMPLES["coffee"].path)
    monkeypatch.setattr(model.front_end.backbone, "encode", None)
    np.testing.assert_array_equal(old.adopt(result.scene).unit_boxes, own.unit_boxes)
    edited = result.scene.without([3])
    assert old.adopt(edited) is edited


def test_the_words_that_were_read_and_what_they_match(model):
    result = model.ask(SAMPLES["coffee"].path, "What's next to the spoon?")
    assert result.words == ["what", "is", "next", "to", "the", "spoon"]
    np.testing.assert_allclose(result.word_weights.sum(1), [1, 1], atol=1e-5)
    assert result.words[result.word_weights[0].argmax()] == "spoon"
    x0, y0, x1, y1 = result.boxes[result.word_matches[-1].argmax()]
    assert x0 < 370 < x1 and y0 < 280 < y1 and (x1 - x0) * (y1 - y0) < 600 * 400 / 4


def test_a_dropped_model_is_freed_at_once(model):
    other = qru.Model(model.checkpoint, None, model.front_end)
    other.look(np.zeros((40, 40, 3), np.uint8))
    watch = weakref.ref(other)
    del other
    assert watch() is None
