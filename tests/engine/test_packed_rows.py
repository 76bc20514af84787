import math

from shardwright.engine.packed_rows import RowPacker
from shardwright.formats import profile

MEASURES = {"a:value": "int64", "b:value": "float64"}
ROWS = [
    ["é\0", 7, 2**64 - 1, 0, -(2**63), math.nan],
    ["", 0, 1, 2, 3, -0.0],
    ["k", 1, 2, 3, 4, 0.1],
]


def packed(rows, measures=MEASURES):
    keys, *columns = zip(*rows, strict=True)
    return RowPacker(measures).pack(keys, columns)


def as_bytes(group):
    return [(each.length, [b if b is None else bytes(b) for b in each.data]) for each in group]


def test_packed_rows_give_the_profile_of_plain_ones_alone_or_among_them():
    for rows in (packed(ROWS), [ROWS[0], *packed(ROWS[1:])]):
        assert as_bytes(RowPacker(MEASURES).group(rows)) == as_bytes(profile.pack(MEASURES, ROWS))


def test_only_numbers_are_packed():
    assert packed([*ROWS, ["gap", 1, 2, 3, None, 0.1]]) is None
    assert packed([["k", 1, 2, 3, "png"]], {"image:format": "string"}) is None
