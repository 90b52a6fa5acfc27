"""`qru app`."""

import os
from argparse import Namespace
from importlib import import_module


def app(options: Namespace) -> None:
    os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
    if os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "true"):
        import_module("spaces")  # it must come before torch first touches CUDA

    from qru.ui.resources import Resources
    from qru.ui.server import serve

    resources = Resources(
        options.model, options.bank, options.compare, options.dataset, options.images,
        options.features, options.captions,
    )  # fmt: skip
    serve(resources, options.host, options.port).block_thread()
