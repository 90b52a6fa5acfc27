"""A result: on the board, on a card of the history, and beside another model's."""

from functools import partial

from markupsafe import Markup

from qru import marks, stages
from qru.drawing import attention_image
from qru.markup import join, note, picture, problem, tag
from qru.support.errors import QRUError
from qru.ui.messages import for_visitors
from qru.ui.orders import Case, Order
from qru.ui.resources import Resources
from qru.ui.views.thumbnails import neighbour_photo


def choices_note(case: Case) -> Markup | None:
    return tag("p.caution.choices", marks.choices_note(case.choices)) if case.choices else None


def result(resources: Resources, order: Order) -> Markup:
    look, found = order.display.look, resources.scenes.result(order.case, order.display.neighbours)
    target = "a word or a place" if len(found.word_matches) else "a place"
    hint = (
        f"Point at {target} to see its regions. Click the photo to pick one, or drag to draw one."
    )
    below = join([choices_note(order.case), stages.key_to(found, look), note(hint)])
    return stages.columns(found, look, partial(neighbour_photo, resources.photos), None, below)


def card(resources: Resources, order: Order) -> Markup:
    look, found = order.display.look, resources.scenes.result(order.case)
    masks = (
        picture(attention_image(found, n, look.style, look.blur), f"Where layer {n} looked", 280)
        for n in range(1, len(found.attention) + 1)
    )
    return join([
        tag("div.pair", masks),
        tag("p.asked", found.question, " ", tag("span.note", f"{found.answers[0][1]:.0%}")),
        stages.answer_line(found),
        choices_note(order.case),
    ])  # fmt: skip


def compare(resources: Resources, order: Order) -> Markup:
    photos = partial(neighbour_photo, resources.photos)

    def shown(name: str) -> Markup:
        try:
            model = resources.named(name)
            found = resources.scenes.result(order.case, order.display.neighbours, model)
        except QRUError as error:  # such as words that only this model lacks
            return problem(for_visitors(error))
        return stages.board(found, order.display.look, photos)

    sections = (tag("section.compared", tag("h2.model", n), shown(n)) for n in order.models)
    hint = note("Add your own with: qru app --compare FOLDER")
    return join([choices_note(order.case), sections, hint])
