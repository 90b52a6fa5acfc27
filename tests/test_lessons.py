"""What training teaches besides the answers, and what it does with held-out photos."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import qru
from qru.data.coco import Objects
from qru.data.datasets import Example
from qru.inputs.text import tokenize
from qru.trained.checkpoint import load_checkpoint
from qru.training import objective, text_vectors
from qru.training.calibration import best_factors
from qru.training.contrast import contrast_questions
from qru.training.focus import focus_of, region_fit
from qru.training.pointing import Frames, position_questions
from qru.training.presence import presence_questions
from qru.training.recipe import preset
from qru.training.twins import twin_loss
from qru.vision import text_side
from tests.helpers import COLORS, SMALL, shape_photo

REGIONS = np.array(
    [[0, 0, 1, 1], [0.1, 0.1, 0.4, 0.9], [0.17, 0.1, 0.33, 0.3], [0.6, 0.6, 0.9, 0.9]]
)


def example(question, answer, **more):
    return Example("000000000001.jpg", Path("000000000001.jpg"), question, answer, "", 1, **more)


@pytest.fixture
def train(run, shapes, features, tmp_path):
    def call(rows, *options, settings=(), name="m"):
        (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        data = [tmp_path / "rows.jsonl", "--images", shapes.parent, "--features", features]
        status, _, errors = run(
            "train", *data, "-o", tmp_path / name, *options, "--set", *SMALL, *settings
        )
        assert status == 0, errors
        return tmp_path / name

    return call


@pytest.fixture
def rows(shapes):
    return [json.loads(line) for line in shapes.read_text().splitlines()[:-1]]


def test_attention_targets_favour_the_best_fitting_region():
    fit, nothing = region_fit(REGIONS, np.array([[0.6, 0.6, 0.92, 0.9], [0.45, 0.45, 0.5, 0.5]]))
    assert fit[3] == 1 and fit[0] < 0.01 and not fit[1:3].any() and not nothing.any()


@pytest.mark.parametrize(
    ("question", "answer", "subject", "evidence"),
    [
        ("what is the man watching", "dog", 1, 3),
        ("what is standing near a dog", "man", 3, 1),
        ("dog next to what", "man", 3, 1),
        ("is she smiling", "yes", 1, 2),
        ("what color is the dog", "brown", 3, 3),
        ("what animal is this", "dog", 3, 3),
    ],
)
def test_the_subject_comes_first_and_the_evidence_second(question, answer, subject, evidence):
    objects = Objects(["person", "dog"], REGIONS[[1, 3]])
    found = focus_of(
        example(question, answer), tokenize(question), REGIONS, objects, {"man", "dog"}
    )
    assert [focus.fit.argmax() for focus in found] == [subject, evidence]


def test_position_questions_name_the_right_one():
    objects = {1: Objects(["dog", "dog"], REGIONS[[3, 1]])}
    for seed in range(1, 20):
        asked = position_questions([example("q", "a")] * seed, objects, Frames([]))
        sided = [e for e in asked if "left" in e.question or "right" in e.question]
        assert sided and all(("left" in e.question) == (e.subject_boxes[0][0] < 0.5) for e in sided)


def test_phrases_are_put_into_peoples_own_questions():
    asked = ["Why is the dog barking?", "Is the dog on the left old?", "Are the dogs wet?"]
    frames, rng = Frames([example(question, "a") for question in asked]), random.Random(0)
    made = {frames.ask(example("q", "a"), "X", REGIONS[1], rng).question for _ in range(200)}
    assert "why is X barking" in made and not any("left" in q or "wet" in q for q in made)


def test_weights_in_bytes_give_the_same_answers_from_a_smaller_file(train, rows, model):
    results, sizes = [], []
    for setting in ("one_byte_weights=false", "one_byte_weights=true"):
        mine = qru.load(train(rows, settings=[setting, "epochs=2"], name=setting), beside=model)
        results.append(mine.ask(shape_photo("red"), rows[0]["question"]))
        sizes.append(len(mine.checkpoint.weights_file()))
        assert mine.checkpoint.weights_file() == mine.checkpoint.files[1].read_bytes()
    assert sizes[1] < 0.8 * sizes[0]
    np.testing.assert_allclose(results[0].queries, results[1].queries, atol=0.05, rtol=0.02)


def test_only_words_that_the_shipped_model_lacks_are_embedded(model, monkeypatch):
    real, embedded = text_side.name_vectors, []
    monkeypatch.setattr(text_side, "name_vectors", lambda *a: embedded.append(a[0]) or real(*a))
    words = ["zebra", "zebra foal", "toaster"]
    zebra, foal, toaster = text_vectors.for_words(words, model.checkpoint)
    assert embedded == [["zebra foal"]] and zebra @ foal > 0.5 > toaster @ foal + 0.3


@pytest.mark.parametrize("question", ["What color is the cup?", "What's The Colour Of the cup?"])
def test_contrast_questions_differ_only_in_the_colour(question):
    made = contrast_questions([example(question, c) for c in COLORS * 20])
    assert len(made) > 60
    for yes, no, choice in zip(made[::3], made[1::3], made[2::3], strict=True):
        (said,), (other,) = (
            set(yes.question.split()) - set(no.question.split()),
            set(no.question.split()) - set(yes.question.split()),
        )
        assert (yes.answer, no.answer, choice.answer) == ("yes", "no", said)
        assert {said, "or", other} <= set(choice.question.split())


def test_attention_loss_puts_the_first_layer_where_the_boxes_say(train, rows, model):
    taught = [row | {"subject_boxes": [[0, 0, 1, 1]]} for row in rows]

    def weight_on_the_whole_photo(setting):
        mine = qru.load(train(taught, settings=[setting], name=setting), beside=model)
        asked = [mine.ask(shape_photo(color), "What color is the shape?") for color in COLORS]
        return np.mean([result.attention[0, 0] for result in asked])

    assert weight_on_the_whole_photo("attention_loss=2") > 0.5
    assert weight_on_the_whole_photo("attention_loss=0") < 0.2


def test_the_twin_loss_is_least_when_the_update_reaches_the_right_twin():
    axes = torch.eye(8)
    plain, specific = axes[[0, 0, 0, 0]], axes[[1, 1, 2, 2]]

    def loss(first, updated):
        return twin_loss(
            torch.stack([first, updated], 1), torch.stack([specific] * 2, 1), torch.ones(4)
        )

    own = specific + axes[4:]  # each on its own photo
    assert (
        loss(plain, own)
        < 0.1
        < min(loss(plain, own.flip(0)), loss(plain, plain), loss(specific, own))
    )


def test_twins_move_the_neighbours_towards_the_photo(train, rows, model):
    colored = [row for row in rows if row["answer"] in COLORS]
    plain = {
        "question": "is the shape nice?",
        "answer": "yes",
        "plain": "is the shape nice?",
        "generated": True,
    }
    twins = [
        row
        | plain
        | {"question": f"is the {row['answer']} shape nice?", "context": f"={row['answer']}"}
        for row in colored
    ]
    folder = train(
        rows + twins + [colored[0] | plain], "--generated-bank", settings=["twin_loss=1"]
    )
    mine = qru.load(folder, beside=model)
    assert len(mine.bank) == 4 and all(generated for *_, generated in mine.bank.rows)
    for color in COLORS:
        before, _, after = mine.ask(shape_photo(color), plain["question"]).neighbours
        assert before[0].question == plain["question"]
        right, *wrong = (n.similarity for n in after if n.question != plain["question"])
        assert right > max(wrong) + 0.2
        assert (
            next(n for n in after if n.question != plain["question"]).question
            == f"is the {color} shape nice?"
        )


def held_out(rows, count):
    """Photo 20 is held out, and blue; so is its true answer in half of these."""
    row = next(row for row in rows if row["image"].endswith("20.jpg"))
    return [row | {"answer": ("blue", "red")[n % 2]} for n in range(count)]


def test_the_best_epoch_is_kept(train, rows, monkeypatch):
    seen, scores = [], iter([0.2, 0.9, 0.5])

    def accuracy(self, items):
        seen.append(self.network.answer.weight.detach().half().float())
        return next(scores)

    monkeypatch.setattr(objective.Objective, "accuracy", accuracy)
    kept = load_checkpoint(train(rows + held_out(rows, 100), settings=["epochs=3"])).network
    assert [torch.equal(kept.answer.weight, weights) for weights in seen] == [False, True, False]


def test_held_out_questions_calibrate_the_probabilities(train, rows, model, shapes):
    photo = next(shapes.parent.glob("*/*20.jpg"))
    chances = []
    for setting in ("calibrate=false", "calibrate=true"):
        folder = train(rows + held_out(rows, 200), settings=[setting], name=setting)
        record = load_checkpoint(folder).training
        chances.append(qru.load(folder, beside=model).ask(photo, rows[0]["question"]).answers[0][1])
    assert record["unseen_questions"] == 202 and record["unseen_accuracy"] == pytest.approx(
        50, abs=1
    )
    assert chances[1] < min(0.6, chances[0] - 0.05)


def test_a_small_dataset_of_noise_is_not_answered_with_confidence(train, rows, model, shapes):
    rng = random.Random(0)
    noise = [row | {"answer": rng.choice(["a1", "a2", "a3"])} for row in rows]
    folder = train(noise, settings=["epochs=40", "calibrate=true"])
    mine = qru.load(folder, beside=model)
    assert mine.ask(shapes.parent / noise[0]["image"], noise[0]["question"]).answers[0][1] < 0.55
    assert mine.checkpoint.training["unseen_questions"] == 48


def test_trials_choose_the_length_for_a_small_dataset(train, rows, model):
    settings = ["epochs=1", "fit_length=true"]
    records = [
        load_checkpoint(train(rows[::2], settings=[*settings, f"seed={n}"], name=f"m{n}")).training
        for n in range(3)  # on 24 questions, one seed's accuracy is 5 points of luck
    ]
    assert min(record["epochs"] for record in records) > 3
    assert np.mean([record["unseen_accuracy"] for record in records]) > 85


@pytest.mark.parametrize(
    "settings",
    [
        ["teacher_epochs=20", "epochs=1", "teacher_share=0"],
        ["teacher_epochs=1", "epochs=20", "teacher_share=1"],
    ],
)
def test_a_teachers_labels_are_learned_first_or_among_the_rest(
    settings, train, rows, model, tmp_path
):
    other = dict(zip(COLORS, (*COLORS[1:], COLORS[0]), strict=True))  # only the teacher says so
    labels = [
        r | {"question": "what is the shape?", "answers": {other[r["answer"]]: 0.8}}
        for r in rows[::2]
    ]
    labels += [labels[0] | {"question": "Is it on the left?"}]  # which the teacher cannot tell
    (tmp_path / "labels.jsonl").write_text("".join(json.dumps(row) + "\n" for row in labels))
    mine = qru.load(
        train(rows, "--teacher-labels", tmp_path / "labels.jsonl", settings=settings), beside=model
    )
    assert mine.checkpoint.training["teacher_labels"] == 23
    assert {c: mine.ask(shape_photo(c), "what is the shape?").answer for c in COLORS} == other


def test_fine_tuning_learns_new_words_and_answers_and_keeps_the_old(
    run, rows, shapes, model, tmp_path
):
    names = dict(zip(COLORS, ("zorp", "blim", "quax"), strict=True))
    lines = [f"{r['image']},Which frobnik is it?,{names[r['answer']]}\n" for r in rows[::2]]
    (tmp_path / "mine.csv").write_text("image,question,answer\n" + "".join(lines))
    data = [tmp_path / "mine.csv", "--images", shapes.parent, "--features", tmp_path / "f"]
    assert (
        "must stay as in qru"
        in run("train", *data, "--from=qru", "-o", tmp_path / "m", "--set", "layers=1")[2]
    )
    assert run("train", *data, "--from", "qru", "-o", tmp_path / "m")[0] == 0
    mine = qru.load(tmp_path / "m", beside=model)
    for color, name in names.items():
        result = mine.ask(shape_photo(color), "Which frobnik is it?")
        assert (result.answer, result.unknown_words) == (name, [])
    assert result.neighbours[0][0].question == "Which frobnik is it?"
    assert mine.ask(qru.inputs.samples.SAMPLES["cat"].path, "What animal is this?").answer == "cat"


def test_a_diverged_run_saves_no_model(run, shapes, features, tmp_path):
    settings = ["--set", *SMALL, "learning_rate=1e12"]
    status, _, errors = run("train", shapes, "-o", tmp_path, "--features", features, *settings)
    assert status == 1 and "diverged" in errors and not (tmp_path / "config.json").exists()


@pytest.mark.parametrize("setting", ["bank_size=-1", "dropout=2", "side=200", "learning_rate=nan"])
def test_an_impossible_value_is_refused_before_any_work(run, tmp_path, setting):
    errors = run("train", tmp_path / "absent.csv", "-o", tmp_path / "m", "--set", setting)[2]
    assert f"{setting.split('=')[0]} must be" in errors


def test_no_two_parts_of_a_recipe_share_a_name():
    for name in ("default", "knn", "captioner"):
        recipe = preset(name)
        parts = [vars(part) for part in vars(replace(recipe)).values() if not isinstance(part, str)]
        assert sum(map(len, parts)) == len(recipe.settings())


def test_presence_questions_are_as_often_false_as_true_for_each_class():
    kinds = {n: ["dog" if n % 4 else "bus"] for n in range(1, 41)}
    objects = {n: Objects(own, REGIONS[[1]]) for n, own in kinds.items()}
    asked = [replace(example("q", "a"), photo=Path(f"{n:012d}.jpg"), id=n) for n in kinds]
    made = presence_questions(asked, objects)
    assert all((kinds[e.id][0] in e.question) == (e.answer == "yes") for e in made)
    assert sorted((e.answer, "dog" in e.question) for e in made) == sorted(
        [(answer, dog) for answer in ("yes", "no") for dog in (True, False)] * 10
    )


def test_a_term_that_misleads_on_held_out_questions_is_turned_down():
    torch.manual_seed(0)
    fixed, helpful, noise = torch.randn(3, 4000, 5)
    truth = (2 * fixed + helpful).softmax(1)
    assert best_factors(fixed, [helpful, noise], truth) == pytest.approx([0.5, 0.05], abs=0.05)


def test_balancing_changes_the_answers_and_not_the_queries(train, rows, monkeypatch):
    monkeypatch.setattr("qru.training.calibration.FEWEST_TO_BALANCE", 1)
    monkeypatch.setattr("qru.training.calibration.best_factors", lambda *_: [0.5, 0.25])
    plain, balanced = (
        load_checkpoint(
            train(rows, settings=["epochs=1", "answer_match=true", f"balance_terms={on}"], name=on)
        ).network.state_dict()
        for on in ("false", "true")
    )
    factors = {"answer": 0.5, "match.expect": 0.5, "prior": 0.25}
    for name, weights in plain.items():
        expected = weights * factors.get(name.rpartition(".")[0], 1)
        torch.testing.assert_close(balanced[name], expected, atol=1e-6, rtol=2e-3)
