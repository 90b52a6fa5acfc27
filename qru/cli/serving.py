"""`qru app`."""

import os
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module


def app(options: Namespace) -> None:
    os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
    if os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "true"):
        import_module("spaces")  # it must come before torch first touches CUDA

    from qru.ui.resources import Resources

    # Loading the model mostly runs outside the interpreter lock, so Gradio is imported meanwhile.
    with ThreadPoolExecutor(1) as pool:
        gradio_imported = pool.submit(import_module, "gradio")
        resources = Resources(
            options.model, options.bank, options.compare, options.dataset, options.images,
            options.features,
        )  # fmt: skip
        gradio_imported.result()

    from qru.ui.server import serve

    serve(resources, options.host, options.port).block_thread()
