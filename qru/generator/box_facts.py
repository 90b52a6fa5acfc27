"""The facts that COCO's boxes and a photo's place give without a teacher."""

from collections.abc import Iterator, Sequence

import numpy as np

from qru.data.coco import everyday_name
from qru.generator.facts import ALWAYS_PLURAL, CATEGORIES, Thing, person_verb, relation
from qru.generator.labels import ROOMS
from qru.generator.phrasing import Fact
from qru.generator.subjects import Picture, Subject
from qru.generator.topics import Topic
from qru.inputs.phrases import IS_THERE, with_article

_SPORT_OF = {
    "tennis racket": "tennis", "baseball bat": "baseball", "baseball glove": "baseball",
    "frisbee": "frisbee", "skis": "skiing", "snowboard": "snowboarding", "surfboard": "surfing",
    "skateboard": "skateboarding",
}  # fmt: skip
_OTHER_SPORTS = ("soccer", "golf", "football", "basketball", "swimming", "hockey", "volleyball")
_OTHER_ANIMALS = ("lion", "monkey", "rabbit", "pig", "goat", "deer", "tiger", "fox", "camel")


def _topic(wordings: str, statement: str = "") -> Topic:
    return Topic(tuple(wordings.split("; ")), statement=statement)


COUNT = _topic(
    "how many {names} are there{at}; how many {names} can you see{at}; how many {names} are "
    "shown{at}; how many {names} are visible{at}; what is the number of {names}{at}"
)
EXISTS = Topic(tuple(f"{frame}{{at}}" for frame in IS_THERE))
_SEVERAL = _topic("is there more than one {name}{at}; are there several {names}{at}")
_SIDE = _topic(
    "which side {be} {s} on; on what side of the picture {be} {s}; {be} {s} on the left or the "
    "right; {be} {s} on the right or left side; {be} {s} to the right or to the left; "
    "what side of the photo {be} {s} on; where {be} {s}, left or right; in which half {be} {s}"
)
_HEIGHT = _topic("{be} {s} at the top or the bottom; {be} {s} near the bottom or the top")
_ON_SIDE = "{be} {s} on the SIDE; {be} {s} on the SIDE side; {be} {s} to the SIDE of the picture"


def box_facts(picture: Picture) -> Iterator[tuple[float, Fact]]:
    """Each with how readily it should be asked."""
    for thing in picture.things:
        subject = picture.subject(thing)
        yield from _about_number(picture, thing)
        yield from _about_position(picture, subject, thing)
        yield from _about_kind(picture, thing)
        for other in picture.things:
            if other is not thing:
                yield from _about_pair(picture, subject, thing, other)
    if picture.place in ROOMS and picture.place:
        rooms = (*ROOMS, "dining room", "garage")
        frames = "is this {a x}{at}; is the room {a x}{at}; was this taken in {a x}{at}"
        for fact in checks(
            picture, Fact(_topic("", frames), picture.scene(), picture.place), rooms
        ):
            yield 1, fact


def existence(kind: str, thing: Thing | None) -> Fact:
    name = everyday_name(kind)
    topic = _topic("are there any {name}{at}") if kind in ALWAYS_PLURAL else EXISTS
    subject = Subject(name, (), thing and Thing(kind, thing.boxes[:1]))
    return Fact(topic, subject, "yes" if thing else "no", thing, balance=kind)


def checks(picture: Picture, fact: Fact, rivals: Sequence[str]) -> Iterator[Fact]:
    """From "X is red": "is X red?", "is X blue?" and "is X red or blue?"."""
    rng, right = picture.rng, fact.answer
    if not fact.topic.statement or not (wrong := [r for r in rivals if r != right]):
        return
    rival = rng.choice(wrong)

    def worded(*options: str) -> Topic:
        bare, with_a = " or ".join(options), " or ".join(map(with_article, options))
        return _topic(fact.topic.statement.replace("{x}", bare).replace("{a x}", with_a))

    said = rng.choice((right, rival))
    yield Fact(
        worded(said), fact.subject, "yes" if said == right else "no", fact.found, is_check=True
    )
    yield Fact(
        worded(*rng.sample([right, rival], 2)), fact.subject, right, fact.found, is_check=True
    )


def _about_number(picture: Picture, thing: Thing) -> Iterator[tuple[float, Fact]]:
    if thing.countable:
        # Most things are alone; asking about each would teach "1".
        unnamed, count = Thing(thing.kind, thing.boxes), len(thing.boxes)
        subject = Subject(unnamed.name, (), unnamed)
        yield (0.5 if count == 1 else 4), Fact(COUNT, subject, str(count), thing)
        yield 0.15, Fact(_SEVERAL, subject, "yes" if count > 1 else "no", thing, "several")
        if thing.category == "animal" and _only_of_its_sort(picture, thing):
            animals = Subject("animals", (), thing)
            yield 0.5, Fact(COUNT, animals, str(count), thing)


def _about_position(
    picture: Picture, subject: Subject, thing: Thing
) -> Iterator[tuple[float, Fact]]:
    x, y = (thing.main_box[:2] + thing.main_box[2:]) / 2
    if thing.lone and thing.complete and abs(x - 0.5) > 0.1:
        side, said = "left" if x < 0.5 else "right", picture.rng.choice(("left", "right"))
        yield 0.9, Fact(_SIDE, subject, side, thing)
        topic = _topic(_ON_SIDE.replace("SIDE", said))
        yield 0.5, Fact(topic, subject, "yes" if said == side else "no", thing)
    if thing.lone and thing.complete and abs(y - 0.5) > 0.2:
        yield 0.15, Fact(_HEIGHT, subject, "top" if y < 0.5 else "bottom", thing)


def _only_of_its_sort(picture: Picture, thing: Thing) -> bool:
    return sum(other.category == thing.category for other in picture.things) == 1


def _about_kind(picture: Picture, thing: Thing) -> Iterator[tuple[float, Fact]]:
    if (sort := thing.category) and _only_of_its_sort(picture, thing):
        subject = Subject(sort, (), Thing(thing.kind, thing.boxes[:1]))
        wordings = (
            "what {name} is this{at}; what kind of {name} is shown{at}; what {name} can be seen{at}"
        )
        if sort == "animal" and not thing.lone:
            wordings = "what animals are these{at}; what kind of animals are shown{at}"
        frames = "is this {a x}{at}; is {s} {a x}; is that {name} {a x}{at}; do you see {a x}{at}"
        fact = Fact(_topic(wordings, frames), subject, everyday_name(thing.kind), thing)
        yield 0.8, fact
        rivals = [*map(everyday_name, CATEGORIES[sort]), *_OTHER_ANIMALS * (sort == "animal")]
        for check in checks(picture, fact, rivals):
            yield 0.5, check
    sports = {_SPORT_OF.get(other.kind) for other in picture.things} - {None}
    if (sport := _SPORT_OF.get(thing.kind)) and len(sports) == 1:
        frames = "is this sport {x}{at}; is the sport being played {x}{at}; is this {x}{at}"
        fact = Fact(_topic("", frames), picture.scene(), sport, thing)
        for check in checks(picture, fact, [*_SPORT_OF.values(), *_OTHER_SPORTS]):
            yield 0.4, check


def _about_pair(
    picture: Picture, subject: Subject, thing: Thing, other: Thing
) -> Iterator[tuple[float, Fact]]:
    if verb := person_verb(thing, other):
        yield 1, Fact(_topic(f"what {{be}} {{s}} {verb}"), subject, other.name, other)
    link = relation(other, thing)
    rivals = [t for t in picture.things if t is not thing and relation(t, thing) == link]
    if link and len(rivals) == 1 and other.kind != "person":
        wordings = f"what is {link} {{s}}; what can be seen {link} {{s}}"
        yield 0.6, Fact(_topic(wordings), subject, other.name, other)
    if thing.lone and other.lone:
        gap = float(np.sum(other.main_box[::2] - thing.main_box[::2])) / 2
        if abs(gap) > 0.2:
            topic = _topic(f"{{be}} {{s}} to the left or right of the {other.name}")
            yield 0.15, Fact(topic, subject, "left" if gap > 0 else "right", thing)
