"""Records taken apart together give what each gives when it is parsed alone."""

import contextlib
import random

import pytest

from shardwright.errors import DamagedError
from shardwright.formats import example, example_columns
from shardwright.formats.example_columns import parse_columns

KINDS = {"text": "bytes", "tex": "float", "número": "int64"}


def record(draw, sizes=(0, 3, 127, 128, 20_000)):
    makers = {
        "bytes": lambda: draw.randbytes(draw.choice(sizes)),
        "float": draw.random,
        "int64": lambda: draw.choice([0, 1, -1, 300, 2**63 - 1]),
    }
    parts = []
    for name, kind in draw.sample([*KINDS.items(), ("other", "bytes")], draw.randint(0, 4)):
        values = [makers[kind]() for _ in range(draw.randint(0, 4))]
        example.EntryWriter(name, kind).write(values, parts)
    body = b"".join(parts)
    return example.frame(len(body)) + body


def one_by_one(records):
    rows = list(map(example.parse, records))
    return {name: [list(row.get(name, [])) for row in rows] for name in KINDS}


def as_lists(columns):
    return {name: column.to_pylist() for name, column in columns.items()}


@pytest.mark.parametrize("count", [1, 2, 60])
def test_usual_records_need_no_other_parser(count):
    for seed in range(20):
        draw = random.Random(seed)
        records = [record(draw) for _ in range(count)]
        assert as_lists(example_columns._at_once(records, KINDS)) == one_by_one(records)


def test_unpacked_numbers_and_repeated_entries_are_read():
    unpacked = b"\x0a\x13\x0a\x11\x0a\x07" + "número".encode() + b"\x12\x06\x1a\x04\x08\x05\x08\x07"
    for records, numbers in (([unpacked], [[5, 7]]), ([b"", unpacked * 2], [[], [5, 7]])):
        assert as_lists(parse_columns(records, KINDS))["número"] == numbers


def test_a_damaged_record_raises_nothing_but_damage():
    draw, refused = random.Random(0), 0
    for _ in range(400):
        data = bytearray(record(draw, sizes=(0, 3)))
        data[draw.randrange(len(data))] = draw.randrange(256)
        refused += 1
        with contextlib.suppress(DamagedError):
            parse_columns([bytes(data)], KINDS)
            refused -= 1
    assert refused > 50
