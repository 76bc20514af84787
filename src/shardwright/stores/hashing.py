"""The hash that shardwright.json keeps for each file."""

from dataclasses import dataclass
from typing import BinaryIO

import xxhash

from shardwright.progress import Advance
from shardwright.stores import store_for


@dataclass(frozen=True)
class FileRecord:
    """A file's size and hash."""

    size: int
    xxh128: str


class HashingWriter:
    """Passes writes on to a file, and hashes them."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._hash = xxhash.xxh3_128()
        self._size = 0

    def write(self, data: bytes) -> int:
        self._hash.update(data)
        self._size += len(data)
        return self._file.write(data)

    def record(self) -> FileRecord:
        return FileRecord(self._size, self._hash.hexdigest())


def hash_bytes(data: bytes) -> FileRecord:
    return FileRecord(len(data), xxhash.xxh3_128_hexdigest(data))


def hash_file(location: str, advance: Advance | None = None) -> FileRecord:
    digest, size = xxhash.xxh3_128(), 0
    with store_for(location).open(location) as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
            size += len(piece)
            if advance:
                advance(len(piece))
    return FileRecord(size, digest.hexdigest())
