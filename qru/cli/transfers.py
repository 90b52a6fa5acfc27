"""`qru download` and `qru space`."""

from argparse import Namespace

from qru.data.download import DATASETS, download_dataset
from qru.errors import QRUError, require_choice
from qru.space import stage_space, upload_space


def download(options: Namespace) -> None:
    for name in options.names:
        require_choice("dataset", name, DATASETS)
    for name in options.names:
        print(f"{name} is in {download_dataset(name, options.output, options.mirror)}.")


def space(options: Namespace) -> None:
    if not options.repo and not options.dry_run:
        raise QRUError("Name the Space as OWNER/NAME, or pass --dry-run.")
    stage_space(options.output, options.hardware)
    print(f"Staged the Space in {options.output}.")
    if not options.dry_run:
        print(f"Uploaded to {upload_space(options.output, options.repo, options.hardware)}.")
