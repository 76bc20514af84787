"""Records of a TFRecord shard, found through its offset index or, lacking one, by a scan."""

import io
import logging
import threading
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError, NotFoundError
from shardwright.formats import damage, offsets, tfrecord
from shardwright.read.records.files import ShardFile
from shardwright.read.records.pieces import Shard
from shardwright.stores import store_for

_FRAMING = tfrecord.HEADER_SIZE + tfrecord.FOOTER_SIZE
#: Of a remote index of more records, only the entries of a span are fetched.
_LARGEST_FETCHED_INDEX = 1 << 14

log = logging.getLogger("shardwright")


class TFRecordShard:
    """Reads the records of one TFRecord shard, and checks them."""

    def __init__(self, shard: Shard, file: ShardFile) -> None:
        self._shard, self.file = shard, file
        self._starts: NDArray[np.int64] | None = None
        self._lock = threading.Lock()
        self._is_indexed: bool | None = None

    def records(self, start: int, stop: int) -> Iterator[bytes]:
        """Yield records `start` to `stop`. A damaged remote read is tried once more."""
        offset, end = self._extent(start, stop)
        retried_at, starts_midway = None, start > 0
        while start < stop:
            try:
                for record in self._stream(start, stop, offset, end, fresh=retried_at is not None):
                    start += 1
                    offset += len(record) + _FRAMING
                    yield record
            except DamagedError:
                # A ranged download has no checksum, so the damage may have happened in transit.
                if retried_at == start or not self.file.is_remote:
                    raise
                retried_at = start
        # A wrong index may point at the start of another record, which no checksum would show.
        if starts_midway and (end or self._offset(stop)) not in (None, offset):
            problem = f"it does not agree with its index {self._shard.index_location}"
            raise damage.in_shard(self._shard.location, problem)

    def start_of(self, number: int) -> int:
        """Find the byte at which a record's framing starts."""
        return self._extent(number, number)[0]

    def span(self, start: int, stop: int, bounds: list[int] | None = None) -> list[bytes]:
        """Read records `start` to `stop` at once. If damaged, read them again without the cache.

        Their `bounds`, if they are known, spare a shard that has no index its scan.
        """
        try:
            return self._span(start, bounds or self.bounds(start, stop), fresh=False)
        except DamagedError:
            return self._span(start, bounds or self.bounds(start, stop), fresh=True)

    def _span(self, first: int, bounds: list[int], *, fresh: bool) -> list[bytes]:
        where, records = self._shard.location, list[bytes]()
        data = io.BytesIO(self.file.read(bounds[0], bounds[-1] - bounds[0], fresh=fresh))
        found = tfrecord.read(data, where, first=first, offset=bounds[0])
        for number, (offset, end) in enumerate(pairwise(bounds), first):
            record = next(found, None)
            if record is None or len(record) + _FRAMING != end - offset:
                raise damage.at_byte(where, number, offset, "it is not where its index says")
            records.append(record)
        return records

    def bounds(self, start: int, stop: int) -> list[int]:
        """Find where each of these records starts, and where the last one ends."""
        if self._starts is None:
            if stop - start > 1 and (bounds := self._part_of_index(start, stop)):
                return bounds
            with self._lock:
                if self._starts is None:
                    index = self._parse_index()
                    self._starts = self._scan(self._shard.length) if index is None else index
        found: list[int] = self._starts[start : stop + 1].tolist()
        return found

    def _part_of_index(self, start: int, stop: int) -> list[int]:
        """Fetch these records' bounds if the index is large, remote and sound; else give none."""
        is_large = self.file.is_remote and self._shard.length > _LARGEST_FETCHED_INDEX
        if not (is_large and self.has_index()):
            return []
        size = offsets.ENTRY_SIZE * (stop - start + 1)
        entries = self._read_index(offsets.position(start), size)
        bounds = np.frombuffer(entries, offsets.DTYPE).tolist() if len(entries) == size else []
        return bounds if all(offset < end for offset, end in pairwise(bounds)) else []

    def _stream(
        self, number: int, stop: int, offset: int, end: int | None, *, fresh: bool
    ) -> Iterator[bytes]:
        where, length = self._shard.location, self._shard.length
        with self.file.open(offset, end, fresh=fresh) as file:
            for record in tfrecord.read(file, where, first=number, offset=offset):
                number += 1
                if number == length and file.read(1):
                    raise damage.miscounted(where, f"more than {length}", length)
                yield record
                if number == stop:
                    return
        raise damage.miscounted(where, number, length)

    def _extent(self, start: int, stop: int) -> tuple[int, int | None]:
        """Find the byte range of these records. Only a remote read needs its end."""
        ends_early = self.file.is_remote and stop < self._shard.length
        offset = self._offset(start) if start else 0
        if offset is None:
            return int(self._scan(start)[-1]), None
        return offset, self._offset(stop) if ends_early else None

    def _offset(self, number: int) -> int | None:
        if not self.file.is_remote:
            return None if self._index is None else int(self._index[number])
        # Fetch one entry: with small records, the whole index may be larger than the slice.
        if not self.has_index():
            return None
        entry = self._read_index(offsets.position(number), offsets.ENTRY_SIZE)
        return int.from_bytes(entry, "little") if len(entry) == offsets.ENTRY_SIZE else None

    def has_index(self) -> bool:
        """Tell whether there is an offset index, without reading all of it."""
        # Not a cached_property, whose lock in Python 3.11 lets only one shard fetch at a time.
        if self._is_indexed is None:
            self._is_indexed = self._read_index(0, len(offsets.MAGIC)) == offsets.MAGIC
        return self._is_indexed

    @cached_property
    def _index(self) -> NDArray[np.int64] | None:
        return self._parse_index()

    def _parse_index(self) -> NDArray[np.int64] | None:
        data = self._read_index(0, None)
        starts = offsets.parse(data, self._shard.length)
        if data and starts is None:
            log.warning("%s cannot be used; its shard is scanned.", self._shard.index_location)
        return starts

    def _read_index(self, offset: int, length: int | None) -> bytes:
        location = self._shard.index_location
        try:
            return store_for(location).read(location, offset, length)
        except NotFoundError:
            return b""

    def _scan(self, count: int) -> NDArray[np.int64]:
        """Find the bounds of the first `count` records by reading their headers."""
        where, starts = self._shard.location, [0]
        with self.file.open() as file:
            for number in range(count):
                file.seek(offset := starts[-1])
                header = file.read(tfrecord.HEADER_SIZE)
                if not header:
                    raise damage.miscounted(where, number, self._shard.length)
                size = int.from_bytes(header[:8], "little")
                if header != tfrecord.header_for(size):
                    raise damage.at_byte(where, number, offset, "its length fails its checksum")
                starts.append(offset + size + _FRAMING)
        return np.array(starts, np.int64)
