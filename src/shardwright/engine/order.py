"""Sorting the index: in memory while it fits the budget, and on disk past it."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from shardwright.engine.chunks import ROW, Chunk, Rows, rank_order, read_chunk
from shardwright.engine.split_config import SplitConfig
from shardwright.stores import is_remote

_SAMPLES_PER_PART = 256


class DuplicateRankError(Exception):
    def __init__(self, rows: Rows) -> None:
        self.rows = rows


def sorted_rows(work: SplitConfig, chunks: Sequence[Chunk]) -> Iterator[Rows]:
    """All rows in their final order, in pieces. `chunk` is the position in `chunks`."""
    total = sum(chunk.examples for chunk in chunks)
    parts = _gathered(work, chunks) if total <= work.sort_rows else _ranges(work, chunks, total)
    for rows in parts:
        rows = rows[rank_order(rows)]
        for repeat in np.flatnonzero(rows["rank"][1:] == rows["rank"][:-1])[:1]:
            raise DuplicateRankError(rows[repeat : repeat + 2])
        yield rows


def cut(pieces: Iterable[Rows], lengths: Iterable[int]) -> Iterator[Iterator[Rows]]:
    """Consecutive stretches of the given lengths. Each must be used up before the next."""
    source = iter(pieces)
    rest = np.empty(0, ROW)

    def take(count: int) -> Iterator[Rows]:
        nonlocal rest
        while count:
            if not len(rest):
                rest = next(source)
            piece, rest = rest[:count], rest[count:]
            count -= len(piece)
            yield piece

    return (take(length) for length in lengths)


def _gathered(work: SplitConfig, chunks: Sequence[Chunk]) -> Iterator[Rows]:
    """Unsorted rows, about as many at a time as the budget allows."""
    waiting: list[Rows] = []
    count = 0
    for number, chunk in enumerate(chunks):
        rows = read_chunk(work, chunk)[1].copy()
        rows["chunk"] = number
        waiting.append(rows)
        count += len(rows)
        if count > work.sort_rows or number == len(chunks) - 1:
            rows, waiting, count = np.concatenate(waiting), [], 0
            yield rows


def _ranges(work: SplitConfig, chunks: Sequence[Chunk], total: int) -> Iterator[Rows]:
    """Deal the rows into files by range of rank, then give each file's rows in turn."""
    count = -(-total * 5 // (work.sort_rows * 4))
    step = max(total // (count * _SAMPLES_PER_PART), 1)
    # A sample finds the bounds, since only hashed keys are spread evenly.
    sample = np.sort(np.concatenate([r["rank"][::step].copy() for r in _gathered(work, chunks)]))
    bounds = sample[np.arange(1, count) * len(sample) // count]
    with tempfile.TemporaryDirectory(dir=None if is_remote(work.folder) else work.folder) as folder:
        for rows in _gathered(work, chunks):
            parts = np.searchsorted(bounds, rows["rank"])
            order = np.argsort(parts, kind="stable")
            ends = np.searchsorted(parts[order], np.arange(1, count))
            for part, members in enumerate(np.split(order, ends)):
                with open(f"{folder}/{part}", "ab") as file:
                    file.write(rows[members].tobytes())
        for part in range(count):
            rows = np.fromfile(f"{folder}/{part}", ROW)
            os.unlink(f"{folder}/{part}")
            yield rows
