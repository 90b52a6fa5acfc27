"""Before training on COCO: `qru train-proposals`, `train-finder`, `teach`, `generate`."""

import random
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path

from qru.data.captions import read_captions, training_captions
from qru.data.coco import Objects, coco_id, is_rare, read_objects
from qru.data.datasets import Example, is_validation, photo_paths, read_dataset, write_json_lines
from qru.data.store import FeatureStore
from qru.data.tasks import TASKS
from qru.data.things import read_things
from qru.generator.generate import RARE_PHOTO_FACTOR, Pictures, generate_questions
from qru.generator.open_questions import Sightings, open_questions
from qru.inputs.text import question_key
from qru.networks.heads import SoftmaxHead
from qru.support.errors import QRUError
from qru.support.files import require_not_an_input, write_atomically
from qru.trained.finder_file import finder_bytes
from qru.training import finder, proposals, teaching
from qru.training.blip import Teacher
from qru.training.corpus import split
from qru.training.materials import choose_finder, common_words
from qru.training.recipe import preset

TEACHER_ANSWERS = 2000


def _require_new_output(options: Namespace) -> None:
    given = [value for name, value in vars(options).items() if name != "output"]
    paths = [path for value in given for path in (value if isinstance(value, list) else [value])]
    require_not_an_input(options.output, [path for path in paths if isinstance(path, Path)])


def _training_photos(options: Namespace, objects: dict[int, Objects]) -> dict[Path, Objects]:
    _require_new_output(options)
    photos = {
        path: objects[number]
        for path in sorted(options.photos_folder.absolute().iterdir())
        if (number := coco_id(path) or -1) in objects and not is_validation(path.name)
    }
    if not photos:
        raise QRUError(
            f"{options.photos_folder} has no training photo with boxes in {options.boxes}."
        )
    return photos


def _store(options: Namespace) -> FeatureStore:
    spec = preset("default").features.spec(proposal_file=options.proposal_file)
    return FeatureStore(spec, options.features)


def _questions(paths: list[Path], options: Namespace) -> list[Example]:
    """Those about training photos."""
    return split(TASKS["answer"].read_all(paths, options.photos_folder.absolute().parent))[0]


def _sightings(options: Namespace, asked: list[Example]) -> Sightings:
    return Sightings(choose_finder(options.finder_file), read_things(options.wordnet), asked)


def train_proposals(options: Namespace) -> None:
    photos = _training_photos(options, read_objects(options.boxes, any_class=True))
    chosen = random.Random(0).sample(list(photos), min(options.photos, len(photos)))
    boxes = {path: photos[path].boxes for path in chosen}
    side = preset("default").features.side
    proposals.train_proposals(boxes, side, options.epochs, options.output)


def train_finder(options: Namespace) -> None:
    _require_new_output(options)
    examples = TASKS["answer"].read_all(options.datasets, options.images)
    nouns, extra = (
        read_things(options.wordnet),
        common_words([options.wordnet / "index.noun"], None),
    )
    things = finder.known_things(split(examples)[0], nouns, extra)
    if options.captions:
        examples += training_captions(read_captions(options.captions, options.images))
    objects = read_objects(options.boxes) if options.boxes else {}
    trained = finder.train_finder(examples, things, _store(options), objects)
    write_atomically(options.output, finder_bytes(trained))


def teach(options: Namespace) -> None:
    objects = read_objects(options.boxes)
    photos, store, rng = _training_photos(options, objects), _store(options), random.Random(0)
    asked = _questions(options.questions, options)
    answers = SoftmaxHead.commonest(Counter(e.answer for e in asked), TEACHER_ANSWERS)
    teacher = Teacher(answers, options.side, options.bfloat16)
    sightings = _sightings(options, asked)
    store.extract(photo_paths(asked))
    pictures, lender = Pictures(photos, store), teaching.Lender(asked, store, objects)

    def questions_for(image: str, photo: Path) -> list[Example]:
        picture = pictures[photo]
        sighted = sightings.choose(picture, store.features(photo))
        own = open_questions(picture, sighted, options.generated)
        wanted = options.borrowed * RARE_PHOTO_FACTOR ** is_rare(photos[photo])
        borrowed = lender.borrow(photo, wanted, picture.rng)
        return [
            Example(image, photo, text, "", "", 0, generated=text in own, context=own.get(text, ""))
            for text in dict.fromkeys([*own, *borrowed])
        ]

    # The rarer photos tend to come first, in case the run is never finished.
    order = sorted(
        pictures.objects, key=lambda p: rng.expovariate(RARE_PHOTO_FACTOR ** is_rare(photos[p]))
    )
    root = options.photos_folder.absolute().parent
    done = {e.image for path in options.skip for e in read_dataset(path, root)}
    named = {photo.relative_to(root).as_posix(): photo for photo in order}
    wanted = {image: photo for image, photo in named.items() if image not in done}
    teaching.teach(wanted, questions_for, teacher, options.output)


def generate(options: Namespace) -> None:
    if options.teacher_labels and not options.questions:
        raise QRUError("--teacher-labels needs the --questions that `qru teach` was given.")
    pictures = Pictures(_training_photos(options, read_objects(options.boxes)), _store(options))
    known = (e for path in options.avoid for e in read_dataset(path, answers=False))
    avoid = set(map(question_key, {example.question for example in known}))
    labels: dict[Path, list[Example]] = defaultdict(list)
    for label in _questions(options.teacher_labels, options):
        labels[label.photo or Path()].append(label)
    sightings = _sightings(options, _questions(options.questions, options)) if labels else None
    root = options.photos_folder.absolute().parent
    examples = generate_questions(pictures, root, options.per_photo, avoid, labels, sightings)
    write_atomically(options.output, write_json_lines(examples))
    print(f"Wrote {len(examples)} generated questions to {options.output}.")
