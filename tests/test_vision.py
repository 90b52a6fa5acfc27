from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from qru.data.store import FeatureStore
from qru.inputs.photos import read_photo, square_pixels
from qru.inputs.samples import SAMPLES, installed_photo
from qru.training.proposals import fit_head, save_head
from qru.vision import siglip, varied
from qru.vision.boxes import WHOLE_PHOTO, iou, mirrored, suppress
from qru.vision.edge_boxes import EdgeBoxes
from qru.vision.proposal_head import LearnedProposals, ProposalHead
from tests.helpers import shape_photo


def test_tower_matches_transformers_and_int8_stays_close(model):
    from transformers import SiglipVisionModel

    image = read_photo(installed_photo("rocket.jpg")).image  # not one of the calibration photos
    pixels = torch.from_numpy(square_pixels(image, 224))
    reference = SiglipVisionModel.from_pretrained(siglip.NAME, revision=siglip.REVISION)
    with torch.no_grad():
        scaled = (pixels / 127.5 - 1).permute(2, 0, 1)[None]
        expected = reference(scaled)
    patches = siglip.PatchTower(224)(pixels)
    torch.testing.assert_close(patches, expected.last_hidden_state[0], atol=5e-3, rtol=1e-3)
    backbone = model.front_end.backbone
    exact = backbone.describe(patches, WHOLE_PHOTO)[0]
    assert torch.cosine_similarity(torch.tensor(exact), expected.pooler_output[0], 0) > 0.9999
    assert exact @ backbone.describe(backbone.encode(image), WHOLE_PHOTO)[0] > 0.97


def test_cell_coverage_follows_x_and_y():
    covered = siglip.cell_coverage(torch.tensor([[0.5, 0.0, 1.0, 0.25]]), 2)
    assert covered.tolist() == [[0, 0.5, 0, 0]]


def test_training_and_inference_see_the_same_features(model, tmp_path):
    path = SAMPLES["cat"].path
    store = FeatureStore(model.checkpoint.features, tmp_path, model.front_end)
    store.extract([path])
    scene = model.look(path)
    np.testing.assert_array_equal(store.boxes(path), scene.unit_boxes)
    stored = store.read([path])["features"][0]
    np.testing.assert_array_equal(stored[: len(scene.features)], scene.features)


def test_edge_boxes_find_a_planted_object_on_a_wide_photo():
    boxes = EdgeBoxes()(shape_photo("navy", (240, 40, 360, 160), (400, 200)))
    assert iou(boxes, np.array([[0.6, 0.2, 0.9, 0.8]])).max() > 0.7


def test_edge_boxes_give_nineteen_on_a_busy_photo_and_none_on_a_blank_one(model):
    boxes = EdgeBoxes()(read_photo(SAMPLES["astronaut"].path).image)
    assert len(boxes) == 19
    assert np.triu(iou(boxes, boxes), 1).max() < 0.36  # 0.3, plus OpenCV's whole pixels
    blank = model.look(Image.new("RGB", (300, 200), "grey"), "edge-boxes")
    assert model.ask(blank, "What is this?").attention.tolist() == [[1], [1]]


@given(st.integers(0, 1000), st.floats(0.1, 0.9))
def test_suppression_keeps_the_best_and_no_overlapping_pair(seed, limit):
    ranked = np.sort(np.random.default_rng(seed).random((40, 2, 2)), 1).reshape(40, 4)
    kept = suppress(np.repeat(ranked, 2, 0), limit, 19)
    assert (kept[0] == ranked[0]).all()
    assert np.triu(iou(kept, kept), 1).max() <= limit


@pytest.mark.filterwarnings("ignore")
def test_proposal_head_learns_planted_boxes():
    rng = np.random.default_rng(0)
    patches, objects = np.zeros((32, 6, 6, siglip.WIDTH), np.float32), []
    for photo in patches:
        x, y = rng.integers(0, 4, 2)
        photo[y : y + 2, x : x + 3, :50] = 3
        objects.append(np.array([[x, y, x + 3, y + 2]], np.float32) / 6)
    patches = patches.reshape(32, 36, -1)
    boxes, scores = fit_head(patches, objects, epochs=40)(torch.from_numpy(patches[:1]))
    assert iou(boxes[0, [scores.argmax()]].detach().numpy(), objects[0]).item() > 0.6


@pytest.mark.parametrize("layers", [0, 3])
def test_a_stored_head_opens_with_its_own_number_of_attention_layers(layers, tmp_path):
    torch.manual_seed(0)
    head, patches = ProposalHead(layers).half().float().eval(), torch.randn(1, 36, siglip.WIDTH)
    save_head(head, tmp_path / "head.safetensors")
    opened = LearnedProposals(tmp_path / "head.safetensors").head
    torch.testing.assert_close(opened(patches), head(patches), atol=1e-4, rtol=0)


def test_mirrored_boxes_hold_the_same_pixels_of_the_mirror_image():
    pixels, box = np.random.default_rng(0).random((10, 10)), np.array([[0.1, 0.2, 0.4, 0.7]])
    x0, y0, x1, y1 = (10 * mirrored(box)[0]).round().astype(int)
    np.testing.assert_array_equal(pixels[:, ::-1][y0:y1, x0:x1], pixels[2:7, 1:4][:, ::-1])


def test_clusters_give_a_box_to_each_planted_part():
    torch.manual_seed(0)
    patches = torch.randn(8).repeat(14, 14, 1)
    patches[:3], patches[8:12, 2:5] = 3 * torch.randn(8), 3 * torch.randn(8)
    boxes = varied.cluster_boxes(patches.flatten(0, 1))
    assert iou(boxes, np.array([[2, 8, 5, 12]]) / 14).max() > 0.99
    assert (
        (boxes[:, 3] <= 3.01 / 14) | (boxes[:, 1] >= 2.99 / 14)
    ).all()  # none crosses the sky's edge


def test_a_second_box_on_one_object_is_dropped_but_a_part_of_it_is_not():
    ranked = np.array([[0, 0, 0.4, 0.8], [0, 0, 0.4, 0.4], [0.1, 0, 0.3, 0.2], [0.5, 0, 0.9, 0.8]])
    assert varied.distinct_rows(ranked, like_size=3) == [0, 2, 3]


@pytest.mark.parametrize(("sure", "kept"), [(0, 6), (9, 9), (16, 14)])
def test_a_crowded_photo_gets_more_objects_each_from_the_mean_of_its_boxes(sure, kept):
    corners = np.array([(x, y) for x in range(4) for y in range(4)]) / 4 + 0.05
    objects = np.hstack([corners, corners + 0.1]).astype(np.float32)
    boxes = np.stack([objects + 0.005, objects - 0.005], 1).reshape(-1, 4)
    scores = np.where(np.arange(16) < sure, 0.8, 0.1).repeat(2).astype(np.float32)
    propose = varied.AdaptiveProposals(SimpleNamespace(ranked=lambda _: (boxes, scores)))
    found = propose(None, torch.zeros(196, 8))
    np.testing.assert_allclose(found[:kept], objects[:kept], atol=0.003)
    assert len(found) == 19 and iou(found[kept : kept + 1], objects).max() < 0.5


def test_a_store_uses_what_another_process_has_added_meanwhile(model, tmp_path, monkeypatch):
    first, second = (
        FeatureStore(model.checkpoint.features, tmp_path, model.front_end) for _ in range(2)
    )
    first.extract([SAMPLES["cat"].path])
    monkeypatch.setattr(model.front_end.backbone, "encode", None)
    second.extract([SAMPLES["cat"].path])
    assert SAMPLES["cat"].path in second
