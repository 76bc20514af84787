"""Sorting rows by hash in bounded memory, to bring equal ones together."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: `hash` brings rows together; `mark` tells them apart; `group` is a split or a version.
ROW = np.dtype([("hash", "<u8"), ("mark", "<u8"), ("row", "<i8"), ("group", "<i4")])
ROWS_IN_MEMORY = 1 << 20

Rows = NDArray[np.void]


def make_rows(hashes: NDArray[Any], marks: NDArray[Any], first: int, group: int) -> Rows:
    """Make the rows of one batch, numbered from `first`."""
    rows = np.empty(len(hashes), ROW)
    rows["hash"], rows["mark"], rows["group"] = hashes, marks, group
    rows["row"] = np.arange(first, first + len(hashes))
    return rows


def sorted_parts(batches: Iterable[Rows], total: int) -> Iterator[Rows]:
    """Yield the rows by rising hash, in parts. Equal hashes keep their order, in one part."""
    count = -(-total // ROWS_IN_MEMORY)
    if count <= 1:
        yield _sorted(np.concatenate([np.empty(0, ROW), *batches]))
        return
    with tempfile.TemporaryDirectory(prefix="shardwright-") as scratch:
        for batch in batches:
            parts = (batch["hash"] >> 32) * count >> 32
            order = np.argsort(parts.astype(np.uint16), kind="stable")
            ends = np.searchsorted(parts[order], np.arange(1, count, dtype=np.uint64))
            for part, rows in enumerate(np.split(batch.take(order), ends)):
                with open(f"{scratch}/{part}", "ab") as file:
                    file.write(rows.tobytes())
        for part in range(count):
            yield _sorted(np.fromfile(f"{scratch}/{part}", ROW))


def run_bounds(*columns: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Give for each index the first and the last index of its run of equal values."""
    begins = np.ones(len(columns[0]), bool)
    begins[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    starts, run = np.flatnonzero(begins), np.cumsum(begins) - 1
    return starts[run], np.append(starts[1:], len(begins))[run] - 1


def _sorted(rows: Rows) -> Rows:
    return rows.take(np.argsort(rows["hash"], kind="stable"))
