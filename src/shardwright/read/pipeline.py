"""One pass over a split: records gathered in chunks, decoded, and given singly or in batches."""

import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shardwright.features.images import small_pngs
from shardwright.read import prefetch
from shardwright.read.config import ReadConfig
from shardwright.read.decoding import batches
from shardwright.read.decoding.columns import Column, ColumnDecoder, Room
from shardwright.read.decoding.crops import Crop
from shardwright.read.records.reader import Records, Run
from shardwright.read.selection import SKIP
from shardwright.resources import usable_cores

_CHUNK_BYTES = 1 << 20
_CHUNK_RECORDS = 512
# A guess at what media of unknown size decode to: a few stored bytes may stand for many.
_EXPANSION, _LEAST_DECODED = 4, 32 << 10
#: A guess at the length of a sequence of pictures.
_FRAMES = 32
_AHEAD_BYTES = 128 << 20
_MAX_THREADS = 16
_SAMPLE_RECORDS = 32


class SplitName(NamedTuple):
    """The dataset and the split that a user asked for."""

    #: name[/config]:version
    dataset: str
    #: The `repr` of the `split` argument.
    split: str

    def __str__(self) -> str:
        return f"{self.dataset}, split={self.split}"


@dataclass(frozen=True)
class Pipeline:
    """Decodes a split's records into NumPy examples or batches."""

    name: SplitName
    records: Records
    #: None gives serialized records.
    decoder: ColumnDecoder | None
    #: A record's mean size.
    record_bytes: int
    config: ReadConfig
    batch_size: int | None = None

    @property
    def chunk_size(self) -> int:
        """How many records are decoded in one call."""
        weight = max(self.record_bytes, self._decoded_bytes(), 1)
        return max(min(_CHUNK_BYTES // weight, _CHUNK_RECORDS), 1)

    def elements(self, runs: Iterable[Run]) -> Iterator[Any]:
        """Decode records, and yield examples, or batches if there is a batch size."""
        chunks = _chunks(runs, self.chunk_size, self.batch_size)
        size = min(self.batch_size or 0, len(self.records))
        tasks = batches.with_room(chunks, self.decoder, size)
        decoded = prefetch.mapped(lambda t: self.columns(*t), tasks, *self._threads_and_prefetch())
        if self.batch_size is None:
            for columns in decoded:
                yield from self.examples(columns)
            return
        waiting: list[list[Column]] = []
        count = 0
        for columns in decoded:
            waiting = waiting or [[] for _ in columns]
            for parts, column in zip(waiting, columns, strict=True):
                parts.append(column)
            count += len(columns[0])
            if count == self.batch_size:
                yield self._batch(waiting)
                count = 0
        if count:
            yield self._batch(waiting)

    def columns(self, runs: list[Run], room: Room | None = None) -> list[Column]:
        """Decode one chunk into a column for each leaf feature."""
        if self.decoder is None:
            return [[record for run in runs for record in run.records]]
        columns = self.decoder.decode(runs, room)
        for index, slot in enumerate(self.decoder.slots):
            if len(slot.lengths) == 1 and self.decoder.overrides[index] is not None:
                columns[index] = [batches.as_sequence(items) for items in columns[index]]
        return columns

    def examples(self, columns: list[Column]) -> Iterator[Any]:
        """Turn decoded columns into single examples."""
        if self.decoder is None:
            return iter(columns[0])
        return map(self.decoder.selection.arrange, map(iter, zip(*columns, strict=True)))

    def whole_size(self) -> int:
        """Estimate the memory of one batch of everything, from shapes or a sample."""
        count = len(self.records)
        assert self.decoder
        sizes = [
            None if slot.lengths or given else _fixed_size(slot.leaf.shape, slot.leaf.dtype)
            for slot, given in zip(self.decoder.slots, self.decoder.overrides, strict=True)
        ]
        if None not in sizes:
            return count * sum(size or 0 for size in sizes)
        # Sample the first records: to reach others, a shard without an index must be scanned.
        wanted = min(_SAMPLE_RECORDS, max(_AHEAD_BYTES // 8 // max(self.record_bytes, 1), 1))
        shard, start, stop = self.records.pieces[0]
        stream = self.records.open(shard).records(start, min(stop, start + wanted))
        sample = self.columns([Run(shard, start, list(stream))])
        return count * sum(_size_of(batches.join([c])) for c in sample) // len(sample[0])

    def _batch(self, waiting: list[list[Column]]) -> Any:
        assert self.decoder
        return self.decoder.selection.arrange(map(batches.join, waiting), as_columns=True)

    def _decoded_bytes(self) -> int:
        """Estimate an example's decoded size, counting media and custom decoders."""
        if self.decoder is None:
            return 0
        total, unknown = 0, False
        for slot, given in zip(self.decoder.slots, self.decoder.overrides, strict=True):
            leaf = slot.leaf
            is_packed = leaf.is_payload and any(f.kind == "bytes" for f in leaf.fields.values())
            if isinstance(given, Crop):  # Counted as large in any case, so that threads decode it.
                size = _fixed_size((*given.size, leaf.shape[2] or 4), leaf.dtype)
                total += max(size or 0, _LEAST_DECODED) * _FRAMES ** len(slot.lengths)
            elif given != SKIP and (is_packed or given):
                size = None if slot.lengths or given else _fixed_size(leaf.shape, leaf.dtype)
                total, unknown = total + (size or 0), unknown or size is None
        return total + unknown * max(_EXPANSION * self.record_bytes, _LEAST_DECODED)

    def _threads_and_prefetch(self) -> tuple[int, int]:
        """Choose the number of decoding threads, and of chunks in flight.

        Threads help only with large values, whose decoding releases the GIL for long enough.
        """
        weight = self._decoded_bytes()
        threads = self.config.num_parallel_calls_for_decode
        if threads is None:
            threads = min(usable_cores(), _MAX_THREADS) if weight > small_pngs.LARGEST else 0
        batch = 0 if self.config.skip_prefetch else (self.batch_size or 0) // self.chunk_size
        fitting = _AHEAD_BYTES // max(weight * self.chunk_size, _CHUNK_BYTES)
        return threads, max(min(4 * threads + batch, fitting), 1)


def _chunks(runs: Iterable[Run], size: int, batch_size: int | None) -> Iterator[list[Run]]:
    """Regroup records into chunks of at most `size` that never cross a batch boundary."""
    batch_size = batch_size or size
    chunk: list[Run] = []
    done, room = 0, min(size, batch_size)
    for shard, first, records, seed in runs:
        while records:
            taken, records = records[:room], records[room:]
            chunk.append(Run(shard, first, taken, seed))
            first, done, room = first + len(taken), done + len(taken), room - len(taken)
            if not room:
                yield chunk
                chunk, room = [], min(size, batch_size - done % batch_size)
    if chunk:
        yield chunk


def _fixed_size(shape: tuple[int | None, ...], dtype: np.dtype[Any]) -> int | None:
    if dtype.kind == "O" or not all(shape):
        return None
    return math.prod(size or 0 for size in shape) * dtype.itemsize


def _size_of(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes + (sum(map(_size_of, value.flat)) if value.dtype.kind == "O" else 0)
    if isinstance(value, dict | list):
        return sum(map(_size_of, value.values() if isinstance(value, dict) else value))
    return _size_of(vars(value)) if hasattr(value, "__dict__") else sys.getsizeof(value)
