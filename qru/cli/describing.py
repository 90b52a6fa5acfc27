"""`qru describe` and `qru endings`."""

import json
from argparse import Namespace

from qru.analysis import ranked_regions
from qru.data.captions import last_word_counts, read_captions, training_captions
from qru.descriptions import describe_regions
from qru.pipeline import load


def describe(options: Namespace) -> None:
    weights: dict[int, float] = {}
    if options.question is None:
        captioner = load(options.captioner)
        scene = captioner.look(options.image)
    else:
        model = load(options.model)
        captioner = load(options.captioner, beside=model)
        result = model.ask(options.image, options.question, neighbours=0)
        scene = result.scene
        weights = {region.number: max(region.weights) for region in ranked_regions(result)}
    texts = describe_regions(captioner, scene)
    boxes = dict(zip(scene.numbers, scene.boxes.round(2).tolist(), strict=True))
    regions = [
        {"region": n, "box": boxes[n], "description": texts[n], "weight": weights.get(n)}
        for n in weights or texts
    ]
    if options.json:
        print(json.dumps({"description": texts[0], "regions": regions}))
        return
    print(texts[0], end="\n\n")
    for number in weights or texts:
        print(f"{number:>4}  {texts[number]}" + (f", {weights[number]:.2f}" if weights else ""))


def endings(options: Namespace) -> None:
    captions = training_captions(read_captions(options.captions))
    counts = last_word_counts(captions, " ".join(options.words))
    print("\n".join(f"{n:>6}  {word}" for word, n in counts) or "No caption has all these words.")
