"""Whom or what a question can be about in one photo, and the words that make that specific."""

import random
from dataclasses import dataclass, field

import numpy as np

from qru.data.coco import is_plural
from qru.generator.facts import CATEGORIES, SPORTS, Thing, class_span, person_verb, relation
from qru.generator.labels import PLACES, ROOMS
from qru.generator.nouns import links
from qru.vision.boxes import area

_SYNONYMS = {
    "next to": ("next to", "next to", "beside", "by"),
    "near": ("near", "near", "close to"),
}
_INDOOR_PLACES, _INDOOR_KINDS = (
    (*ROOMS, "restaurant", "store"),
    ("couch", "bed", *class_span("toilet", "keyboard"), *class_span("microwave", "book")),
)
_PRONOUNS = {"man": "he", "boy": "he", "woman": "she", "girl": "she"}
_COMPANY = {
    "sport": SPORTS,
    "ride": ("bicycle", "motorcycle", "horse", "elephant", "skateboard", "surfboard", "snowboard"),
    "food": CATEGORIES["food"],
    "device": ("laptop", "remote", "cell phone"),
}


@dataclass(frozen=True)
class Subject:
    name: str  # "" for the scene as a whole
    sorts: tuple[str, ...]  # headings in topics.txt
    thing: Thing | None = None
    article: str = "the "

    @property
    def many(self) -> bool:
        return (
            is_plural(self.name) or self.name == "they" or bool(self.thing and not self.thing.lone)
        )

    @property
    def phrase(self) -> str:
        return self.article + self.name


@dataclass(frozen=True)
class Context:
    key: str  # equal wherever the same thing is added
    words: str  # what follows the subject, such as "on the table"
    thing: Thing | None = None


@dataclass
class Picture:
    """What is known of one photo."""

    things: list[Thing]
    place: str | None
    rng: random.Random
    colors: dict[str, str] = field(default_factory=dict)  # by a subject's name

    def scene(self) -> Subject:
        indoors = self.place in _INDOOR_PLACES or any(t.kind in _INDOOR_KINDS for t in self.things)
        return Subject("", ("scene", self.place or "", *["open air"] * (not indoors)))

    def subject(self, thing: Thing) -> Subject:
        if thing.kind != "person":
            return Subject(thing.name, (thing.category or "artifact", thing.kind), thing)
        kinds = {other.kind for other in self.things}
        company = [f"person with {sort}" for sort, own in _COMPANY.items() if kinds & set(own)]
        return Subject(thing.name, ("person", *company, *["one person"] * thing.lone), thing)

    def vaguer(self, subject: Subject) -> Subject | None:
        """The same subject as someone would put it who leaves the rest to the photo."""
        if not (thing := subject.thing):
            return None
        names = []
        if thing.kind == "person" and thing.lone:
            names = ["the person", "this person", *[_PRONOUNS.get(thing.name, "")] * 2]
            names += ["the child"] * 2 * (thing.name in ("boy", "girl"))
        elif thing.category in ("animal", "vehicle", "food"):
            sort = thing.category + ("" if thing.lone or thing.category == "food" else "s")
            names = [f"the {sort}", f"{'these' if sort.endswith('s') else 'this'} {sort}"]
        if not thing.lone and (thing.kind == "person" or thing.category == "animal"):
            names.append("they")
        if not (names := [name for name in names if name and name.split()[-1] != subject.name]):
            return None
        article, _, name = self.rng.choice(names).rpartition(" ")
        uncounted = None if name == "food" else thing
        return Subject(name, subject.sorts, uncounted, article and f"{article} ")

    def contexts(self, subject: Subject, unsaid: set[str]) -> list[Context]:
        """Likelier ones first. None names a class in `unsaid`, or the subject's own."""
        found = []
        for anchor in self.things:
            own = bool(subject.thing and anchor.kind == subject.thing.kind)
            if not own and anchor.kind not in unsaid and (link := self._link(subject, anchor)):
                weight = float(np.sqrt(area(anchor.boxes).sum())) + 0.15
                weight *= 0.15 if anchor.kind == "person" else 1
                found.append((weight, Context(anchor.kind, f"{link} the {anchor.name}", anchor)))
        placeless = {"place", "body"}.intersection(subject.sorts)  # "the tail at the zoo"
        if self.place and not placeless and self.place not in (subject.name, "sky", *unsaid):
            found.append((0.15, Context(self.place, f"{PLACES[self.place]} {self.place}")))
        found.sort(key=lambda pair: self.rng.expovariate(pair[0]))
        return [context for _, context in found]

    def _link(self, subject: Subject, anchor: Thing) -> str | None:
        if not subject.name:
            return self.rng.choice(("near", "around", "in this photo of", "in the picture with"))
        if not (thing := subject.thing):
            sort = subject.sorts[0] if subject.sorts else ""
            return self.rng.choice(links(subject.name, sort, anchor) or [None])
        if subject.name.removesuffix("s") == anchor.category:
            return None  # "what animal is near the dog" would have two answers
        link, verb = relation(thing, anchor), person_verb(thing, anchor)
        if verb or (thing.kind == "person" and anchor.kind in (*SPORTS, *CATEGORIES["food"])):
            link = "on" if verb == "riding" else "with"
        elif thing.kind == "person" and anchor.kind == "dining table":
            link = "at"
        elif thing.kind == "dining table" and anchor.kind != "person":
            link = "with"
        if not link or link.startswith("to the"):
            apart = "in the room with" if self.place in ROOMS else "in the photo with"
            return apart if self.rng.random() < 0.4 else None
        return self.rng.choice(_SYNONYMS.get(link, (link,)))
