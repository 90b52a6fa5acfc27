"""From "what color is X? red": "is X red?", "is X blue?" and "is X red or blue?".

More data alone does not teach a model to check a word against the photo. Pairs that differ in
that one word do.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from qru.data.datasets import Example
from qru.inputs.phrases import COLORS, asked_color
from qru.inputs.text import answer_key, question_key

_CHECKS = (
    "{be} {thing} {color}", "{be} {thing} {color}", "{be} {thing} {color}",
    "{be} {thing} {color} in color", "{be} {thing} colored {color}", "{be} {thing} mostly {color}",
    "is {color} the color of {thing}", "is the color of {thing} {color}",
    "do you think {thing} {be} {color}", "{thing} {be} {color}", "{do} {thing} seem {color}",
    "{do} {thing} appear to be {color}", "is it true that {thing} {be} {color}",
    "could {thing} be called {color}", "{do} {thing} have a {color} color",
)  # fmt: skip
SURE_TEACHER = 0.55


def _colored_thing(question: str) -> tuple[str, str] | None:
    return asked_color(question_key(question).replace("is the color of", "color is"))


def contrast_questions(examples: Sequence[Example]) -> list[Example]:
    asked = [
        (example, subject, color)
        for example in examples
        if example.photo
        and (example.shares[0][1] >= SURE_TEACHER if example.shares else not example.generated)
        and (color := answer_key(example.answer)) in COLORS
        and (subject := _colored_thing(example.question))
    ]
    # Drawn by frequency, so that the colour's name does not give the answer away.
    rng, colors, made = random.Random(0), [color for *_, color in asked], []
    for example, (be, thing), color in asked:
        if (other := rng.choice(colors)) == color or other in (
            *example.votes,
            *dict(example.shares),
        ):
            continue
        slots = {"be": be, "do": "do" if be == "are" else "does", "thing": thing}
        check, (a, b) = rng.choice(_CHECKS), rng.sample([color, other], 2)
        answers = {
            check.format(color=color, **slots): "yes",
            check.format(color=other, **slots): "no",
            rng.choice(_CHECKS).format(color=f"{a} or {b}", **slots): color,
        }
        made += [
            replace(example, question=question, answer=answer, kind="contrast", votes=(), shares=())
            for question, answer in answers.items()
        ]
    return made
