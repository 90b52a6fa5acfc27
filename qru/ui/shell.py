"""The page as it arrives: its controls, and empty places that its script fills."""

import hashlib

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from qru.inputs.samples import SAMPLES
from qru.support import limits
from qru.support.files import bundled
from qru.ui.guard import TOO_LARGE
from qru.ui.orders import MAX_BLUR, Display
from qru.ui.resources import Resources
from qru.ui.views.export import LAYOUT_NAMES, MEDIA_TYPES
from qru.ui.views.thumbnails import thumbnail
from qru.vision.boxes import MAX_REGIONS

STYLE_NAMES = {"faint": "Faint", "mask": "Paper's mask", "heat": "Heat"}
METHOD_NAMES = {
    "adaptive": "Learned",
    "varied": "Learned",
    "learned": "Learned",
    "edge-boxes": "Edge Boxes",
    "structured-edge-boxes": "Structured edges",
    "none": "Whole photo",
}


def edition(resources: Resources) -> str:
    """Differs between servers that would answer one order differently, or with another script."""
    model = resources.model
    facts = model.checkpoint.digest, model.checkpoint.features.identity, resources.answering_models
    digest = hashlib.sha256(repr(facts).encode())
    for file in sorted(bundled("assets").rglob("*.*")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def shell(resources: Resources) -> str:
    model, methods = resources.model, resources.model.front_end.proposal_methods
    settings = {
        "edition": edition(resources),
        "examples": [{"name": name, "question": s.question} for name, s in SAMPLES.items()],
        "proposals": methods[0],
        "firstDrawnNumber": MAX_REGIONS,
        "maxFileBytes": limits.MAX_FILE_BYTES,
        "tooLarge": TOO_LARGE,
    }
    templates = Environment(
        loader=FileSystemLoader(bundled("assets")), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("page.html").render(
        settings=settings,
        samples=SAMPLES,
        thumbnail=thumbnail,
        layers=model.layers,
        methods={method: METHOD_NAMES[method] for method in methods},
        styles=STYLE_NAMES,
        display=Display(),
        max_blur=MAX_BLUR,
        layouts=LAYOUT_NAMES,
        formats=MEDIA_TYPES,
        limits=limits,
        resources=resources,
    )
