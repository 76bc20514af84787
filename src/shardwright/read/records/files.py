"""The bytes of a shard, wherever it is."""

import io
import os
from functools import cached_property
from typing import Any, BinaryIO

from shardwright.errors import DamagedError, NotFoundError
from shardwright.read.records.cache import BlockCache
from shardwright.stores import Stat, is_remote, store_for

FIRST_REQUEST = 128 << 10
LARGEST_REQUEST = 4 << 20


class ShardFile:
    """Holds nothing open, so that threads and forked processes may share it."""

    def __init__(self, location: str, cache: BlockCache | None) -> None:
        self.location = location
        self.is_remote = is_remote(location)
        self._cache = cache if self.is_remote else None

    @cached_property
    def stat(self) -> Stat:
        found = store_for(self.location).stat(self.location)
        if found is None:
            raise self._missing()
        return found

    def read(self, offset: int, length: int, *, fresh: bool = False) -> bytes:
        """`fresh` passes the cache by."""
        if self._cache is None:
            return self._fetch(offset, length)
        size, revision = self.stat
        length = min(length, size - offset)
        key = f"{self.location} {revision}"
        return (
            self._cache.read(key, offset, length, self._fetch, fresh=fresh) if length > 0 else b""
        )

    def open(self, start: int = 0, end: int | None = None, *, fresh: bool = False) -> BinaryIO:
        """Stands at `start`. Nothing from `end` on is fetched from a bucket."""
        if self.is_remote:
            return io.BufferedReader(_Ranges(self, start, end, fresh))
        try:
            file = store_for(self.location).open(self.location)
        except NotFoundError:
            raise self._missing() from None
        file.seek(start)
        return file

    def _fetch(self, offset: int, length: int) -> bytes:
        try:
            return store_for(self.location).read(self.location, offset, length)
        except NotFoundError:
            raise self._missing() from None

    def _missing(self) -> DamagedError:
        return DamagedError(
            f"The shard {self.location} is missing. Copy it again, or build again with --overwrite."
        )


class _Ranges(io.RawIOBase):
    """Asks for little after a seek, and for more each time that reading goes on."""

    def __init__(self, file: ShardFile, start: int, end: int | None, fresh: bool) -> None:
        self._file, self._end, self._fresh = file, end, fresh
        self._position = self._held_at = start
        self._held = memoryview(b"")
        self._request = FIRST_REQUEST

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        base = self._file.stat.size if whence == os.SEEK_END else self._position * whence
        self._position = base + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not 0 <= self._position - self._held_at < len(self._held):
            self._fetch()
        data = self._held[self._position - self._held_at :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self) -> None:
        gap = self._position - self._held_at - len(self._held)
        goes_on = self._held and 0 <= gap < self._request
        self._request = min(2 * self._request, LARGEST_REQUEST) if goes_on else FIRST_REQUEST
        length = self._request
        if self._end is not None:
            length = min(length, self._end - self._position)
        data = self._file.read(self._position, length, fresh=self._fresh) if length > 0 else b""
        if len(data) < length:
            self._end = self._position + len(data)
        self._held_at, self._held = self._position, memoryview(data)
