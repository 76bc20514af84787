"""The bytes of a shard, wherever it is."""

from contextlib import ExitStack
from functools import cached_property, partial
from typing import BinaryIO

from shardwright.errors import DamagedError, NotFoundError
from shardwright.read.records.cache import BlockCache
from shardwright.read.records.pin import BuildPin
from shardwright.stores import Stat, is_remote, store_for
from shardwright.stores.base import request_scale
from shardwright.stores.ranges import GrowingRequests, open_ranges

FIRST_REQUEST = 128 << 10
LARGEST_REQUEST = 4 << 20


class ShardFile:
    """A shard's file. It holds nothing open, so that threads and forked processes may share it."""

    def __init__(
        self, location: str, cache: BlockCache | None, pin: BuildPin | None = None
    ) -> None:
        self.location = location
        self.is_remote = is_remote(location)
        self._cache = cache if self.is_remote else None
        self._pin = pin
        #: The revision of the file that is known to belong to the pinned build.
        self._checked: object = ()

    @cached_property
    def stat(self) -> Stat:
        """The file's size and revision, fetched once."""
        found = store_for(self.location).stat(self.location)
        if found is None:
            raise self._missing()
        self.check_build()
        return found

    def check_build(self) -> None:
        """Raise StorageError unless what was read or opened so far is of the pinned build."""
        if self._pin:
            self._pin.check()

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
            scale = request_scale.get()
            requests = GrowingRequests(
                fetch, FIRST_REQUEST, LARGEST_REQUEST * scale, end, 2 * scale
            )
            file = open_ranges(requests.read, lambda: self.stat.size)
        else:
            try:
                file = store_for(self.location).open(self.location)
            except NotFoundError:
                raise self._missing() from None
            with ExitStack() as on_failure:
                on_failure.enter_context(file)
                self.check_build()
                on_failure.pop_all()
        file.seek(start)
        return file

    def _fetch(self, offset: int, length: int) -> bytes:
        try:
            data, revision = store_for(self.location).read_revision(self.location, offset, length)
        except NotFoundError:
            raise self._missing() from None
        if revision != self._checked:
            self.check_build()
            self._checked = revision
        return data

    def _missing(self) -> DamagedError:
        self.check_build()
        return DamagedError(
            f"The shard {self.location} is missing. Copy it again, "
            "or delete the local build and build again."
        )
