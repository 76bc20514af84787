"""Records of a TFRecord shard, found through its offset index or, lacking one, by a scan."""

import io
import logging
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError, NotFoundError
from shardwright.formats import damage, offsets, tfrecord
from shardwright.read.records.files import ShardFile
from shardwright.read.records.pieces import Shard
from shardwright.stores import store_for

_FRAMING = tfrecord.HEADER_SIZE + tfrecord.FOOTER_SIZE

log = logging.getLogger("shardwright")


class TFRecordShard:
    """Reads the records of one TFRecord shard, and checks them."""

    def __init__(self, shard: Shard, file: ShardFile) -> None:
        self._shard, self._file = shard, file
        self._starts: NDArray[np.int64] | None = None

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
                if retried_at == start or not self._file.is_remote:
                    raise
                retried_at = start
        # A wrong index may point at the start of another record, which no checksum would show.
        if starts_midway and (end or self._offset(stop)) not in (None, offset):
            problem = f"it does not agree with its index {self._shard.index_location}"
            raise damage.in_shard(self._shard.location, problem)

    def record(self, number: int) -> bytes:
        """Read one record. If it is damaged, read it again without the cache."""
        if self._starts is None:
            self._starts = self._scan(self._shard.length) if self._index is None else self._index
        try:
            return self._record(number, self._starts, fresh=False)
        except DamagedError:
            return self._record(number, self._starts, fresh=True)

    def _record(self, number: int, starts: NDArray[np.int64], *, fresh: bool) -> bytes:
        offset, end = starts[number : number + 2].tolist()
        data = io.BytesIO(self._file.read(offset, end - offset, fresh=fresh))
        where = self._shard.location
        record = next(tfrecord.read(data, where, first=number, offset=offset), None)
        if record is None or len(record) + _FRAMING != end - offset:
            raise damage.at_byte(where, number, offset, "it is not where its index says")
        return record

    def _stream(
        self, number: int, stop: int, offset: int, end: int | None, *, fresh: bool
    ) -> Iterator[bytes]:
        where, length = self._shard.location, self._shard.length
        with self._file.open(offset, end, fresh=fresh) as file:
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
        ends_early = self._file.is_remote and stop < self._shard.length
        offset = self._offset(start) if start else 0
        if offset is None:
            return int(self._scan(start)[-1]), None
        return offset, self._offset(stop) if ends_early else None

    def _offset(self, number: int) -> int | None:
        if not self._file.is_remote:
            return None if self._index is None else int(self._index[number])
        # Fetch one entry: with small records, the whole index may be larger than the slice.
        if not self._has_index:
            return None
        entry = self._read_index(offsets.position(number), offsets.ENTRY_SIZE)
        return int.from_bytes(entry, "little") if len(entry) == offsets.ENTRY_SIZE else None

    @cached_property
    def _has_index(self) -> bool:
        return self._read_index(0, len(offsets.MAGIC)) == offsets.MAGIC

    @cached_property
    def _index(self) -> NDArray[np.int64] | None:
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
        with self._file.open() as file:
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
