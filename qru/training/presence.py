"""Bare "is there a dog?" questions from boxes, as often false as true for each class.

People mostly ask this when the answer is yes, so their questions alone teach a model to agree.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

from qru.data.coco import Objects, everyday_name, objects_in, plural
from qru.data.datasets import Example
from qru.inputs.phrases import IS_THERE, with_article
from qru.vision.boxes import area

MOST_FOR_A_CLASS = 500
VISIBLE = 0.005
_ENDINGS = ("", "", "", "", " here", " in the picture", " in this photo")


def presence_questions(examples: Sequence[Example], objects: dict[int, Objects]) -> list[Example]:
    by_photo = {example.photo: example for example in examples}
    photos = [(e, known) for e in by_photo.values() if (known := objects_in(e.photo, objects))]
    showing: dict[str, list[Example]] = defaultdict(list)
    for example, known in photos:
        for kind in dict.fromkeys(known.kinds):
            showing[kind] += [example] * int(area(known.of(kind)).max() > VISIBLE)
    rng, made = random.Random(0), []
    for kind, having in showing.items():
        lacking = [example for example, known in photos if kind not in known.kinds]
        count, name = min(len(having), len(lacking), MOST_FOR_A_CLASS), everyday_name(kind)
        forms = {"a name": with_article(name), "names": plural(name)}
        for yes, no in zip(rng.sample(having, count), rng.sample(lacking, count), strict=True):
            question = (rng.choice(IS_THERE) + rng.choice(_ENDINGS)).format_map(forms)
            made += [
                Example(e.image, e.photo, question, answer, "contrast", e.id)
                for e, answer in ((yes, "yes"), (no, "no"))
            ]
    return made
