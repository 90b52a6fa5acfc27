"""`qru train`, `ablate`, `generate` and `train-proposals`."""

import random
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from qru import distributed
from qru.checkpoint import load_checkpoint
from qru.data.captions import region_examples, training_captions
from qru.data.coco import Objects, coco_id, read_objects
from qru.data.datasets import Example, is_validation, read_dataset, write_json_lines
from qru.data.store import FeatureStore
from qru.data.tasks import read_datasets
from qru.errors import QRUError
from qru.evaluation import ablation
from qru.files import write_atomically
from qru.generator.everyday import everyday_questions
from qru.generator.generate import generate_questions
from qru.models import network_class
from qru.text import question_key
from qru.training import proposals
from qru.training import train as trainer
from qru.training.initial import Materials
from qru.training.recipe import DECODER_HEAD, Recipe, preset
from qru.training.text_vectors import common_words

EXTRA_WORDS = 6000


def _prepare(options: Namespace) -> tuple[Recipe, FeatureStore, Materials]:
    head = DECODER_HEAD if options.answer_head == "decoder" else ()
    embedding = f"question_embedding={options.question_embedding}"
    recipe = preset(options.preset).with_settings([*head, embedding, *options.set])
    materials = Materials(
        read_objects(options.boxes) if options.boxes else {},
        common_words(options.words, EXTRA_WORDS),
        options.skip_thoughts,
        options.glove,
    )
    spec = trainer.feature_spec(recipe, options.backbone_file, options.proposal_file)
    return recipe, FeatureStore(spec, options.features), materials


def train(options: Namespace) -> None:
    distributed.join()
    recipe, store, materials = _prepare(options)
    task = network_class(recipe.model).task
    examples = read_datasets(options.datasets, options.images, task)
    if task == "describe":
        examples = training_captions(examples)
        examples += region_examples(examples, materials.objects)
    trainer.train(
        examples,
        recipe,
        store,
        options.output,
        materials,
        lambda e: e.generated or not options.generated_bank,
    )


def ablate(options: Namespace) -> None:
    recipe, store, materials = _prepare(options)
    if recipe.model != "qru":
        raise QRUError("The paper's ablations are variants of QRU. Choose one of its presets.")
    variants = ablation.paper_variants(recipe)
    variants |= {text: recipe.with_settings(text.split(",")) for text in options.variant}
    if len({(v.backbone, v.side, v.proposals) for v in variants.values()}) > 1:
        raise QRUError("Variants share one feature store, so they cannot change the features.")
    training = read_datasets(options.datasets, options.images)
    test = read_datasets([options.test], options.images)
    scores = ablation.run_variants(variants, training, test, store, options.output, materials)
    print(ablation.comparison_table(scores))


def _training_photos(options: Namespace) -> dict[Path, Objects]:
    objects = read_objects(options.boxes)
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


def generate(options: Namespace) -> None:
    write: Callable[..., list[Example]] = generate_questions
    if options.teacher:
        teacher = load_checkpoint(options.teacher)
        spec, write = teacher.features, partial(everyday_questions, teacher=teacher)
    else:
        spec = trainer.feature_spec(preset("default"), proposal_file=options.proposal_file)
    known = (e for path in options.avoid for e in read_dataset(path, answers=False))
    examples = write(
        _training_photos(options),
        options.photos_folder.absolute().parent,
        FeatureStore(spec, options.features),
        options.per_photo,
        avoid={question_key(example.question) for example in known},
    )
    write_atomically(options.output, write_json_lines(examples))
    print(f"Wrote {len(examples)} generated questions to {options.output}.")


def train_proposals(options: Namespace) -> None:
    photos = _training_photos(options)
    chosen = random.Random(0).sample(list(photos), min(options.photos, len(photos)))
    boxes = {path: photos[path].boxes for path in chosen}
    proposals.train_proposals(boxes, preset("default").side, options.epochs, options.output)
