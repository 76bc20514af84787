"""Parquet shards as TFDS lays them out: one binary column of serialized examples."""

import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from shardwright.formats import damage
from shardwright.formats.tfrecord import Sink

_COLUMN = "data"
_SCHEMA = pa.schema([(_COLUMN, pa.binary())])
# A row group is what must be held to write, and fetched to read one record.
_GROUP_BYTES = 1 << 20
_GROUP_ROWS = 256
_FAULTS = (pa.ArrowException, OSError, ValueError, LookupError)


class _Outbox(io.RawIOBase):
    """Keeps pyarrow from the sink, to which it would write a footer even after a failure."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def close(self) -> None:
        """Stays open, because the collector may come to it before it comes to the writer."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(data)


class ParquetWriter:
    """A `ShardWriter` that holds one row group at a time."""

    def __init__(self, sink: Sink) -> None:
        self._sink, self._outbox = sink, _Outbox()
        self._writer = pq.ParquetWriter(
            self._outbox,
            _SCHEMA,
            compression="none",
            use_dictionary=False,
            write_statistics=False,
            write_page_checksum=True,
        )
        self._group: list[bytes] = []
        self._size = 0

    def write(self, parts: Iterable[bytes], size: int) -> None:
        self.write_many([b"".join(parts)], ())

    def write_many(self, records: Sequence[bytes], crcs: Sequence[int]) -> None:
        for record in records:
            if self._size + len(record) > _GROUP_BYTES or len(self._group) == _GROUP_ROWS:
                self._flush()
            self._group.append(record)
            self._size += len(record)

    def close(self) -> None:
        self._flush()
        self._writer.close()
        self._pass_on()

    def _flush(self) -> None:
        if self._group:
            column = pa.array(self._group, pa.binary(), from_pandas=False)
            self._writer.write_table(pa.Table.from_arrays([column], schema=_SCHEMA))
            self._group, self._size = [], 0
            self._pass_on()

    def _pass_on(self) -> None:
        for piece in self._outbox.pieces:
            self._sink.write(piece)
        self._outbox.pieces.clear()


class ParquetReader:
    """An `IndexedReader` that fetches only the row groups it needs."""

    def __init__(self, file: BinaryIO, where: str) -> None:
        self._where = where
        try:
            self._file = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
            metadata = self._file.metadata
            sizes = (metadata.row_group(i).num_rows for i in range(metadata.num_row_groups))
            self._starts: list[int] = list(accumulate(sizes, initial=0))
            if self._file.schema_arrow.field(_COLUMN).type != pa.binary():
                raise ValueError(f"its column {_COLUMN!r} is not binary")
        except _FAULTS as error:
            raise damage.in_shard(where, error) from None

    def __len__(self) -> int:
        return self._starts[-1]

    def records(self, start: int, stop: int) -> Iterator[bytes]:
        while start < stop:
            group = bisect_right(self._starts, start) - 1
            first, end = self._starts[group : group + 2]
            try:
                column = self._file.read_row_group(group, [_COLUMN], use_threads=False).column(0)
                if len(column) != end - first or column.null_count:
                    raise ValueError("rows are missing")
            except _FAULTS as error:
                cause = f"its row group, of records {first:,} to {end - 1:,}, fails: {error}"
                raise damage.in_record(self._where, start, cause) from None
            yield from column.slice(start - first, stop - start).to_pylist()
            start = end

    def close(self) -> None:
        self._file.close()
