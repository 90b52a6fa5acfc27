import random
import re
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qru.data.coco import CLASSES, Objects, named_classes
from qru.data.datasets import Example, read_dataset
from qru.generator.box_facts import COUNT, box_facts
from qru.generator.facts import Thing, relation, visible_things
from qru.generator.generate import balance_yes_no
from qru.generator.open_questions import open_questions, taught_facts
from qru.generator.phrasing import Draft, Fact, Writer, fill
from qru.generator.subjects import Picture, Subject
from qru.generator.topics import topics
from qru.inputs.text import question_key
from qru.training.coverage import covering_sample


def thing(kind, *box):
    return Thing(kind, np.array([box]))


def random_picture(seed):
    rng = random.Random(seed)
    kinds = rng.choices(["person", *rng.sample([k for k in CLASSES if k != "orange"], 3)], k=6)
    low = np.random.default_rng(seed).random((6, 2)) * 0.7
    things = visible_things(Objects(kinds, np.hstack([low, low + 0.25])))
    return kinds, Picture(things, "kitchen", rng)


def labels_for(questions, chance=0.9):
    answers = {q: "red" if q.startswith(("wh", "how")) else "yes" for q in questions}
    return [
        Example("a", None, q, a, "", 0, generated=True, shares=((a, chance),), context=questions[q])
        for q, a in answers.items()
    ]


SIGHTINGS = SimpleNamespace(sorts={"wall": "artifact"}, subject=lambda n: Subject(n, ("artifact",)))


def test_relations():
    table, cup = thing("dining table", 0, 0.5, 1, 1), thing("cup", 0.1, 0.5, 0.2, 0.7)
    assert (relation(cup, table), relation(table, cup)) == ("on", None)
    assert relation(cup, thing("bowl", 0.22, 0.5, 0.4, 0.7)) == "next to"
    assert relation(cup, thing("bowl", 0.7, 0.5, 0.9, 0.7)) == "to the left of"


def test_every_topic_can_be_put_plainly():
    for topic in {topic for group in topics().values() for topic in group}:
        assert not re.search("[{}<>|]", fill(topic.wordings[0], Subject("dog", ())))


@given(st.integers(0, 10_000))
def test_box_facts_agree_with_the_boxes(seed):
    kinds, picture = random_picture(seed)
    for _, fact in box_facts(picture):
        if fact.topic == COUNT:
            assert int(fact.answer) == kinds.count(fact.found.kind)
        elif fact.topic.wordings[0].startswith("which side"):
            assert (fact.answer == "left") == (fact.found.main_box[::2].mean() < 0.5)


@given(st.integers(0, 10_000))
def test_a_specific_form_adds_one_thing_that_the_photo_has(seed):
    kinds, picture = random_picture(seed)
    labels = labels_for(open_questions(picture, [], 20))
    facts = [fact for fact, _ in taught_facts(picture, labels, SIGHTINGS)]
    assert len(facts) >= 10
    for fact in facts + [fact for _, fact in box_facts(picture)]:
        for draft in Writer(picture, lambda _: True).specific(fact, 3):
            added = set(named_classes(draft.question)) - set(
                named_classes(f"{draft.plain} {fact.subject.name}")
            )
            assert added == {draft.context} & set(kinds) and draft.context in (*kinds, "kitchen")
            assert not added & set(named_classes(fact.answer))
            assert len(re.findall(r"\b(next to|beside|near|close to)\b", draft.question)) <= 1
            assert not re.search("[{}]", draft.question)


def test_they_become_the_zebras():
    zebras = Thing("zebra", np.array([[0, 0, 0.4, 0.4], [0.5, 0.5, 0.9, 0.9]]))
    picture = Picture([zebras], None, random.Random(0))
    doing = next(t for t in topics()["animal"] if t.wordings[0].endswith("doing"))
    writer = Writer(picture, lambda question: "busy" not in question)
    fact = Fact(doing, picture.subject(zebras), "grazing")
    twins = {(d.plain, d.question) for _ in range(20) for d in writer.named(fact) if d.context}
    assert ("what are they doing?", "what are the zebras doing?") in twins


def test_only_sure_labels_about_confirmed_things_are_facts():
    picture = Picture([], None, random.Random(0))
    asked = open_questions(picture, [SIGHTINGS.subject("wall")], 3)
    assert list(taught_facts(picture, labels_for(asked), SIGHTINGS))
    assert not list(taught_facts(picture, labels_for(asked, chance=0.3), SIGHTINGS))
    del asked["is there a wall?"]
    assert not list(taught_facts(picture, labels_for(asked), SIGHTINGS))


@given(st.lists(st.tuples(st.sampled_from(["dog", "cat"]), st.sampled_from(["yes", "no"]))))
def test_yes_and_no_are_balanced_for_each_thing(pairs):
    drafts = [(None, Draft(Fact(COUNT, None, a, balance=kind), "q", "q")) for kind, a in pairs]
    kept = Counter((d.fact.balance, d.fact.answer) for _, d in balance_yes_no(drafts))
    for kind in ("dog", "cat"):
        most = min(pairs.count((kind, "yes")), pairs.count((kind, "no")))
        assert kept[kind, "yes"] == kept[kind, "no"] == most


def test_the_command_avoids_published_questions_and_held_out_photos(
    run, shapes, features, tmp_path
):
    rows = "".join(f"{n}\t16\t0.25\t0.5\t0.4\t0.4\n" for n in (3, 4, 20))
    (tmp_path / "boxes.tsv").write_text("image_id\tclass\tcx\tcy\tw\th\n" + rows)

    def generated(name, *more):
        options = ["--boxes", tmp_path / "boxes.tsv", "--features", features, "--per-photo", 20]
        assert (
            run("generate", shapes.parent / "train2014", *options, "-o", tmp_path / name, *more)[0]
            == 0
        )
        return read_dataset(tmp_path / name, shapes.parent)

    first, second = generated("a.jsonl"), generated("b.jsonl", "--avoid", tmp_path / "a.jsonl")
    assert {e.photo.stem[-2:] for e in first} == {"03", "04"} and all(e.generated for e in first)
    assert second and not {question_key(e.question) for e in first} & {
        question_key(e.question) for e in second
    }
    refusal = run(
        "generate",
        shapes.parent / "train2014",
        "--boxes",
        tmp_path / "boxes.tsv",
        "-o",
        tmp_path / "boxes.tsv",
    )
    assert refusal[0] == 1 and (tmp_path / "boxes.tsv").read_text().endswith(rows)


@pytest.mark.parametrize("limit", [3, 100])
def test_a_bank_covers_other_questions_before_it_repeats_one(limit):
    def example(question, plain, context=""):
        return Example("a", "a", question, "x", "", 0, plain=plain, context=context)

    common = [example(f"spelling {n} of it", "it", "dog") for n in range(50)]
    chosen = covering_sample(
        [*common, example("rare", "rare"), example("it by a cat", "it", "cat")], limit
    )
    assert sorted(e.context for e in chosen) == ["", "cat", "dog"]


@pytest.mark.parametrize(
    ("noun", "sort", "kind", "words"),
    [
        ("surfer", "person", "person", []),
        ("kitty", "animal", "cat", []),
        ("airliner", "vehicle", "airplane", []),
        ("desks", "artifact", "dining table", []),
        ("shirt", "garment", "tennis racket", []),
        ("shirt", "garment", "person", ["on the person"]),
        ("beak", "body", "bird", ["of the bird"]),
        ("tires", "artifact", "truck", ["of the truck"]),
        ("beach", "place", "kite", ["with the kite"]),
    ],
)
def test_a_context_is_never_the_subject_again_and_is_joined_naturally(noun, sort, kind, words):
    picture = Picture([thing(kind, 0.1, 0.1, 0.6, 0.6)], None, random.Random(0))
    assert [c.words for c in picture.contexts(Subject(noun, (sort,)), set())] == words


def test_what_is_said_of_several_is_plural():
    for sort in ("person", "animal", "airplane", "train"):
        for wording in (wording for topic in topics()[sort] for wording in topic.wordings):
            assert not re.match("are the things an? ", fill(wording, Subject("things", ())) or "")


def test_nobody_asks_about_the_weather_in_a_room_or_names_the_place_that_is_asked_for():
    def asked(place, kind):
        picture = Picture([thing(kind, 0.1, 0.1, 0.6, 0.6)], place, random.Random(0))
        labels = labels_for(open_questions(picture, [], 500))
        writer, facts = Writer(picture, lambda _: True), taught_facts(picture, labels, SIGHTINGS)
        return [draft.question for fact, _ in facts for draft in writer.specific(fact, 3)]

    assert not any("rain" in question for question in asked("kitchen", "cup"))
    outside = asked("field", "cow")
    assert "is it raining in the field?" in outside
    assert not any("doors" in question and "field" in question for question in outside)
