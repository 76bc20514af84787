"""Spill files, which hold encoded examples between the scan and the write.

An entry is a record followed by its profile row. If the record has spans, which stay in the source,
the entry is `(profile row, recipe)` instead; the recipe lists the record's bytes and spans. Small
entries are written in sorted runs, so that a shard reads one range of each run.
"""

import marshal
import struct
from collections.abc import Sequence
from itertools import repeat
from operator import add
from typing import Any, BinaryIO, NamedTuple

import google_crc32c
import numpy as np

from shardwright.engine import plain
from shardwright.engine.chunks import ROW, rank_order
from shardwright.engine.packed_rows import MARK, RowPacker
from shardwright.features.columns import Records
from shardwright.features.encoder import Record, hashes

#: Increase it when entries or index rows change, so that earlier unfinished work is done again.
LAYOUT = 3

_ROW = struct.Struct("<16sQIIII4x")
_OBJECT_OVERHEAD = 150
_LARGE_ENTRY_BYTES = 256 << 10


class SpillEntry(NamedTuple):
    """One encoded example."""

    metadata: bytes
    #: Empty when the metadata holds a recipe.
    record: bytes
    size: int


def make_entry(key: str, record: Record, serialized: bytes | None = None) -> SpillEntry:
    """Make the entry for a record: its bytes, or a recipe if it has spans."""
    try:
        joined = serialized or b"".join(record.parts)  # type: ignore[arg-type]
    except TypeError:
        row = plain.builtins_of([key, record.size, 0, 0, *record.row])
        parts = [part if type(part) is bytes else _span(part) for part in record.parts]
        return SpillEntry(plain.dumps((row, (parts, record.content))), b"", record.size)
    row = [key, len(joined), *hashes(record, joined), *record.row]
    return SpillEntry(plain.dumps(plain.builtins_of(row)), joined, len(joined))


def _span(part: Any) -> tuple[str, int, int]:
    location, offset, length = part
    return str(location), int(offset), int(length)


def load_metadata(each: list[bytes]) -> list[Any]:
    """Decode entries' metadata. Packed rows stay as they are, for a `RowPacker`."""
    return [data if data[0] == MARK else marshal.loads(data) for data in each]


class SpillWriter:
    """Writes a spill file and builds its index. Without a file, it builds only the index."""

    def __init__(self, file: BinaryIO | None, run_bytes: int) -> None:
        self._file = file
        self._run_bytes = run_bytes
        self._run: list[bytes] = []
        self._rows = bytearray()
        self._run_size = 0
        self._offset = 0
        self.index = bytearray()

    def add(self, rank: bytes, entry: SpillEntry) -> None:
        """Add an entry: to the current run, or straight to the file if it is large."""
        metadata, record, size = entry
        length = len(record) + len(metadata)
        crc = google_crc32c.extend(google_crc32c.value(record), metadata)
        if length < _LARGE_ENTRY_BYTES:
            self._rows += _ROW.pack(rank, 0, length, crc, size, len(record))
            self._run.append(record + metadata)
            self._grow(length + _OBJECT_OVERHEAD)
        else:
            self.index += _ROW.pack(rank, self._offset, length, crc, size, len(record))
            self._write(record)
            self._write(metadata)

    def add_many(
        self, ranks: Sequence[bytes], keys: Sequence[str], made: Records, packer: RowPacker
    ) -> None:
        """Add a batch of records that were encoded by column."""
        sizes = list(map(len, made.records))
        metadata = packer.pack(keys, [sizes, *made.columns]) or map(
            marshal.dumps, zip(keys, sizes, *made.columns, strict=True), repeat(plain.FORMAT)
        )
        entries = list(map(add, made.records, metadata))
        rows = np.zeros(len(entries), ROW)
        rows["rank"] = np.frombuffer(b"".join(ranks), ROW["rank"])
        rows["size"] = rows["inline"] = np.fromiter(sizes, np.uint32)
        rows["length"] = np.fromiter(map(len, entries), np.uint32)
        rows["crc"] = np.fromiter(map(google_crc32c.value, entries), np.uint32)
        self._rows += rows.tobytes()
        self._run += entries
        self._grow(int(rows["length"].sum()) + len(entries) * _OBJECT_OVERHEAD)

    def flush(self) -> None:
        """Sort the current run by rank and write it."""
        rows = np.frombuffer(self._rows, ROW)
        order = rank_order(rows)
        rows = rows.take(order)
        rows["offset"] = self._offset + np.cumsum(rows["length"], dtype=np.uint64) - rows["length"]
        self.index += rows.tobytes()
        self._write(b"".join(map(self._run.__getitem__, order.tolist())))
        self._run, self._rows, self._run_size = [], bytearray(), 0

    def total(self, field: str) -> int:
        """Sum a field of the index."""
        return int(np.frombuffer(self.index, ROW)[field].sum(dtype=np.uint64))

    def _write(self, data: bytes) -> None:
        self._offset += len(data)
        if self._file:
            self._file.write(data)

    def _grow(self, size: int) -> None:
        self._run_size += size
        if self._run_size >= self._run_bytes:
            self.flush()
