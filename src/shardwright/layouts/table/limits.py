"""Limits on what a table may hold. Each is far above real data."""

from itertools import chain
from typing import Any

from shardwright.errors import SourceError

MOST_COLUMNS = 20_000
#: Bytes in a row of a text file, and in a cell of text in Parquet.
LONGEST_ROW = 32 << 20
#: Numbers, texts, lists and objects in a row of JSON.
MOST_VALUES = 1_000_000
#: Lists and objects inside one another.
DEEPEST = 64


def check_columns(count: int, where: str) -> None:
    """Refuse a table that is too wide."""
    if count > MOST_COLUMNS:
        raise SourceError(
            f"{where}: there are {count:,} columns, and the limit is {MOST_COLUMNS:,}. Check the "
            "line ends, or save the numbers of a row as one list, in JSON Lines or Parquet."
        )


def too_long(where: str) -> SourceError:
    """Make the error for a row that is too long."""
    return SourceError(
        f"{where} is longer than {LONGEST_ROW >> 20} MiB, the limit for a row. Check the line "
        "ends, cut the row into several, or keep large values in files that the table names."
    )


def too_deep(where: str) -> SourceError:
    """Make the error for a value that is nested too deeply."""
    return SourceError(
        f"{where} is nested more than {DEEPEST} levels deep, which is the limit. Flatten the "
        "value, or save it as text."
    )


def is_too_deep(values: list[Any]) -> bool:
    """Say whether any of the values is nested past the limit."""
    for _ in range(DEEPEST + 1):
        if not {list, dict, tuple} & set(map(type, values)):
            return False
        lists = (value for value in values if type(value) in (list, tuple))
        objects = (value.values() for value in values if type(value) is dict)
        values = list(chain(*lists, *objects))
    return True
