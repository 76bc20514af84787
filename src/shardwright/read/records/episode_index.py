"""How many steps each episode has, and where it lies, found by reading as little as possible."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import UsageError
from shardwright.features.base import Slot
from shardwright.formats import damage, example_lists
from shardwright.formats.tfrecord import FOOTER_SIZE, HEADER_SIZE
from shardwright.read import prefetch
from shardwright.read.records.episode import row_lengths_names
from shardwright.read.records.files import ShardFile
from shardwright.read.records.pieces import Piece
from shardwright.read.records.reader import FETCHING_THREADS, Records
from shardwright.read.records.tfrecords import TFRecordShard

#: Records below these sizes are streamed sooner than they are visited one by one.
_SMALL_LOCAL, _SMALL_REMOTE = 16 << 10, 256 << 10

#: For each episode: its number of steps, and the start and end of its framed record in the shard.
Index = NDArray[np.int64]


def index_episodes(records: Records, steps: Sequence[Slot], record_bytes: int) -> Index:
    """Index a split's episodes. `steps` are all the stored leaves of a step."""
    counter = _Counter(records, steps, record_bytes)
    threads = FETCHING_THREADS * records.is_remote
    return np.concatenate(list(prefetch.mapped(counter.cached, records.pieces, threads, 256)))


class _Counter:
    def __init__(self, records: Records, steps: Sequence[Slot], record_bytes: int) -> None:
        self._records = records
        #: The number of values in a step, for the entries that have a fixed one.
        self._counts: dict[str, int] = {}
        #: The bytes of a step, for the entries whose size alone tells their length.
        self._widths: dict[bytes, int] = {}
        for slot in steps:
            if nested := row_lengths_names(slot):
                self._counts[nested[0]] = 1
                continue
            for name, field in zip(slot.field_names(), slot.leaf.fields.values(), strict=True):
                if count := math.prod(size or 0 for size in field.shape):
                    self._counts[name] = count
                    if field.kind == "float" or (field.kind, slot.leaf.dtype.kind) == (
                        "int64",
                        "b",
                    ):
                        self._widths[name.encode()] = count * (4 if field.kind == "float" else 1)
        if not self._counts:
            raise UsageError(
                "The steps cannot be counted: none of their features has a fixed size."
            )
        if record_bytes < (_SMALL_REMOTE if records.is_remote else _SMALL_LOCAL):
            self._widths = {}

    def cached(self, piece: Piece) -> Index:
        """Index a piece of a shard, through the cache if there is one."""
        cache, location = self._records.cache, piece.shard.location
        if not (cache and self._records.is_remote):
            return self._index(piece)
        revision = ShardFile(location, None, self._records.pin).stat.revision
        key = f"episodes {location} {revision} {piece.start} {piece.stop} {list(self._counts)}"

        def fetch(offset: int, length: int) -> bytes:
            return self._index(piece).astype("<i8").tobytes()[offset : offset + length]

        data = cache.read(key, 0, 3 * 8 * piece.size, fetch, fresh=False)
        return np.frombuffer(data, "<i8").reshape(-1, 3)

    def _index(self, piece: Piece) -> Index:
        shard, start, stop = piece
        reader, rows = self._records.open(shard), []
        if not (isinstance(reader, TFRecordShard) and self._widths):
            offset = reader.start_of(start) if isinstance(reader, TFRecordShard) else 0
            for number, record in enumerate(reader.records(start, stop), start):
                end = offset + HEADER_SIZE + len(record) + FOOTER_SIZE
                rows.append((self._count(record, shard.location, number), offset, end))
                offset = end
            return np.array(rows, np.int64)
        file = ShardFile(shard.location, None, self._records.pin)  # A cache would fetch far more.
        for number, (offset, end) in enumerate(pairwise(reader.bounds(start, stop)), start):
            if (count := self._peek(file, offset + HEADER_SIZE, end - FOOTER_SIZE)) is None:
                (record,) = reader.span(number, number + 1, [offset, end])
                count = self._count(record, shard.location, number)
            rows.append((count, offset, end))
        return np.array(rows, np.int64)

    def _peek(self, file: ShardFile, start: int, end: int) -> int | None:
        size = max(end - start, 1)
        return example_lists.peek(
            lambda at, count: file.read(start + at, count), size, self._widths
        )

    def _count(self, record: bytes, location: str, number: int) -> int:
        name, width = next(iter(self._counts.items()))
        try:
            return example_lists.locate(record, [name])[name].count // width
        except (ValueError, LookupError):
            raise damage.in_record(location, number, f"it has no readable {name!r}") from None
