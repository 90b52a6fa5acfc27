"""Puts a fact into words: plainly, and in forms that the photo makes specific."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from qru.data.coco import is_plural, named_classes, plural
from qru.generator.facts import Thing
from qru.generator.subjects import Context, Picture, Subject
from qru.generator.topics import Topic
from qru.inputs.phrases import with_article

_ENDINGS = (
    " here", " in this photo", " in the picture", " in this image", " in this scene",
    " in this shot", " in the photograph",
)  # fmt: skip
_RELATION = re.compile(r"\b(next to|beside|by|near|close to|behind|in front|under|above|around)\b")
_SIDE = re.compile(r"\b(left|right|side|bottom)\b")
_WHERE = re.compile(r"\b(where|indoors|outdoors|outside|place|room|zoo|wild|captivity)\b")
_POINTING = re.compile(r"(is this|are these)($| (in|on|at|by|near|with|next|close|beside|around) )")
_ONE_OR_MANY = re.compile(r"{([^{}:]+):([^{}]+)}")
_POSSESSIVES = {"he": "his", "she": "her", "they": "their"}


@dataclass(frozen=True)
class Fact:
    topic: Topic
    subject: Subject
    answer: str
    found: Thing | None = None  # the thing that gives the answer
    balance: str = ""  # yes and no are kept equal among the facts that share this
    is_check: bool = False  # it offers answers, to which a context would add more

    @property
    def about_absent(self) -> bool:
        return not self.found and (self.answer == "0" or bool(self.balance))


@dataclass(frozen=True)
class Draft:
    fact: Fact
    question: str
    plain: str
    context: str = ""


def _suits(wording: str, subject: Subject, context: Context | None) -> bool:
    is_pronoun = not subject.article
    if is_pronoun and (context or re.search(r"{name|(on|of|in|to|behind) {s}(?!')", wording)):
        return False  # "he on the horse", "the shirt on he"
    if not context:
        return "{o}" not in wording
    has_room = re.search("{(s|at|o)}", wording) and "{s}'s" not in wording
    return bool(has_room and (context.thing or "{o}" not in wording))


def fill(wording: str, subject: Subject, context: Context | None = None) -> str | None:
    """None where this wording does not suit this subject and context."""
    if not _suits(wording, subject, context):
        return None
    placed = "{at}" in wording or "{o}" in wording
    phrase = f"{subject.phrase} {context.words}" if context and not placed else subject.phrase
    owner = _POSSESSIVES.get(subject.name) or phrase + ("'" if phrase.endswith("s") else "'s")
    his = "her" if subject.name in ("woman", "girl", "she") else "his"
    his = "their" if subject.many or subject.name in ("person", "child") else his
    one = subject.thing.singular if subject.thing and subject.name == subject.thing.name else ""
    slots = {
        "{s}'s": owner,
        "{s}": phrase,
        "{be}": "are" if subject.many else "is",
        "{do}": "do" if subject.many else "does",
        "{his}": his if "person" in subject.sorts or subject.many else "its",
        "{names}": subject.name if subject.many else plural(one or subject.name),
        "{a name}": with_article(one or subject.name),
        "{name}": one or subject.name,
        "{at}": f" {context.words}" if context else "",
        "{o}": f"the {context.thing.name}" if context and context.thing else "",
    }
    if subject.many and not one:
        wording = wording.replace("{name} is this", "{name} are these").replace(
            "{name} is", "{name} are"
        )
    if context and context.thing and (not context.thing.lone or is_plural(context.thing.name)):
        wording = wording.replace("is {o}", "are {o}")
    for slot, text in slots.items():
        wording = wording.replace(slot, text)
    return _ONE_OR_MANY.sub(r"\2" if subject.many else r"\1", wording)


class Writer:
    def __init__(self, picture: Picture, is_new: Callable[[str], bool]) -> None:
        """`is_new` tells our own sentences from those that someone else has published."""
        self.picture, self.rng, self.is_new = picture, picture.rng, is_new

    def plain(self, fact: Fact) -> Iterator[Draft]:
        if question := self._worded(fact.topic, fact.subject, None):
            yield Draft(fact, question, self._family(fact.topic, fact.subject))

    def specific(self, fact: Fact, count: int) -> Iterator[Draft]:
        topic, subject = fact.topic, fact.subject
        # Naming the answer would give it away, and naming a thing twice reads badly.
        unsaid = {
            fact.answer,
            *named_classes(f"{fact.answer}, {topic.wordings[0]}, {subject.name}"),
        }
        asked = topic.wordings[0]
        if fact.is_check or _SIDE.search(asked) or fact.about_absent:
            return
        contexts = [c for c in self.picture.contexts(subject, unsaid) if c.key not in asked]
        if _WHERE.search(asked):  # a place would answer it
            contexts = [context for context in contexts if context.thing]
        if _RELATION.search(asked):  # "next to the cup next to the bowl" reads badly
            contexts = [context for context in contexts if not _RELATION.search(context.words)]
        for context in contexts[:count]:
            if question := self._worded(topic, subject, context):
                yield Draft(fact, question, self._family(topic, subject), context.key)

    def named(self, fact: Fact) -> Iterator[Draft]:
        """Gives "the zebras" as the specific form of "they", and "the red bus" of "the bus"."""
        topic, subject = fact.topic, fact.subject
        if "{s}" not in topic.wordings[0]:
            return
        color, vague = self.picture.colors.get(subject.name), self.picture.vaguer(subject)
        if color and "color" not in topic.wordings[0] and self.rng.random() < 0.3:
            vague, subject = subject, replace(subject, article=f"the {color} ")
        if vague and (question := self._worded(topic, subject, None)):
            added = subject.phrase.split()[1]
            yield Draft(fact, question, self._family(topic, vague), f"={added}")
            yield from self.plain(replace(fact, subject=vague))

    def _family(self, topic: Topic, subject: Subject) -> str:
        return f"{next(filter(None, (fill(w, subject) for w in topic.wordings)), '')}?"

    def _worded(self, topic: Topic, subject: Subject, context: Context | None) -> str | None:
        wordings = sorted(
            topic.wordings, key=lambda w: self.rng.expovariate(1 + (w == topic.wordings[0]))
        )
        texts = [text for wording in wordings if (text := fill(wording, subject, context))]
        # "What animal is this" takes neither a context nor "in this photo" well.
        smooth = [text for text in texts if not _POINTING.search(text)]
        if context:
            made_for_it = [fill(w, subject, context) for w in wordings if "{o}" in w]
            smooth = [*filter(None, made_for_it), *smooth]
            options = [f"{text}?" for text in smooth or texts]
        else:
            ended = [
                f"{text}{ending}?"
                for text in smooth
                for ending in _ENDINGS
                if not re.search("photo|picture", text)
            ]
            self.rng.shuffle(ended)
            options = [*(f"{text}?" for text in texts), *ended, *(f"{t} here?" for t in texts)]
        return next(filter(self.is_new, options), None)
