import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from qru.drawing import attention_image
from qru.masks import attention_mask


@given(st.integers(0, 1000), st.sampled_from([0, 0.02, 0.05]))
def test_mask_is_the_papers(seed, blur):
    rng, size = np.random.default_rng(seed), (150, 90)
    low = rng.integers(0, (100, 60), (6, 2))
    boxes = np.hstack([low, np.minimum(low + rng.integers(5, 70, (6, 2)), size)])
    weights, expected = rng.dirichlet(np.ones(6)), np.zeros(size[::-1])
    for (x0, y0, x1, y1), weight in zip(boxes, weights, strict=True):
        expected[y0:y1, x0:x1] += weight
    expected = gaussian_filter(expected / expected.max(), blur * (150 * 90) ** 0.5, mode="nearest")
    found = attention_mask(boxes / np.tile(size, 2), weights, size, blur)
    np.testing.assert_allclose(found, expected, atol=0.005)


def test_there_is_no_stretch():
    boxes = np.array([[0, 0, 1, 1], [0, 0, 0.5, 1]])
    assert attention_mask(boxes, np.array([0.75, 0.25]), (40, 20), 0)[0, [0, -1]].tolist() == [
        1,
        0.75,
    ]


def test_the_picture_is_the_photo_times_the_mask(result):
    expected = np.asarray(result.scene.photo.image) * result.masks[0][..., None]
    np.testing.assert_allclose(attention_image(result, 1), expected, atol=1.6)
