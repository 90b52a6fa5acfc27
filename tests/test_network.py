from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qru.networks.base import Batch
from qru.networks.geometry import box_coordinates, box_relations, effective_count
from qru.networks.qru import POOLINGS, QRU, QRUSettings
from qru.networks.word_match import TextVectors

PAPER = QRUSettings(word_size=5, recurrent_size=6, latent_size=7, attention_size=4, layers=2)
DEPARTURES = (
    "residual", "word_match", "direct_coordinates", "follow_attention", "count_regions",
    "question_prior", "answer_match", "copy_words",
)  # fmt: skip
OURS = replace(PAPER, **dict.fromkeys(DEPARTURES, True), hidden_size=3)


def make(architecture, seed=0, regions=6):
    torch.manual_seed(seed)
    network = QRU(architecture, words=12, features=9, answers=8).eval().requires_grad_(False)
    for weight in network.parameters():
        weight.normal_(0, 0.6)
    if architecture.answer_match:
        network.match.answer_vectors.normal_()
    if architecture.word_match:
        network.word_match.text.fit(torch.randn(12, 9), torch.randn(50, 9))
    if architecture.copy_words:
        network.copy.answer_of_word[[3, 7]] = torch.tensor([1, 5], dtype=torch.int32)
    boxes = torch.rand(1, regions, 2, 2).sort(2).values.flatten(2)
    boxes[0, 0] = torch.tensor([0, 0, 1, 1])
    present = torch.ones(1, regions, dtype=torch.bool)
    words = torch.tensor([[3, 7, 2, 9]])
    return network, Batch(words, torch.randn(1, regions, 9), boxes, present, torch.tensor([0]))


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def paper_equations(w, words, features, boxes):
    def relu(x):
        return np.maximum(x, 0)

    def dense(name, x):
        return w[f"{name}.weight"] @ x + w.get(f"{name}.bias", 0)

    v = []
    for feature, box in zip(features, boxes, strict=True):
        x0, y0, x1, y1 = 2 * box - 1
        place = [x0, y0, x1, y1, (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) / 2, (y1 - y0) / 2]
        v.append(relu(dense("embed_region", np.r_[feature, place])))  # (1)
    h = np.zeros(6)
    for word in words:
        x = np.split(w["gru.weight_ih_l0"] @ w["embed_word.weight"][word] + w["gru.bias_ih_l0"], 3)
        g = np.split(w["gru.weight_hh_l0"] @ h + w["gru.bias_hh_l0"], 3)
        reset, update = (1 / (1 + np.exp(-x[k] - g[k])) for k in (0, 1))
        h = update * h + (1 - update) * np.tanh(x[2] + reset * g[2])
    queries, weights = [relu(dense("embed_question", h))], []  # (2)
    for layer in ("layers.0", "layers.1"):
        q = queries[-1]
        updates = [relu(dense(f"{layer}.interact", q * region)) for region in v]  # (4)
        asked = dense(f"{layer}.attend_question", q)
        c = [np.tanh(dense(f"{layer}.attend_region", update) + asked) for update in updates]
        weights.append(softmax(np.array([dense(f"{layer}.score", column)[0] for column in c])))
        queries.append(sum(p * u for p, u in zip(weights[-1], updates, strict=True)))  # (6)
    return softmax(dense("answer", queries[-1])), queries, weights  # (7)


@given(st.integers(0, 1000))
def test_matches_a_numpy_transcription_of_the_equations(seed):
    network, batch = make(PAPER, seed)
    w = {name: value.double().numpy() for name, value in network.state_dict().items()}
    expected = paper_equations(w, [3, 7, 2, 9], batch.features[0].numpy(), batch.boxes[0].numpy())
    output = network(batch)
    found = output.logits[0].softmax(0), output.queries[0], output.attention[0]
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)


def test_coordinates_are_centred_on_the_photo():
    found = box_coordinates(torch.tensor([0.5, 0.0, 1.0, 0.25]))
    assert found.tolist() == [0, -1, 1, -0.5, 0.5, -0.75, 0.5, 0.25]


@pytest.mark.parametrize("pooling", POOLINGS)
def test_an_absent_region_has_no_weight_and_no_way_to_the_answer(pooling):
    network, batch = make(replace(OURS, pooling=pooling))
    for weight in network.parameters():
        weight /= 2  # keeps the logits small, where rounding is below the tolerance
    batch.present[0, [0, 4]] = False
    masked, kept = network(batch), [1, 2, 3, 5]
    parts = {name: getattr(batch, name)[:, kept] for name in ("features", "boxes", "present")}
    torch.testing.assert_close(masked.logits, network(batch._replace(**parts)).logits)
    assert masked.attention[..., [0, 4]].eq(0).all()
    torch.testing.assert_close(masked.attention.sum(-1), torch.ones(1, 2))


@given(st.integers(0, 1000), st.integers(0, 5))
def test_a_region_without_weight_has_no_way_to_the_answer(seed, ignored):
    """The region is present, so a side path such as a mean over regions would carry it."""
    network, batch = make(OURS, seed)
    shunned = -1e9 * (torch.arange(6) == ignored)[:, None]
    for layer in network.layers:
        layer.score.register_forward_hook(lambda _, __, scores: scores + shunned)
    before = network(batch)
    assert before.attention[..., ignored].eq(0).all()
    batch.features[0, ignored], batch.boxes[0, ignored] = (
        3 * torch.randn(9),
        batch.boxes[0, ignored] / 2,
    )
    torch.testing.assert_close(network(batch).logits, before.logits)
    batch.features[0, before.attention[0, -1].argmax()] += 1
    assert not torch.allclose(network(batch).logits, before.logits)


def test_word_matches_start_as_cosines_of_variance_one():
    torch.manual_seed(0)
    words, regions, text = torch.randn(30, 16), torch.randn(400, 16), TextVectors(30, 16)
    text.fit(words, regions)
    matches = text.match(torch.arange(30)[None], text.keys(regions)[None])[0]
    exact = words @ regions.T
    torch.testing.assert_close(
        matches, exact / exact.square().mean(1, True).sqrt(), atol=0.05, rtol=0
    )


def test_equal_weights_on_separate_boxes_count_them():
    boxes = torch.tensor(
        [[[0, 0, 0.2, 0.2], [0, 0, 0.2, 0.2], [0.5, 0.5, 0.7, 0.7], [0.8, 0, 1, 0.3]]]
    )
    weights = torch.tensor([[1 / 6, 1 / 6, 1 / 3, 1 / 3]])
    assert effective_count(weights, box_relations(boxes)[..., 0]).item() == pytest.approx(
        3, abs=1e-3
    )


def test_padding_words_change_nothing():
    network, batch = make(OURS)
    padded = batch._replace(words=torch.tensor([[3, 7, 2, 9, 0, 0]]))
    torch.testing.assert_close(network(padded).logits, network(batch).logits)


def test_without_the_global_region_it_gets_no_weight_unless_alone():
    network, batch = make(replace(PAPER, global_region=False))
    assert network(batch).attention[..., 0].eq(0).all()
    batch.present[0, 1:] = False
    assert network(batch).attention[..., 0].eq(1).all()
