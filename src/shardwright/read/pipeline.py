"""One pass over a split: records gathered in chunks, decoded, and given singly or in batches."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat, tee
from typing import Any, NamedTuple

import numpy as np

from shardwright.errors import UsageError
from shardwright.features.class_label import ClassLabel
from shardwright.features.images import small_pngs
from shardwright.features.labeled_image import LabeledImage
from shardwright.read import prefetch, randomness
from shardwright.read.config import ReadConfig
from shardwright.read.decoding import batches
from shardwright.read.decoding.columns import Column, ColumnDecoder, Room
from shardwright.read.decoding.crops import Crop
from shardwright.read.records.reader import Records, Run
from shardwright.read.records.windows import WindowRecords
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

Transform = Callable[[Any, "np.random.Generator"], Any]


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
    #: The stored bytes for each example, on average.
    record_bytes: int
    config: ReadConfig
    batch_size: int | None = None
    #: Whether a bucket was asked for. A host that fell back to its data dir must shuffle alike.
    tried_bucket: bool = False
    transform: Transform | None = None
    #: Makes a batch of a list of examples, in place of stacking and padding.
    collate: Callable[[list[Any]], Any] | None = None
    #: If given, the examples are these windows of the records.
    windows: WindowRecords | None = None

    @property
    def items(self) -> Records | WindowRecords:
        """The undecoded examples, by position."""
        return self.windows or self.records

    @property
    def is_streamed(self) -> bool:
        """Whether each epoch fetches the records from a bucket."""
        is_remote = self.tried_bucket or self.records.is_remote
        return is_remote and not self.records.fit_in_cache(len(self.items) * self.record_bytes)

    @property
    def chunk_size(self) -> int:
        """How many records are decoded in one call."""
        weight = max(self._stored_bytes(), self._decoded_bytes(), 1)
        return max(min(_CHUNK_BYTES // weight, _CHUNK_RECORDS), 1)

    def parts(self) -> Sequence[tuple["Pipeline", int]]:
        """Give each dataset that is read, with the number of its examples in an epoch."""
        return [(self, len(self.items))]

    def elements(self, runs: Iterable[Run], lengths: Iterable[int]) -> Iterator[Any]:
        """Decode records, and yield examples, or batches of `lengths` if there is a batch size."""
        is_by_example = self.transform or self.collate or self.decoder is None
        size, threading = self.chunk_size, self._threads_and_prefetch()
        if self.batch_size is None:
            decode = self._transformed if is_by_example else self.columns
            for done in prefetch.mapped(decode, _chunks(runs, repeat(size)), *threading):
                yield from done if is_by_example else self.examples(done)
            return
        lengths, ahead = tee(lengths)
        if is_by_example:
            chunks = _chunks(runs, _chunk_sizes(ahead, size))
            decoded = prefetch.mapped(self._transformed, chunks, *threading)
        else:
            for_chunks, for_rooms = tee(ahead)
            chunks = _chunks(runs, _chunk_sizes(for_chunks, size))
            tasks = zip(chunks, batches.rooms(for_rooms, size, self.allocate), strict=False)
            decoded = prefetch.mapped(lambda task: self.columns(*task), tasks, *threading)
        for length in lengths:
            own = islice(decoded, -(-length // size))
            yield self._collated(own) if is_by_example else self._batch(own)

    def allocate(self, count: int) -> Room:
        """Make the arrays of a batch that `columns` can fill in place."""
        return self.decoder.allocate(count) if self.decoder else {}

    def columns(self, runs: list[Run], room: Room | None = None) -> list[Column]:
        """Decode one chunk into a column for each leaf feature."""
        if self.decoder is None:
            return [[record for run in runs for record in run.records]]
        columns = self.decoder.decode(runs, room)
        for index, slot in enumerate(self.decoder.slots):
            is_custom = self.decoder.overrides[index] is not None
            if len(slot.lengths) == 1 and is_custom and isinstance(columns[index], list):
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

    def _transformed(self, runs: list[Run]) -> list[Any]:
        examples = list(self.examples(self.columns(runs)))
        if self.transform is None:
            return examples
        examples = list(map(self.transform, examples, randomness.generators(runs, "transform")))
        if any(example is None for example in examples):
            raise UsageError("The transform gave None. It must return the example.")
        return examples

    def _batch(self, chunks: Iterable[list[Column]]) -> Any:
        assert self.decoder
        waiting = [list(parts) for parts in zip(*chunks, strict=True)]
        columns = map(batches.join, waiting, self._hold_classes())
        return self.decoder.selection.arrange(columns, as_columns=True)

    def _collated(self, chunks: Iterable[list[Any]]) -> Any:
        examples = [example for chunk in chunks for example in chunk]
        if self.collate:
            return self.collate(examples)
        hold_classes = self.decoder and self.decoder.selection.arrange(
            self._hold_classes(), as_columns=True
        )
        return batches.collate(examples, hold_classes)

    def _hold_classes(self) -> Iterator[bool]:
        """Tell for each column whether its numbers are classes."""
        assert self.decoder
        yield from (isinstance(s.leaf, ClassLabel | LabeledImage) for s in self.decoder.slots)
        yield False  # The record ids.

    def _stored_bytes(self) -> int:
        """Estimate an example's stored size. Windows may overlap."""
        if windows := self.windows:
            return windows.stored_bytes * windows.shape.size // windows.steps
        return self.record_bytes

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
                frames = math.prod(length or _FRAMES for length in slot.lengths)
                total += max(size or 0, _LEAST_DECODED) * frames
            elif given != SKIP and (is_packed or given):
                size = None if given else _fixed_size((*slot.lengths, *leaf.shape), leaf.dtype)
                total, unknown = total + (size or 0), unknown or size is None
        return total + unknown * max(_EXPANSION * self._stored_bytes(), _LEAST_DECODED)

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


def _chunk_sizes(lengths: Iterable[int], size: int) -> Iterator[int]:
    """Cut batches of these lengths into chunks of at most `size`."""
    return (min(size, length - start) for length in lengths for start in range(0, length, size))


def _chunks(runs: Iterable[Run], sizes: Iterator[int]) -> Iterator[list[Run]]:
    """Regroup records into chunks of these sizes. The last may fall short."""
    chunk: list[Run] = []
    room = 0
    for shard, first, records, seed, source, window in runs:
        while records:
            room = room or next(sizes)
            taken, records = records[:room], records[room:]
            chunk.append(Run(shard, first, taken, seed, source, window))
            first, room = first + len(taken), room - len(taken)
            if not room:
                yield chunk
                chunk = []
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
