import json
import os
import shutil
import subprocess
import sys

import pytest
import torch

import qru
from qru.data.store import FeatureStore
from qru.inputs.samples import SAMPLES
from qru.trained.checkpoint import load_checkpoint, save_checkpoint
from qru.training import loop
from qru.training.calibration import best_temperature
from qru.training.train import STATE_FILE
from qru.vision.front_end import FeatureSpec
from tests.helpers import COLORS, SMALL, shape_photo


def test_training_finds_the_planted_solution(trained, model):
    mine = qru.load(trained, beside=model)
    for color in COLORS:
        result = mine.ask(shape_photo(color), "What color is the shape?")
        assert result.answer == color
    assert result.neighbours[0][0].question == "What color is the shape?"
    assert mine.checkpoint.training["photos"] == 23  # photo 20 is held out
    assert mine.checkpoint.training["questions_without_photo"] == 1


def test_a_run_that_is_killed_resumes_to_the_same_weights(
    run, shapes, features, trained, tmp_path, monkeypatch
):
    command = ["train", shapes, "-o", tmp_path / "m", "--features", features, "--set", *SMALL]
    save = loop.TrainingLoop._save

    def save_then_die(self):
        save(self)
        if (self.progress.epoch, self.progress.step) == (1, 2):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "SAVE_SECONDS", 0)
        patch.setattr(loop.TrainingLoop, "_save", save_then_die)
        assert run(*command)[0] == 130
    assert os.listdir(tmp_path / "m") == [STATE_FILE]
    assert "other data or settings" in run(*command, "layers=1")[2]
    assert run(*command)[0] == 0
    assert load_checkpoint(tmp_path / "m").digest == load_checkpoint(trained).digest
    assert "already holds a checkpoint" in run(*command)[2]


def test_two_processes_share_extraction_and_training(shapes, tmp_path, model):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = ["-m", "qru", "train", shapes, "-o", tmp_path / "m", "--features", tmp_path / "f"]
    settings = ["--set", *SMALL, "pretrain_epochs=1"]
    environment = {**os.environ, "QRU_DEVICE": "cpu"}
    subprocess.run([*launcher, *command, *settings], check=True, timeout=300, env=environment)
    assert len(list((tmp_path / "f").glob("shard-*"))) == 2
    mine = qru.load(tmp_path / "m", beside=model)
    assert mine.ask(shape_photo("blue"), "What color is the shape?").answer == "blue"


def test_the_default_preset_starts_from_siglips_text_side(run, shapes, features, tmp_path, model):
    (tmp_path / "words.txt").write_text("crimson n 1\nxqzvw\n")
    command = ["train", shapes, "-o", tmp_path / "m", "--features", features]
    assert run(*command, "--words", tmp_path / "words.txt", "--set", "batch_size=12")[0] == 0
    result = qru.load(tmp_path / "m", beside=model).ask(
        shape_photo("red"), "What color is xqzvw crimson?"
    )
    assert (result.answer, result.unknown_words) == ("red", ["xqzvw"])


def test_extraction_skips_what_is_stored_and_reports_what_is_unreadable(model, tmp_path):
    (tmp_path / "bad.jpg").write_text("no photo")
    shutil.copy(SAMPLES["cat"].path, tmp_path / "copy.png")
    spec = model.checkpoint.features
    FeatureStore(spec, tmp_path / "f", model.front_end).extract([SAMPLES["cat"].path])
    store = FeatureStore(spec, tmp_path / "f", model.front_end)
    store.extract([tmp_path / "copy.png", tmp_path / "bad.jpg"])
    assert tmp_path / "copy.png" in store and tmp_path / "bad.jpg" not in store
    assert len(list(store.folder.glob("shard-*"))) == 1
    with pytest.raises(qru.QRUError, match=f"proposals is {spec.proposals}, not edge-boxes"):
        FeatureStore(FeatureSpec(proposals="edge-boxes"), tmp_path / "f")


def test_a_failed_save_leaves_the_good_checkpoint(trained, tmp_path, monkeypatch):
    folder = shutil.copytree(trained, tmp_path / "m")
    changed = load_checkpoint(trained)
    changed.network.answer.bias += 1
    replace = os.replace

    def full_disk(source, target):
        if target.name == "config.json":
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_checkpoint(changed, folder)
    assert load_checkpoint(folder).digest == load_checkpoint(trained).digest


@pytest.mark.parametrize("pattern", ["weights-*", "proposals-*", "bank-*", "config.json"])
def test_a_damaged_checkpoint_is_named(trained, tmp_path, pattern):
    file = next(shutil.copytree(trained, tmp_path / "m").glob(pattern))
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(qru.QRUError, match="is damaged"):
        load_checkpoint(tmp_path / "m")


def test_a_later_format_is_refused(trained, tmp_path):
    config = shutil.copytree(trained, tmp_path / "m") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 4}))
    with pytest.raises(qru.QRUError, match="has format 4"):
        load_checkpoint(tmp_path / "m")


def test_the_rate_drops_only_on_a_plateau():
    progress, drops = loop.Progress(0), []
    for accuracy in (0.1, 0.2, 0.2, 0.3, 0.3, 0.25, 0.3, 0.3):
        progress.record(accuracy, drop_on_plateau=True)
        drops.append(progress.rate_drops)
    assert drops == [0, 0, 0, 0, 0, 1, 1, 2]


def test_calibration_recovers_a_planted_temperature():
    logits = torch.randn(500, 6, generator=torch.Generator().manual_seed(0))
    assert best_temperature(1.7 * logits, logits.softmax(1)) == pytest.approx(1.7, abs=0.02)
