"""Bring together the files of one example, wherever they lie in an archive."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from shardwright.errors import StorageError

#: The memory that unfinished groups may take. Past it, they move to a temporary file.
MOST_HELD = 32 << 20

_OVERHEAD = 300
_Value = TypeVar("_Value")


def grouped(
    files: Iterable[tuple[str, str, _Value]], parts: int
) -> Iterator[tuple[str, dict[str, _Value]]]:
    """Gather (group, part, value) into groups, each given as soon as it has that many parts.

    Groups that never fill come last, and so do those that had to wait on disk.
    """
    waiting: dict[str, dict[str, _Value]] = {}
    held = 0
    # With no name, SQLite makes a temporary file, and only once its cache is full.
    with closing(sqlite3.connect("", check_same_thread=False)) as spill:
        for name, part, value in files:
            group = waiting.setdefault(name, {})
            group[part] = value
            held += _weight(value)
            if len(group) == parts:
                held -= sum(map(_weight, group.values()))
                yield name, waiting.pop(name)
            elif held > MOST_HELD:
                _store(spill, waiting)
                waiting, held = {}, 0
        if not spill.total_changes:
            yield from waiting.items()
            return
        _store(spill, waiting)
        rows = spill.execute("SELECT name, data FROM parts ORDER BY name, rowid")
        for key, same in groupby(rows, itemgetter(0)):
            group = dict(item for _, data in same for item in pickle.loads(data).items())
            yield key.decode("utf-8", "surrogateescape"), group


def _weight(value: object) -> int:
    return _OVERHEAD + (len(value) if isinstance(value, bytes) else 0)


def _store(spill: sqlite3.Connection, groups: Mapping[str, object]) -> None:
    rows = (
        (name.encode("utf-8", "surrogateescape"), pickle.dumps(groups[name])) for name in groups
    )
    try:
        spill.executescript(
            "PRAGMA journal_mode=OFF; CREATE TABLE IF NOT EXISTS parts (name, data);"
            "CREATE INDEX IF NOT EXISTS by_name ON parts (name);"
        )
        spill.executemany("INSERT INTO parts VALUES (?, ?)", rows)
        spill.commit()
    except sqlite3.OperationalError as error:
        raise StorageError(
            f"The files of each example lie far apart in the archive, and cannot wait on disk: "
            f"{error}. Set TMPDIR to a larger disk, or unpack the archive."
        ) from None
