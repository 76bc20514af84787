"""The hash that shardwright.json keeps for each file."""

from dataclasses import dataclass
from typing import BinaryIO

import xxhash

from shardwright.progress import Advance
from shardwright.stores import store_for
from shardwright.stores.base import restarting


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
        """Hash `data` and write it."""
        self._hash.update(data)
        self._size += len(data)
        return self._file.write(data)

    def record(self) -> FileRecord:
        """Give the size and hash of what has been written."""
        return FileRecord(self._size, self._hash.hexdigest())


def hash_bytes(data: bytes) -> FileRecord:
    """Give the size and hash of bytes."""
    return FileRecord(len(data), xxhash.xxh3_128_hexdigest(data))


def hash_file(location: str, advance: Advance | None = None) -> FileRecord:
    """Read a file, and give its size and hash."""
    return restarting(lambda: _hash_file(location, advance))


def _hash_file(location: str, advance: Advance | None) -> FileRecord:
    digest, size = xxhash.xxh3_128(), 0
    with store_for(location).open(location) as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
            size += len(piece)
            if advance:
                advance(len(piece))
    return FileRecord(size, digest.hexdigest())
