"""Copies of texts and table rows are found whatever their ids, and chance is not blamed."""

import random
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from shardwright import features
from shardwright.quality import hash_sort, stored_values
from shardwright.quality.texts import fold_all, folded
from support.quality_data import built, found_by, patches, unmet, validated

SENTENCE = "Report {} says that the Straße to the café was closed by snow."


@pytest.mark.parametrize(
    ("one", "other", "are_equal"),
    [
        ("Hello, world!", " hello ,\tWORLD !\r\n", True),
        ("Die Straße", "DIE\xa0STRASSE", True),
        ("café au lait", unicodedata.normalize("NFD", "CAFÉ AU LAIT"), True),
        ("ΟΔΟΣ ΦΩΣ", "οδος φως", True),
        ("İzmir ILIK", "izmir \u0131l\u0131k", True),
        ("\uff21\uff22\u3000東京", "\ufeffab東\u200b京", True),
        ("", " \n\u3000\u200b", True),
        ("ORDER-12", "order-12", True),
        ("1  23", "1\n23", True),
        ("1 23", "12 3", False),
        ("cafe", "café", False),
        ("c1ccccc1", "C1CCCCC1", False),
    ],
)
def test_which_texts_are_equal(one, other, are_equal):
    forms = fold_all(pa.array([one.encode(), other.encode()], pa.large_binary()))
    assert (forms[0] == forms[1]) == are_equal


def test_texts_fold_together_as_they_do_alone():
    draw = random.Random(0)
    letters = [bytes([n]) for n in b"aZ1 2\t\n\x0b\x1c\x00=(.\xff"] + ["É".encode()]
    texts = [b"".join(draw.choices(letters, k=draw.randint(0, 6))) for _ in range(20_000)]
    assert fold_all(pa.array(texts, pa.large_binary())) == list(map(folded, texts))


def table(folder, **splits):
    """Build rows that are given as dicts, each with an id of its own."""
    ids = iter(range(10**6))
    examples = {
        s: {(n := next(ids)): {"id": n} | row for row in rows} for s, rows in splits.items()
    }
    types = {str: features.Text(), int: np.int64, float: np.float32}
    types[list] = features.Sequence(features.Text())
    stated = {name: types[type(value)] for name, value in examples["train"][0].items()}
    return built(folder, examples, stated)


@pytest.mark.slow
@pytest.mark.parametrize("by_tfds", [False, True])
def test_duplicates_in_one_split_disregard_ids_case_and_spacing(tmp_path, monkeypatch, by_tfds):
    monkeypatch.setattr(stored_values, "_ROWS_PER_BATCH", 30)
    texts = [SENTENCE.format(n) for n in range(40)]
    texts += [texts[0].upper(), texts[1].replace(" ", "  ") + "\n", "", " \n", texts[2] + "!"]
    rows = [
        {"text": text, "userId": n % 7, "sent": f"2024-01-01 10:{n:02}:00", "url": f"a.b/{n}"}
        for n, text in enumerate(texts)
    ]
    folder = table(tmp_path, train=rows)
    if by_tfds:
        shutil.rmtree(Path(folder, "quality"))
        Path(folder, "shardwright.json").unlink()
    report = validated(folder)
    assert report.passed
    assert {name: check.observed for name, check in unmet(report).items()} == {
        "no_duplicates": "2 in train",
        "no_blank_texts": "2 in train",
    }


def flower(draw):
    return {name: round(draw.gauss(5, 0.6), 1) for name in "abcd"}


def customer(draw):
    return {
        "country": draw.choice(["United Kingdom", "United States", "New Zealand"]),
        "plan": draw.choice(["premium, billed yearly", "standard, billed monthly"]),
        "age": draw.randrange(18, 90),
        "seats": draw.randrange(5),
    }


ROWS = {
    "long texts": lambda draw: {"text": SENTENCE.format(draw.random())},
    "tokens": lambda draw: {"words": SENTENCE.format(draw.random()).split()},
    "titles": lambda draw: {"text": f"Fine film {draw.randrange(10**6)}"},
    "common titles": lambda draw: {"text": f"Fine film {draw.randrange(2000)}"},
    "stock phrases": lambda draw: {"text": SENTENCE.format(draw.randrange(8))},
    "measurements": lambda draw: {name: draw.random() for name in "abcd"},
    "flowers": flower,
    "customers": customer,
    "rare flags": lambda draw: {f"f{n}": float(draw.random() < 0.04) for n in range(40)},
}


def copied_share(folder, kind, copies):
    draw = random.Random(kind)
    train, test = ([ROWS[kind](draw) for _ in range(size)] for size in (400, 100 - copies))
    result = found_by("duplicates", table(folder, train=train, test=test + train[:copies]))
    return result.values[("test",), "copied_share"], result.values[("test",), "leaked"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["common titles", "stock phrases", "customers", "rare flags"])
def test_rows_that_are_equal_by_chance_are_not_called_copies(tmp_path, kind):
    share, leaked = copied_share(tmp_path, kind, 0)
    assert share == 0 < leaked


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "copies"),
    [("long texts", 2), ("tokens", 2), ("measurements", 2), ("titles", 9), ("flowers", 20)],
)
def test_copies_under_other_ids_are_found(tmp_path, monkeypatch, kind, copies):
    monkeypatch.setattr(hash_sort, "ROWS_IN_MEMORY", 200)
    assert copied_share(tmp_path, kind, copies)[0] == pytest.approx(copies / 100, abs=0.011)


@pytest.mark.slow
@pytest.mark.parametrize(
    "row",
    [
        lambda n: {"user_id": n % 10, "item_id": n // 10, "stars": 4.5, "seen": 1.0},
        lambda n: {"salary": 30_000 + 997 * n, "team": f"the team {n % 30}"},
        lambda n: {"plan": ["premium, billed yearly", "standard"][n % 2]},
        lambda n: {"question": f"Who saw snow on day {n}?", "context": SENTENCE.format(n // 3)},
        lambda n: {"price": n / 7, "remark": SENTENCE.format(n) if n % 3 == 0 else ""},
    ],
)
def test_honest_rows_are_neither_duplicates_nor_blank(tmp_path, row):
    folder = table(tmp_path, train=[row(n) for n in range(50)])
    assert found_by("duplicates", folder).values[("train",), "duplicates"] == 0
    assert not any(found_by("blank", folder).keys.values())


@pytest.mark.slow
def test_blank_texts_and_arrays_of_nan_can_be_dropped(tmp_path):
    examples = patches(8, 4)
    examples["test"]["test-2"]["band"][:] = np.nan
    examples["test"]["test-3"]["band"][0] = np.nan
    assert found_by("blank", built(tmp_path / "arrays", examples)).keys == {"blank": {"test-2"}}
    rows = [{"title": f"Day {n} in the hills", "body": SENTENCE.format(n)} for n in range(9)]
    rows[3:5] = [{"title": "\u3000", "body": ""}, {"title": "Only a title", "body": ""}]
    assert found_by("blank", table(tmp_path / "texts", train=rows)).keys == {"blank": {"3"}}
