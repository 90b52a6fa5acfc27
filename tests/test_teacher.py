import json
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from qru.data.coco import Objects
from qru.data.datasets import Example, read_dataset
from qru.training import blip, teaching


@torch.no_grad()
def test_packed_questions_get_what_transformers_gives_each_alone():
    from transformers import BlipConfig, BlipForQuestionAnswering

    torch.manual_seed(0)
    sizes = {
        "hidden_size": 128,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    config = BlipConfig(
        text_config=sizes | {"encoder_hidden_size": 128}, vision_config=sizes | {"image_size": 48}
    )
    reference = BlipForQuestionAnswering(config).eval()
    for weight in reference.parameters():
        weight.normal_(0, 0.15)
    weights = reference.state_dict()
    head = "text_decoder.cls.predictions"
    ours = blip.Blip(weights | {f"{head}.bias": weights[f"{head}.decoder.bias"]}, depth=2)
    pixels = torch.randint(256, (48, 48, 3), dtype=torch.uint8)
    questions, begun = [[101, 7, 8, 102], [101, 9, 102], [101, 5, 6, 7, 8, 102]], [[], [44], [55]]
    found = ours.next_token(*ours.read(ours.see(pixels), questions), [2, 0, 1], begun)

    scaled = ((pixels / 255 - blip.MEAN) / blip.STD).permute(2, 0, 1)[None]
    photo = reference.vision_model(scaled)[0]
    for chances, row, written in zip(found, [2, 0, 1], begun, strict=True):
        states = reference.text_encoder(
            torch.tensor([questions[row]]), encoder_hidden_states=photo
        )[0]
        tokens = torch.tensor([[blip.START, *written]])
        logits = reference.text_decoder(tokens, encoder_hidden_states=states).logits[0, -1]
        torch.testing.assert_close(chances.log(), logits.log_softmax(0), atol=1e-3, rtol=0)


def test_labelling_resumes_after_a_kill_in_the_middle_of_a_line(shapes, tmp_path):
    photos = {p.name: p for p in sorted((shapes.parent / "train2014").iterdir())[:4]}
    target, asked = tmp_path / "labels.jsonl", []

    def questions_for(image, photo):
        asked.append(image)
        return [Example(image, photo, text, "", "", 0) for text in ("is it red?", "what is it?")]

    teacher = SimpleNamespace(answer=lambda _, texts: [[("yes", 0.8), ("no", 0.1)]] * len(texts))
    teaching.teach(photos, questions_for, teacher, target)
    whole = target.read_text()
    target.write_text(whole[: whole.index(list(photos)[2]) + 5])
    asked.clear()
    teaching.teach(photos, questions_for, teacher, target)
    assert target.read_text() == whole and asked == list(photos)[1:]
    assert read_dataset(target)[0].shares == (("yes", 0.8), ("no", 0.1))


def test_labels_are_never_appended_to_another_file(tmp_path):
    rows = json.dumps({"image": "a.jpg", "question": "mine?", "answer": "yes"}) + "\n"
    for content in (rows, "notes without a newline"):
        (tmp_path / "mine.jsonl").write_text(content)
        with pytest.raises(teaching.QRUError, match="not from `qru teach`"):
            teaching.teach({}, None, None, tmp_path / "mine.jsonl")
        assert (tmp_path / "mine.jsonl").read_text() == content


def test_questions_are_lent_by_like_photos_even_by_missing_ones():
    cat, kitten, bus, missing = (Path(f"{number:012}.jpg") for number in range(1, 5))
    box = np.array([[0, 0, 0.5, 0.5]], np.float32)
    objects = {n: Objects([kind], box) for n, kind in enumerate(("cat", "cat", "bus", "bus"), 1)}
    vectors = {cat: [1, 0, 0], kitten: [1, 0.1, 0], bus: [0, 0, 1], Path("new.jpg"): [0, 0.1, 1]}

    class Store(dict):
        def features(self, photo):
            return np.array([self[photo]])

    questions = {cat: "Is it asleep?", kitten: "Is it young?", bus: "Is it red?"}
    asked = [Example(p.name, p, question, "yes", "", 0) for p, question in questions.items()]
    asked.append(Example(missing.name, None, "Is it full?", "yes", "", 0))
    lender = teaching.Lender(asked, Store(vectors), objects)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teaching, "SIMILAR_PHOTOS", 1)
        lent = {lender.borrow(Path("new.jpg"), 1, random.Random(seed))[0] for seed in range(20)}
    assert lent == {"is it red?", "is it full?"}
    assert sorted(lender.borrow(cat, 9, random.Random(0)))[::2] == ["is it full?", "is it young?"]
