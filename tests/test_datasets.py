import gzip
import json

import numpy as np
import pytest

from qru import QRUError
from qru.data.coco import named_classes, read_objects
from qru.data.datasets import commonest_answers, is_validation, read_dataset

ROWS = [("a.jpg", "Who, or what?", "None"), ("b.jpg", "Which agent?", "007"), ("c", "Café?", "NA")]
CLEAN = 'image,question,answer\na.jpg,"Who, or what?",None\nb.jpg,Which agent?,007\nc,Café?,NA\n'
JSONL = "".join(json.dumps({"Image": i, "Question": q, "ANSWER": a}) + "\n\n" for i, q, a in ROWS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CLEAN),
        ("a.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        (
            "a.csv",
            "My questions,,\n\n" + CLEAN.replace("image,question", " Image ,QUESTION") + ",,\n",
        ),
        ("a.csv", "image;question;answer\n" + "\n\n".join(";".join(row) for row in ROWS)),
        ("a.tsv", "image\tquestion\tanswer\n" + "\n".join("\t".join(row) for row in ROWS)),
        ("a.jsonl", "\ufeff" + JSONL.replace("\n", "\r\n")),
        ("a.jsonl.gz", JSONL),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, text):
    content = text.encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    assert [(e.image, e.question, e.answer) for e in read_dataset(tmp_path / name)] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            b"title\nimage,question,answer\n\na,b,\n",
            "a.csv, line 4: the answer is missing",
        ),
        ("a.csv", b"image,question,answer\na,who, me,no\n", "a.csv, line 2: more cells"),
        ("a.csv", b'image,question,answer\na,"who,no\nb,c,d\n', "a.csv, line 2: a quote"),
        ("a.csv", b"photo,question,answer\n", "no header row"),
        ("a.csv", "image,question,answer\na,é,b".encode("cp1252"), "not UTF-8"),
        ("a.jsonl", b'\n{"image": "a", ', "a.jsonl, line 2: not valid JSON"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:40], "truncated"),
    ],
    ids=range(7),
)
def test_a_bad_row_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(QRUError, match=message):
        read_dataset(tmp_path / name)


def test_cocoqa_layout_keeps_questions_without_photos(tmp_path, shapes):
    files = {
        "questions": "a\nb\n",
        "answers": "two\nred\n",
        "img_ids": "3\n99\n",
        "types": "1\n2\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.txt").write_text(text)
    first, second = read_dataset(tmp_path, shapes.parent)
    assert (first.kind, first.photo.name) == ("number", "COCO_train2014_000000000003.jpg")
    assert (second.kind, second.photo) == ("color", None)
    (tmp_path / "types.txt").write_text("1\n")
    with pytest.raises(QRUError, match="differ in length"):
        read_dataset(tmp_path)


def test_two_and_2_are_one_answer(tmp_path):
    answers = ["2", "None", "two", "2", "None", "007"]
    (tmp_path / "a.csv").write_text(
        "image,question,answer\n" + "".join(f"a,b,{x}\n" for x in answers)
    )
    assert commonest_answers(read_dataset(tmp_path / "a.csv"), 5) == ["2", "None", "007"]


def test_validation_photos_go_by_coco_id():
    assert [is_validation(f"x/COCO_train2014_{n:012d}.jpg") for n in (40, 41)] == [True, False]


def test_both_box_formats_agree(tmp_path):
    (tmp_path / "a.tsv").write_text("image_id\tclass\tcx\tcy\tw\th\n7\t16\t0.5\t0.3\t0.2\t0.4\n")
    document = {
        "categories": [{"id": 18, "name": "dog"}],
        "images": [{"id": 7, "width": 200, "height": 100}],
        "annotations": [{"image_id": 7, "category_id": 18, "bbox": [80, 10, 40, 40]}],
    }
    (tmp_path / "a.json").write_text(json.dumps(document))
    for name in ("a.tsv", "a.json"):
        np.testing.assert_allclose(
            read_objects(tmp_path / name)[7].of("dog"), [[0.4, 0.1, 0.6, 0.5]]
        )


def test_named_classes():
    text = "is the orange hot dog by the men on the sofa"
    assert named_classes(text) == ["hot dog", "person", "couch"]
