"""Sorting the index: in memory while it fits the budget, and on disk past it."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from shardwright.engine.chunks import ROW, Chunk, Rows, rank_order, read_chunk
from shardwright.engine.split_config import SplitConfig
from shardwright.errors import DefinitionError, brief
from shardwright.stores import is_remote

_SAMPLES_PER_PART = 256


def sorted_rows(
    config: SplitConfig, chunks: Sequence[Chunk], key_of: Callable[[Rows], str]
) -> Iterator[Rows]:
    """Yield all index rows by rank, in pieces. Their `chunk` field indexes `chunks`.

    A duplicate key is refused. `key_of` finds the key of a one-row array, for the message.
    """
    total = sum(chunk.examples for chunk in chunks)
    fits = total <= config.sort_rows
    for rows in _read_rows(config, chunks) if fits else _partition_on_disk(config, chunks, total):
        rows = rows.take(rank_order(rows))
        if len(repeats := np.flatnonzero(rows["rank"][1:] == rows["rank"][:-1])):
            twins = rows[repeats[0] : repeats[0] + 2]
            first, second = (brief(chunks[number].unit) for number in twins["chunk"])
            where = f"twice in {first}" if first == second else f"in both {first} and {second}"
            raise DefinitionError(
                f"The key {brief(key_of(twins[:1]))} of {config.split} is {where}. Each example "
                "of a split needs a key of its own: remove one of them, or add the folder or row "
                "number to the key."
            )
        yield rows


def cut(pieces: Iterable[Rows], lengths: Iterable[int]) -> Iterator[Iterator[Rows]]:
    """Regroup rows into groups of the given lengths. Each must be consumed before the next."""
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


def _read_rows(config: SplitConfig, chunks: Sequence[Chunk]) -> Iterator[Rows]:
    """Yield the unsorted rows, about as many at a time as the budget allows."""
    pending, first = bytearray(), 0  # NumPy would copy the rows one field at a time.
    for end, chunk in enumerate(chunks, 1):
        pending += read_chunk(config, chunk)[1].data
        if len(pending) > config.sort_rows * ROW.itemsize or end == len(chunks):
            rows = np.frombuffer(pending, ROW)
            counts = [each.examples for each in chunks[first:end]]
            rows["chunk"] = np.arange(first, end, dtype=np.uint32).repeat(counts)
            pending, first = bytearray(), end
            yield rows


def _partition_on_disk(config: SplitConfig, chunks: Sequence[Chunk], total: int) -> Iterator[Rows]:
    """Partition the rows into files by range of rank, then yield each file's rows."""
    count = -(-total * 5 // (config.sort_rows * 4))
    step = max(total // (count * _SAMPLES_PER_PART), 1)
    # The bounds come from a sample, because ranks are not uniform when shuffling is off.
    sample = np.sort(np.concatenate([r["rank"][::step].copy() for r in _read_rows(config, chunks)]))
    bounds = sample[np.arange(1, count) * len(sample) // count]
    local_folder = None if is_remote(config.folder) else config.folder
    with tempfile.TemporaryDirectory(dir=local_folder) as folder:
        for rows in _read_rows(config, chunks):
            parts = np.searchsorted(bounds, rows["rank"])
            order = np.argsort(parts, kind="stable")
            ends = np.searchsorted(parts[order], np.arange(1, count))
            for part, members in enumerate(np.split(order, ends)):
                with open(f"{folder}/{part}", "ab") as file:
                    file.write(rows.take(members).data)
        for part in range(count):
            rows = np.fromfile(f"{folder}/{part}", ROW)
            os.unlink(f"{folder}/{part}")
            yield rows
