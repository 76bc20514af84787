"""The bytes of a shard, wherever it is."""

from functools import cached_property, partial
from typing import BinaryIO

from shardwright.errors import DamagedError, NotFoundError
from shardwright.read.records.cache import BlockCache
from shardwright.stores import Stat, is_remote, store_for
from shardwright.stores.ranges import GrowingRequests, open_ranges

FIRST_REQUEST = 128 << 10
LARGEST_REQUEST = 4 << 20


class ShardFile:
    """A shard's file. It holds nothing open, so that threads and forked processes may share it."""

    def __init__(self, location: str, cache: BlockCache | None) -> None:
        self.location = location
        self.is_remote = is_remote(location)
        self._cache = cache if self.is_remote else None

    @cached_property
    def stat(self) -> Stat:
        """The file's size and revision, fetched once."""
        found = store_for(self.location).stat(self.location)
        if found is None:
            raise self._missing()
        return found

    def read(self, offset: int, length: int, *, fresh: bool = False) -> bytes:
        """Read a range, through the cache unless `fresh`."""
        if self._cache is None:
            return self._fetch(offset, length)
        size, revision = self.stat
        length = min(length, size - offset)
        key = f"{self.location} {revision}"
        return (
            self._cache.read(key, offset, length, self._fetch, fresh=fresh) if length > 0 else b""
        )

    def open(self, start: int = 0, end: int | None = None, *, fresh: bool = False) -> BinaryIO:
        """Open the file at `start`. Nothing from `end` on is fetched from a bucket."""
        if self.is_remote:
            fetch = partial(self.read, fresh=fresh)
            requests = GrowingRequests(fetch, FIRST_REQUEST, LARGEST_REQUEST, end)
            file = open_ranges(requests.read, lambda: self.stat.size)
        else:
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
