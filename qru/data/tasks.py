"""The examples that each kind of model learns from and is scored on."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from qru.data.captions import read_captions
from qru.data.datasets import Example, answer_kind, read_dataset

log = logging.getLogger(__name__)

QUESTION_TYPES = ("yes/no", "number", "other")


def read_task(task: str, path: Path, images: Path | None, answers: bool = True) -> list[Example]:
    if task == "describe":
        return read_captions(path, images)
    examples = read_dataset(path, images, answers)
    return [_typed(example) for example in examples] if task == "classify" else examples


def read_datasets(
    paths: Iterable[Path], images: Path | None = None, task: str = "answer"
) -> list[Example]:
    examples: list[Example] = []
    for path in paths:
        found = read_task(task, path, images)
        missing = sum(example.photo is None for example in found)
        log.info("%s: %d examples, of which %d have no photo.", path, len(found), missing)
        examples += found
    return examples


def _typed(example: Example) -> Example:
    kind = example.kind if example.kind in QUESTION_TYPES else answer_kind(example.answer)
    return replace(example, photo=None, answer=kind, kind=kind, votes=(), choices=())
