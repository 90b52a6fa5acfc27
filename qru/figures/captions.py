"""What every layout says about a result."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.colors import to_hex
from PIL import Image

from qru import marks
from qru.drawing import OUTLINE_KEY, STYLE_KEYS, attention_image
from qru.figures.text import MUTED, Span
from qru.inputs.text import answer_key
from qru.results import Neighbour, Result

WARNING, RIGHT, ENTERED, HIGHLIGHT = "#b3400a", "#00704f", "#7a5c00", "#ffe98a"
READING = (0.25, 0.58, 0.95)  # red, green and blue behind the heaviest word


@dataclass(frozen=True)
class Panel:
    """A result, and how a figure is to show it."""

    result: Result
    right_answers: Sequence[str]
    layer: int
    style: str
    blur: float
    outlines: bool
    confidence: bool

    @property
    def photo(self) -> Image.Image:
        return self.result.scene.photo.image

    @property
    def has_neighbours(self) -> bool:
        return any(self.result.neighbours)

    def mask(self, layer: int | None = None) -> Image.Image:
        return attention_image(
            self.result, layer or self.layer, self.style, self.blur, self.outlines
        )


def answer(panel: Panel, label: str = "") -> list[Span]:
    """What was not found comes first, and makes the answer a guess."""
    result = panel.result
    if notice := marks.not_seen_notice(result):
        spans = [
            Span(f"{notice}. ", WARNING, bold=True),
            Span(f"Only a guess: {result.answer}", MUTED),
        ]
    else:
        spans = [Span(label + result.answer, bold=True)]
    if panel.confidence:
        spans.append(Span(f" ({_percent(result.answers[0][1])})", MUTED))
    if answer_key(result.answer) in map(answer_key, panel.right_answers):
        spans.append(Span(" ✓", RIGHT))
    elif panel.right_answers:
        spans.append(Span(f" ✗ should be {' or '.join(panel.right_answers)}", WARNING))
    return spans


def runners_up(result: Result) -> list[Span]:
    others = [f"{text} {_percent(p)}" for text, p in result.answers[1:4] if p >= 0.01]
    return [Span(f"Then: {', '.join(others)}", MUTED)] if others else []


def _percent(chance: float) -> str:
    return ">99%" if chance >= 0.995 else f"{chance:.0%}"


def cautions(result: Result) -> list[Span]:
    """Whatever made this result differ from the plain question on the plain photo."""
    notes = marks.edit_note(result), marks.choices_note(result.choices), marks.unknown_note(result)
    return [Span(". ".join(filter(None, notes)), WARNING)] if any(notes) else []


def read_words(result: Result, layer: int) -> list[Span]:
    """The question's words, shaded by a layer's weights; none if the model does not weigh them."""
    if not len(result.word_weights):
        return []
    weights, spans = result.word_weights[layer - 1], []
    for word, share in zip(result.words, weights / weights.max(), strict=True):
        red, green, blue = (1 - 0.7 * float(share) * (1 - value) for value in READING)
        spans += [Span(word, background=to_hex((red, green, blue))), Span(" ")]
    return spans


def neighbour_words(result: Result, stage: int, neighbour: Neighbour) -> list[Span]:
    pieces = marks.marked_words(result, stage, neighbour)
    return [Span(text, background=HIGHLIGHT if new else None) for text, new in pieces]


def far_note(result: Result, stage: int) -> list[Span]:
    return [Span(marks.NOTHING_NEAR, WARNING)] if marks.nothing_near(result, stage) else []


def stage_note(result: Result, stage: int) -> list[Span]:
    return far_note(result, stage) or [Span(marks.stage_note(result, stage), ENTERED, bold=True)]


def mask_key(panels: Sequence[Panel]) -> list[Span]:
    panel = panels[0]
    return [Span(f"{STYLE_KEYS[panel.style]} " + f"{OUTLINE_KEY} " * panel.outlines, MUTED)]


def reading_key(panels: Sequence[Panel]) -> list[Span]:
    weighed = any(len(panel.result.word_weights) for panel in panels)
    return [Span("The bluer a word, the more its layer weighed it. ", MUTED)] if weighed else []


def neighbour_key(panels: Sequence[Panel], details: bool = True) -> list[Span]:
    if not any(panel.has_neighbours for panel in panels):
        return []
    origin = marks.neighbour_origin(panel.result for panel in panels)
    shown = ", with cosine similarity and their own answers" * details
    return [
        Span(f"Neighbours are the nearest {origin}{shown}. ", MUTED),
        Span("Marked", MUTED, background=HIGHLIGHT),
        Span(" words are new to the question.", MUTED),
    ]
