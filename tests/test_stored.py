"""What users stored with earlier releases opens whole, and gives the results it gave then."""

import io
import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest

import qru
from qru.data.store import FeatureStore
from qru.inputs.samples import installed_photo

FOLDER = Path(__file__).parent / "stored" / "format-1"
RECORDED = json.loads((FOLDER / "answers.json").read_text())
FIRST_RELEASE, SECOND_RELEASE = "8958c5e", "5bcbea3"


@pytest.fixture(scope="module")
def exact():
    """Each release recorded its results in float32, since int8 rounds differently on each CPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QRU_PRECISION", "float32")
        return qru.load()


def assert_as_recorded(result, record):
    assert result.answer == record["answers"][0][0]
    assert result.answers[0][1] == pytest.approx(record["answers"][0][1], abs=0.002)
    np.testing.assert_allclose(result.boxes, record["boxes"], atol=0.1)
    np.testing.assert_allclose(result.attention.tolist(), record["attention"], atol=0.002)
    assert len(result.neighbours) == len(record["neighbours"])
    for column, recorded in zip(result.neighbours, record["neighbours"], strict=True):
        similarities = [neighbour.similarity for neighbour in column]
        assert similarities == pytest.approx([s for _, s in recorded], abs=0.002)
        assert not recorded or recorded[0][0] in [neighbour.question for neighbour in column]


@pytest.mark.parametrize(("name", "bank"), [("checkpoint", FOLDER / "bank.npz"), ("decoder", None)])
def test_a_checkpoint_and_a_bank_of_format_1(exact, name, bank):
    stored = qru.load(FOLDER / name, bank, beside=exact)
    for record in RECORDED[name]:
        assert_as_recorded(stored.ask(FOLDER / record["photo"], record["question"]), record)


def test_a_feature_store_of_format_1(model, tmp_path, monkeypatch):
    stored = qru.load(FOLDER / "checkpoint", beside=model)
    encoding = stored.look(FOLDER / "red.png").encoding
    monkeypatch.setattr(stored.front_end.backbone, "encode", None)  # nothing is extracted again
    folder = shutil.copytree(FOLDER / "store", tmp_path / "store")
    store = FeatureStore(stored.checkpoint.features, folder, stored.front_end)
    store.extract([FOLDER / "red.png"])
    found, shard = store.read([FOLDER / "red.png"]), np.load(next(folder.glob("shard-*.npy")))
    assert found.tobytes() in [row.tobytes() for row in shard]
    kept = store.features(FOLDER / "red.png").astype(np.float32)
    fresh = stored.front_end.describe(encoding, store.boxes(FOLDER / "red.png").copy())
    np.testing.assert_allclose(kept[0], fresh[0], atol=0.01)
    assert (kept * fresh).sum(1).min() > 0.97  # int8 rounds differently on each processor


def shipped_at(commit, folder):
    command = ["git", "-C", FOLDER.parents[2], "archive", commit, "checkpoints"]
    if not shutil.which("git") or (done := subprocess.run(command, capture_output=True)).returncode:
        pytest.skip("An earlier release's weights are read from the repository's history.")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder / "checkpoints"


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    return shipped_at(FIRST_RELEASE, tmp_path_factory.mktemp("first-release"))


def test_a_checkpoint_of_format_2(exact, tmp_path):
    stored = qru.load(shipped_at(SECOND_RELEASE, tmp_path) / "qru", beside=exact)
    for record in json.loads((FOLDER.parent / "format-2.json").read_text()):
        assert_as_recorded(stored.ask(installed_photo(record["photo"]), record["question"]), record)


@pytest.mark.parametrize("name", ["qru", "qru-1-layer", "fcnn", "knn", "recurrent-attention"])
def test_a_copy_of_a_model_that_the_first_release_shipped(exact, first_release, name):
    stored = qru.load(first_release / name, beside=exact)
    for record in RECORDED[f"shipped/{name}"]:
        assert_as_recorded(stored.ask(installed_photo(record["photo"]), record["question"]), record)


def test_a_bank_for_other_weights_is_rebuilt_as_its_refusal_says(run, tmp_path):
    ask = ["ask", FOLDER / "red.png", "What color is the shape?", "--json", "--bank"]
    assert f"qru index {FOLDER / 'bank.npz'} -o NEW.npz" in run(*ask, FOLDER / "bank.npz")[2]
    new = tmp_path / "new.npz"
    assert run("index", FOLDER / "bank.npz", "-o", new, "--features", tmp_path / "f")[0] == 0
    nearest = json.loads(run(*ask, new)[1])["neighbours"][-1][0]
    assert (nearest["answer"], nearest["image"]) == ("red", "red.png")


def test_the_page_names_a_folder_that_holds_none_of_a_banks_photos(tmp_path):
    from qru.ui.resources import Resources

    with pytest.raises(qru.QRUError, match="holds none of the photos"):
        Resources(str(FOLDER / "checkpoint"), FOLDER / "bank.npz", images=tmp_path)
