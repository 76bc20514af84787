"""TFRecord framing: length, its checksum, the record, its checksum."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, BinaryIO, Protocol

import google_crc32c
import numpy as np

from shardwright.formats import damage
from shardwright.formats.example import LARGEST_RECORD

HEADER_SIZE = 12
FOOTER_SIZE = 4

_HEADER = struct.Struct("<QI")
_CHECKSUM = struct.Struct("<I")
_LARGEST_READ = 64 << 20
_SMALL_PART = 16384


class Sink(Protocol):
    """Where a shard's bytes go: anything with a file's `write`."""

    def write(self, data: bytes, /) -> int: ...


def _mask(crc: Any) -> Any:
    """Mask a CRC, or a uint64 array of them, as the format requires."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


@lru_cache(maxsize=4096)
def header_for(size: int) -> bytes:
    """Give the length and its checksum, which precede a record of `size` bytes."""
    return _HEADER.pack(size, _mask(google_crc32c.value(size.to_bytes(8, "little"))))


class TFRecordWriter:
    """A `ShardWriter` that gathers small records into large writes."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._small: list[bytes] = []
        self._small_size = 0

    def write(self, parts: Iterable[bytes], size: int) -> None:
        """Add one record. Small parts are gathered; large ones are passed on without a copy."""
        small, crc = self._small, 0
        small.append(header_for(size))
        for part in parts:
            crc = google_crc32c.extend(crc, part)
            if len(part) < _SMALL_PART:
                small.append(part)
                self._small_size += len(part)
            else:
                self._flush()
                self._sink.write(part)
        small.append(_CHECKSUM.pack(_mask(crc)))
        if self._small_size > 1 << 18:
            self._flush()

    def write_many(self, records: Sequence[bytes], crcs: Sequence[int]) -> None:
        self._flush()
        footers = _mask(np.array(crcs, np.uint64)).astype("<u4").view("V4").tolist()
        headers = map(header_for, map(len, records))
        parts = chain.from_iterable(zip(headers, records, footers, strict=True))
        if sum(map(len, records)) < len(records) * _SMALL_PART:
            self._sink.write(b"".join(parts))
        else:
            for part in parts:
                self._sink.write(part)

    def close(self) -> None:
        self._flush()

    def _flush(self) -> None:
        self._sink.write(b"".join(self._small))
        self._small.clear()
        self._small_size = 0


def read(file: BinaryIO, where: str, *, first: int = 0, offset: int = 0) -> Iterator[bytes]:
    """Yield checked records from the file's position, which is record `first`, byte `offset`."""
    number = first
    while header := file.read(HEADER_SIZE):
        size = int.from_bytes(header[:8], "little")
        if size > LARGEST_RECORD or header != header_for(size):
            raise damage.at_byte(where, number, offset, "its length fails its checksum")
        record = file.read(size) if size <= _LARGEST_READ else _read_large(file, size)
        footer = file.read(FOOTER_SIZE)
        if len(footer) < FOOTER_SIZE:
            raise damage.at_byte(where, number, offset, "the file ends inside it")
        if footer != _CHECKSUM.pack(_mask(google_crc32c.value(record))):
            raise damage.at_byte(where, number, offset, "its bytes fail their checksum")
        yield record
        number += 1
        offset += HEADER_SIZE + size + FOOTER_SIZE


def _read_large(file: BinaryIO, size: int) -> bytes:
    """Read in steps, so that a false length cannot claim more memory than the file holds."""
    pieces = []
    while size and (piece := file.read(min(size, _LARGEST_READ))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)
