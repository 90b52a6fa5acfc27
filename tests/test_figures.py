import itertools
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex

from qru import QRUError, marks
from qru.drawing import STYLE_KEYS, attention_image
from qru.figures import LAYOUTS, figure_bytes, make_figure
from qru.figures.captions import HIGHLIGHT
from qru.figures.text import Span, wrap
from tests.made_up import ATTENTION, NEIGHBOURS, columns, made_up_result

READING = np.array([[0.1, 0.1, 0.7, 0.1], [0.0, 0.0, 0.2, 0.8]])


def said(figure):
    return " ".join(text.get_text() for text in figure.texts)


def pictures(figure):
    return [np.asarray(axes.images[0].get_array()).tobytes() for axes in figure.axes]


def shaded(figure):
    """Each piece of text that has a colour behind it, with that colour."""
    fills = [artist for artist in figure.artists if artist.zorder < 0]
    return [
        (text.get_text(), to_hex(fill.get_facecolor()))
        for text in figure.texts
        for fill in fills
        if fill.get_bbox().contains(*np.add(text.get_position(), (0.02, 0)))
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_text_stays_text_inside_the_page_and_nothing_overlaps(layout):
    question = "Is $x_1$ <b>the cup</b> " + "on the WIDE WOODEN table " * 6 + "W" * 70
    crowded = made_up_result(question, not_seen=["cup"], unknown_words=["w" * 70])
    crowded = replace(crowded, word_weights=np.ones((2, len(crowded.words))))
    figure = make_figure([crowded, made_up_result()], layout, right_answers=["a b " * 20, None])
    texts = ElementTree.fromstring(figure_bytes(figure, "svg")).iterfind(".//{*}text")
    assert "Is $x_1$ <b>the cup</b>" in " ".join(text.text for text in texts)
    boxes = [thing.get_window_extent().padded(-3) for thing in (*figure.texts, *figure.axes)]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@given(st.lists(st.text("iW ?\n", max_size=30), max_size=4), st.floats(0.3, 2))
def test_wrapping_loses_nothing_and_fits(texts, width):
    lines = wrap([Span(text, bold=at % 2 == 0) for at, text in enumerate(texts)], width, 9)
    assert "".join(span.text for line in lines for span in line) == "".join(texts).replace(
        "\n", " "
    )
    for line in lines:
        letters = [replace(span, text=letter) for span in line for letter in span.text]
        while letters and letters[-1].text == " ":
            letters.pop()
        assert sum(letter.width(9) for letter in letters) <= 1.05 * width


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_leads_with_what_was_not_found_and_names_edits(layout):
    plain = made_up_result()
    result = replace(plain, not_seen=["dog"], scene=replace(plain.scene, proposed=4))
    text = said(make_figure(result, layout, confidence=True, right_answers=[["sit", "lie"]]))
    assert "No dog found. Only a guess: walking (62%) ✗ should be sit or lie" in text
    assert "Edited: region 3 removed" in text
    text = said(make_figure(plain, layout))
    assert "walking" in text and not any(mark in text for mark in ("guess", "Edited", "✗", "✓"))
    assert ("62%" in text) == (layout == 2)


def test_answers_are_compared_as_in_evaluation():
    result = made_up_result(answers=[("2", 0.999)])
    text = said(make_figure([result] * 3, 5, confidence=True, right_answers=["Two.", "3", ""]))
    assert (text.count("✓"), text.count("✗"), text.count(">99%")) == (1, 1, 3)
    with pytest.raises(QRUError, match="one for each result"):
        make_figure(result, right_answers="2")


@pytest.mark.parametrize("layout", [1, 2, 4, 5])
def test_masks_are_the_pages_with_their_layer_and_key(layout):
    result = made_up_result()
    figure = make_figure(result, layout, 1, "heat", 0.05, outlines=True)
    assert attention_image(result, 1, "heat", 0.05, True).tobytes() in pictures(figure)
    assert "Layer 1" in said(figure) and STYLE_KEYS["heat"] in said(figure)


def test_figure_1_pairs_a_mask_with_its_own_layers_neighbour():
    first, last = (said(make_figure(made_up_result(), 1, layer)) for layer in (1, None))
    assert "After layer 1" in first and "bird" in first and "grass" not in first
    assert "After layer 2" in last and "grass" in last


@pytest.mark.parametrize("layout", [2, 3])
def test_neighbours_carry_the_marks(layout):
    figure = make_figure(made_up_result(), layout)
    marked = {text for text, color in shaded(figure) if color == HIGHLIGHT}
    assert marked == {"eating", "bird", "birds", "grass", "fence", "Marked"}
    assert "+ grass, fence" in said(figure) and "generated" in said(figure)
    far = said(make_figure(made_up_result(neighbours=columns(NEIGHBOURS, 0, False)), layout))
    assert far.count(marks.NOTHING_NEAR) == 3 and "generated" not in far


def test_the_slide_reads_left_to_right_with_each_layers_words():
    result = made_up_result(word_weights=READING)
    figure = make_figure(result, 2)
    order = np.argsort([axes.get_position().x0 for axes in figure.axes])
    expected = [result.scene.photo.image, attention_image(result, 1), attention_image(result, 2)]
    assert [pictures(figure)[at] for at in order] == [image.tobytes() for image in expected]
    words = [pair for pair in shaded(figure) if pair[1] != HIGHLIGHT]
    darkest = [min(layer, key=lambda pair: pair[1])[0] for layer in (words[:4], words[4:])]
    assert darkest == ["they", "doing"]
    assert "bluer" in said(figure) and "bluer" not in said(make_figure(made_up_result(), 2))


def test_one_layer_and_no_bank():
    result = made_up_result(attention=ATTENTION[:1], neighbours=[[], []])
    for layout in (1, 2):
        figure = make_figure(result, layout)
        assert len(figure.axes) == 2 and "Neighbours" not in said(figure)
    with pytest.raises(QRUError, match="Figure 3 shows neighbours"):
        make_figure(result, 3)


def test_photos_of_different_shapes_line_up_undistorted():
    sizes = [(120, 80), (40, 90), (300, 20)]
    figure = make_figure([made_up_result(size=size) for size in sizes], 5)
    boxes = [axes.get_window_extent() for axes in figure.axes]
    assert [box.width / box.height for box in boxes] == pytest.approx([w / h for w, h in sizes])
    assert np.ptp([box.y0 + box.y1 for box in boxes]) < 0.01
    assert len({t.get_position()[1] for t in figure.texts if t.get_text().startswith("Q:")}) == 1


def test_save_writes_the_slide(tmp_path):
    result = made_up_result()
    result.save(tmp_path / "a.png", style="mask")
    assert (tmp_path / "a.png").read_bytes() == make_figure(result, 2, style="mask")._repr_png_()
    result.save(str(tmp_path / "a.PDF"))
    assert b"/FontFile2" in (tmp_path / "a.PDF").read_bytes()


def test_drawing_a_result_loads_no_model():
    code = "import sys, qru.drawing, qru.marks, qru.figures; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "qru.results" in loaded and not {"qru.networks", "qru.trained"} & set(loaded)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_multiple_choice_answer_is_shown_as_one(layout):
    figure = make_figure(made_up_result(choices=("walking", "eating", "flying")), layout)
    assert "Multiple choice" in " ".join(said(figure).split())
