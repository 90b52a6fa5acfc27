"""The baselines and the question-type classifier."""

import json

import numpy as np
import pytest
import torch

import qru
from qru.inputs.samples import SAMPLES
from qru.networks.base import Batch
from qru.networks.knn import KnnSettings, NearestExample
from qru.trained.question_types import question_type
from qru.training.word_embeddings import learn_word2vec, read_glove
from tests.helpers import COLORS, SMALL_COMPANION, shape_photo

BASELINES = ["knn", "fcnn", "recurrent-attention"]


@pytest.fixture
def train(run, shapes, features, tmp_path, model):
    def call(*options, settings=()):
        command = ["train", shapes, "-o", tmp_path / "m", "--features", features, *options]
        status, _, errors = run(*command, "--set", *SMALL_COMPANION, *settings)
        assert status == 0, errors
        return qru.load(tmp_path / "m", beside=model)

    return call


def colours_named_by(model):
    return tuple(model.ask(shape_photo(c), "What color is the shape?").answer for c in COLORS)


@pytest.mark.parametrize("name", BASELINES)
def test_a_shipped_baseline_answers_and_leaves_the_rest_empty(model, name):
    result = qru.load(name, beside=model).ask(SAMPLES["cat"].path, "What animal is this?")
    assert result.answer == "cat" and result.boxes.tolist() == [[0, 0, 451, 300]]
    assert (result.masks, result.neighbours, result.to_dict()["attention"]) == ([], [], [])
    assert len(result.gates) == 4 * (name == "recurrent-attention")
    for _, weights in result.gates:
        assert weights.sum() == pytest.approx(1, abs=1e-5)
    with pytest.raises(qru.QRUError, match="no attention"):
        qru.figures.make_figure([result], 3)


def test_a_baseline_sees_the_whole_photo_whatever_the_region_edits(model, result):
    fcnn = qru.load("fcnn", beside=model)
    edited = fcnn.ask(result.scene.without([0, 1]), result.question).answers[0]
    assert edited == pytest.approx(fcnn.ask(result.scene, result.question).answers[0], abs=1e-3)


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_trains_and_is_scored(train, run, shapes, features, tmp_path, name):
    assert (
        colours_named_by(
            train("--preset", name, settings=["nearest_questions=20"] * (name == "knn"))
        )
        == COLORS
    )
    reply = run("eval", shapes, "--model", tmp_path / "m", "--features", features, "--json")[1]
    assert json.loads(reply)["accuracy (top-answer match)"]["other"]["percent"] > 90


def test_summed_glove_vectors_stay_as_in_the_file(train, tmp_path):
    (tmp_path / "glove.txt").write_text("color 1 0 .5\n. . . 0 0 0\nround 0 -1 0\n")
    mine = train("--preset=fcnn", "--question-embedding=glove", "--glove", tmp_path / "glove.txt")
    rows = mine.checkpoint.vocabulary.encode(["color", "round", "shape"])
    vectors = mine.checkpoint.network.embed_word.weight[rows]
    assert vectors.tolist() == [[1, 0, 0.5], [0, -1, 0], [0, 0, 0]]
    assert colours_named_by(mine) == COLORS


def test_a_bad_glove_line_is_named(tmp_path):
    (tmp_path / "glove.txt").write_text("a 1 2\nb 1\n")
    with pytest.raises(qru.QRUError, match="line 2: expected 2 numbers"):
        read_glove(tmp_path / "glove.txt", ["b"])


def test_word2vec_on_a_cnn_without_proposals(run, shapes, tmp_path):
    cnn = ["backbone=timm/resnet18.a1_in1k", "proposals=none", "nearest_questions=20"]
    command = ["train", shapes, "-o", tmp_path / "m", "--features", tmp_path / "f", "--preset=knn"]
    assert run(*command, "--question-embedding=word2vec", "--set", *SMALL_COMPANION, *cnn)[0] == 0
    mine = qru.load(tmp_path / "m")
    assert (
        mine.ask(next(shapes.parent.glob("*/*03.jpg")), "what color is the shape").answer == "red"
    )


def test_word2vec_brings_together_words_that_share_contexts():
    torch.manual_seed(0)
    vectors = learn_word2vec([[2, 3, 4], [2, 5, 4], [6, 7, 8], [6, 9, 8]] * 30, 10, 8)
    likeness = torch.cosine_similarity(vectors[3], vectors, dim=1)
    assert likeness[5] > max(likeness[7], likeness[9]) + 0.3


@pytest.mark.parametrize("seed", range(3))
@torch.no_grad()
def test_knn_takes_the_nearest_photo_among_the_nearest_questions(seed):
    torch.manual_seed(seed)
    settings = KnnSettings(word_size=6, question_embedding="glove", nearest_questions=5)
    knn = NearestExample(settings, 60, 4, 40).eval()

    def batch(count):
        words, boxes = torch.randint(2, 60, (count, 3)), torch.zeros(count, 1, 4)
        return Batch(
            words, torch.randn(count, 1, 4), boxes, boxes[..., 0] == 0, torch.arange(count)
        )

    def cosines(a, b):
        return torch.cosine_similarity(a[:, None], b, dim=2).numpy()

    known, asked = batch(40), batch(30)
    knn.remember([(known, torch.arange(40))], [])
    questions = cosines(*(knn.embed_word(b.words).sum(1) for b in (asked, known)))
    photos = cosines(asked.features[:, 0], known.features[:, 0])
    expected = np.where(questions >= np.sort(questions)[:, [-5]], photos, -2).argmax(1)
    assert (knn(asked).logits.argmax(1).numpy() == expected).mean() >= 0.9  # bytes break near ties


@pytest.mark.parametrize(
    ("question", "kind"),
    [("Is it raining?", "yes/no"), ("How many dogs are there?", "number"), ("Who is it?", "other")],
)
def test_the_shipped_classifier(question, kind):
    assert question_type(question) == kind


def test_a_classifier_trains_without_photos(train, run, shapes, tmp_path):
    train("--preset", "question-type")
    report = json.loads(run("eval", shapes, "--model", tmp_path / "m", "--json")[1])
    assert report["answered"] == 49
    assert report["accuracy (top-answer match)"]["all"]["percent"] == 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--question-embedding=word2vec"], "Unknown setting for qru, 'question_embedding'"),
        (["--preset=fcnn", "--question-embedding=glove"], "--glove FILE"),
        (["--preset=fcnn", "--answer-head=decoder"], "Unknown setting for fcnn, 'answer_head'"),
    ],
)
def test_settings_that_do_not_go_together(run, shapes, features, tmp_path, options, message):
    assert message in run("train", shapes, "-o", tmp_path, "--features", features, *options)[2]


@torch.no_grad()
def test_a_small_memory_forgets_the_examples_that_mislead():
    torch.manual_seed(0)
    settings = KnnSettings(word_size=4, recurrent_size=4, latent_size=4, memory_size=60)
    network, centres = NearestExample(settings, 5, 16, 2).eval(), 3 * torch.randn(2, 16)

    def examples(count):
        answers = torch.arange(count) % 2
        features = (centres[answers] + torch.randn(count, 16))[:, None]
        present, photo = torch.ones(count, 1, dtype=torch.bool), torch.arange(count)
        return Batch(
            torch.full((count, 1), 2), features, features[..., :4], present, photo
        ), answers

    (known, truth), (new, expected) = examples(100), examples(200)
    network.remember([(known, torch.cat([1 - truth[:30], truth[30:]]))], [examples(400)])
    assert len(network.known_answers) == 60
    assert (network(new).logits.argmax(1) == expected).float().mean() > 0.95
