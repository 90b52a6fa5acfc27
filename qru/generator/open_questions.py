"""The questions that boxes cannot answer: chosen for a teacher, and read back as facts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import torch

from qru.data.coco import CLASS_OF_NAME, is_plural
from qru.data.datasets import Example
from qru.generator.nouns import SORT_OF_NOUN
from qru.generator.phrasing import Fact, fill
from qru.generator.subjects import Picture, Subject
from qru.generator.topics import Topic, topics
from qru.inputs.phrases import COLORS, presumed_things, with_article
from qru.inputs.text import FUNCTION_WORDS, question_key, tokenize
from qru.networks.finder import Finder
from qru.vision.boxes import area

LEAST_ASKED = 5  # times that people must have asked about a noun
LEAST_EVIDENCE = 1.2
SIGHTINGS = 3  # nouns without boxes, for each photo
SURE_YES_OR_NO, SURE_OTHERWISE, SURE_THERE = 0.7, 0.4, 0.7
_EVASIONS = (
    "nothing", "none", "unknown", "not sure", "no one", "nowhere", "not possible", "multi", "0",
)  # fmt: skip
_key = cache(question_key)


class Sightings:
    """Things without a box in COCO, which people ask about and the finder sees."""

    def __init__(self, finder: Finder, sorts: Mapping[str, str], asked: Sequence[Example]) -> None:
        phrases = (presumed_things(tokenize(e.question), finder.things) for e in asked)
        counts = Counter(named[-1] for found in phrases for named in found)
        self.finder, self.sorts = finder, {**sorts, **SORT_OF_NOUN}
        self.nouns = [
            noun
            for noun, count in counts.most_common()
            if count >= LEAST_ASKED and self.sorts.get(noun) and noun not in CLASS_OF_NAME
        ]
        self._rows = torch.tensor([finder.things[noun] for noun in self.nouns], dtype=torch.long)
        self._interest = 0.35 * np.log([counts[noun] for noun in self.nouns])

    def subject(self, noun: str) -> Subject:
        sort = self.sorts[noun]
        alone = sort == "person" and not is_plural(noun)
        return Subject(noun, (sort, noun, *["one person"] * alone))

    @torch.no_grad()
    def choose(self, picture: Picture, features: np.ndarray) -> list[Subject]:
        regions = torch.from_numpy(features).float()[None]
        evidence = self.finder(regions, torch.ones(regions.shape[:2]).bool(), self._rows)[0].numpy()
        luck = np.random.default_rng(picture.rng.getrandbits(32)).gumbel(size=len(evidence))
        ranked = np.argsort(-(evidence.clip(max=3) + self._interest + 0.6 * luck))
        seen = [self.nouns[row] for row in ranked if evidence[row] > LEAST_EVIDENCE]
        if all(thing.kind != "person" for thing in picture.things):
            seen = [noun for noun in seen if self.sorts[noun] not in ("person", "garment")]
        return [self.subject(noun) for noun in seen[:SIGHTINGS]]


def _topics_of(subject: Subject) -> list[Topic]:
    found = [topic for sort in dict.fromkeys(subject.sorts) for topic in topics().get(sort, ())]
    return [topic for topic in found if subject.name or "{s}" not in topic.wordings[0]]


def _asked(topic: Topic, subject: Subject) -> str:
    return f"{fill(topic.wordings[0], subject)}?"


def _is_there(noun: str) -> str:
    return f"are there {noun}?" if is_plural(noun) else f"is there {with_article(noun)}?"


def open_questions(picture: Picture, sighted: Sequence[Subject], count: int) -> dict[str, str]:
    """About `count` questions for a teacher, each with its subject's name if that has no box."""
    shares = [(picture.scene(), 1.0)]
    for thing in picture.things:
        size = float(np.sqrt(area(thing.boxes).sum()).clip(max=0.7))
        shares.append((picture.subject(thing), (4 if thing.kind == "person" else 3) * size))
    offers = [
        (picture.rng.expovariate(share * topic.weight / total), _asked(topic, subject))
        for subject, share in shares
        if (total := sum(topic.weight for topic in _topics_of(subject)))
        for topic in _topics_of(subject)
    ]
    chosen: dict[str, str] = {}
    for subject in sighted:
        if own := _topics_of(subject):
            drawn = picture.rng.choices(own, [topic.weight for topic in own], k=2)
            questions = [_is_there(subject.name), *(_asked(topic, subject) for topic in drawn)]
            chosen |= dict.fromkeys(questions, subject.name)
    return chosen | {question: "" for _, question in sorted(offers)[: max(0, count - len(chosen))]}


def taught_facts(
    picture: Picture, labels: Sequence[Example], sightings: Sightings
) -> Iterator[tuple[Fact, Example]]:
    """What the teacher is sure of, among its labels for this photo, whoever first asked them."""
    replies = {question_key(label.question): label for label in labels if label.shares}

    def reply(question: str) -> Example | None:
        return replies.get(_key(question))

    subjects = [picture.scene(), *map(picture.subject, picture.things)]
    for noun in dict.fromkeys(
        label.context for label in labels if label.context in sightings.sorts
    ):
        if (there := reply(_is_there(noun))) and dict(there.shares).get("yes", 0) >= SURE_THERE:
            subjects.append(sightings.subject(noun))
    for subject in subjects:
        for topic in _topics_of(subject):
            label = reply(_asked(topic, subject))
            if label and _is_sure(label) and label.answer != subject.name:
                if topic.wordings[0] == "what color {be} {s}" and label.answer in COLORS:
                    picture.colors[subject.name] = label.answer
                yield Fact(topic, subject, label.answer), label


def _is_sure(label: Example) -> bool:
    closed = label.answer in ("yes", "no")
    fits = closed != label.question.startswith(("what", "wh", "how")) or " or " in label.question
    sure = label.shares[0][1] >= (SURE_YES_OR_NO if closed else SURE_OTHERWISE)
    # Borrowed questions may have been answered by one token, which only a short answer fits in.
    whole = label.generated or closed or label.answer in COLORS
    bare = label.answer in FUNCTION_WORDS and not closed and " or " not in label.question
    return sure and fits and whole and not bare and label.answer not in _EVASIONS
