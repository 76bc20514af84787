"""A run of bytes that stays in its file until it is needed."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from shardwright.errors import NotFoundError, SourceError
from shardwright.stores import is_remote, store_for
from shardwright.stores.joined_reads import JoinedReads

_PIECE = 4 << 20
_MOST_OPEN_FILES = 16


class Span(NamedTuple):
    """`length` bytes at `offset` of a file. An example may hold one in place of bytes."""

    location: str
    offset: int
    length: int

    @classmethod
    def of(cls, file: str | os.PathLike[str]) -> "Span":
        """Give the span of a whole file."""
        location = os.fspath(file)
        if not is_remote(location):
            location = os.path.abspath(location)
        found = store_for(location).stat(location)
        if found is None:
            raise NotFoundError(f"There is no file {location}.")
        return cls(location, 0, found.size)

    def read(self, start: int = 0, length: int | None = None) -> bytes:
        """Read the span's bytes from `start`, at most `length` of them."""
        rest = self.length - start
        wanted = rest if length is None or length > rest else length
        if wanted <= 0:
            return b""
        data = _open_files.read(self, self.offset + start, wanted)
        if len(data) != wanted:
            raise SourceError(
                f"{self.location} ends before byte {self.offset + start + wanted:,}: it was cut "
                "short, or changed during the build. Restore it and run again."
            )
        return data

    def pieces(self) -> Iterator[bytes]:
        """Read the bytes, a few megabytes at a time."""
        return (self.read(start, _PIECE) for start in range(0, self.length, _PIECE))


class _OpenFiles(threading.local):
    """Descriptors kept between reads, inside `keeping_files_open` only."""

    descriptors: dict[str, int] | None = None
    #: What was read of buckets, inside `joining_reads` only.
    joined: JoinedReads | None = None

    def read(self, span: Span, offset: int, length: int) -> bytes:
        kept, location = self.descriptors, span[0]
        if kept is None or length > 1 << 30 or location[0] != "/":
            if self.joined and is_remote(location):
                return self.joined.read(span, offset, length)
            return store_for(location).read(location, offset, length)
        descriptor = kept.get(location)
        if descriptor is None:
            if len(kept) >= _MOST_OPEN_FILES:
                os.close(kept.pop(next(iter(kept))))
            try:
                descriptor = kept[location] = os.open(location, os.O_RDONLY)
            except FileNotFoundError:
                raise NotFoundError(f"There is no file {location}.") from None
        return os.pread(descriptor, length, offset)


_open_files = _OpenFiles()


@contextmanager
def keeping_files_open() -> Iterator[None]:
    """Spare this thread an open and a close for each span that it reads in the block."""
    outer, kept = _open_files.descriptors, dict[str, int]()
    _open_files.descriptors = kept
    try:
        yield
    finally:
        _open_files.descriptors = outer
        for descriptor in kept.values():
            os.close(descriptor)


@contextmanager
def joining_reads() -> Iterator[None]:
    """Fetch neighbouring spans in a bucket together, as this thread reads them in the block."""
    outer, _open_files.joined = _open_files.joined, JoinedReads()
    try:
        yield
    finally:
        _open_files.joined = outer
