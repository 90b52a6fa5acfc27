"""Figures and numbers to download. They travel inside the page, so none is stored."""

import json

from markupsafe import Markup

from qru.markup import data_url, join, note, tag
from qru.ui.orders import Order
from qru.ui.resources import Resources

MEDIA_TYPES = {"png": "image/png", "pdf": "application/pdf", "svg": "image/svg+xml"}
LAYOUT_NAMES = {
    2: "Slide: every stage of this question",
    1: "Figure 1: photo, mask and neighbours",
    3: "Figure 3: retrieval table",
    4: "Figure 4: ticked questions about this photo",
    5: "Figure 5: ticked questions about all photos",
}


def figure(resources: Resources, order: Order) -> Markup:
    from qru import figures  # matplotlib would slow every start

    chosen, display = order.figure, order.display
    if not (cases := list(dict.fromkeys(chosen.cases))):
        return note("Ask a question, and tick those that the figure should show.")
    figures.require_panel_count(len(cases))
    results = [resources.scenes.result(case, display.neighbours) for case in cases]
    drawn = figures.make_figure(
        results, chosen.layout, chosen.layer, display.style, display.blur, display.outlines,
        confidence=True,
    )  # fmt: skip
    files = {kind: figures.figure_bytes(drawn, kind) for kind in {"png", chosen.format}}
    numbers = [result.to_dict() for result in results]
    document = json.dumps(numbers if chosen.layout in (4, 5) else numbers[0], indent=1).encode()

    def link(label: str, content: bytes, media: str, suffix: str) -> Markup:
        name = f"qru-figure-{chosen.layout}.{suffix}"
        return tag("a.plain", label, href=data_url(content, media), download=name)

    kind = chosen.format
    links = [
        link(f"Download {kind.upper()}", files[kind], MEDIA_TYPES[kind], kind),
        link("Download the numbers (JSON)", document, "application/json", "json"),
    ]
    alt = f"Preview: {figures.LAYOUTS[chosen.layout]}"
    preview = tag("img.preview", src=data_url(files["png"], "image/png"), alt=alt)
    return join([tag("p.downloads", links), preview])
