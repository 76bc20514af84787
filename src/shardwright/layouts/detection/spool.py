"""Keep parsed annotations in a file, so that memory does not follow them and a rerun is quick."""

import marshal
import os
import sys
import tempfile
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from xxhash import xxh3_64_intdigest

from shardwright import __version__, settings
from shardwright.engine.split_config import digest
from shardwright.errors import StorageError

#: The offset, the length and the checksum of a block.
Place = tuple[int, int, int]

_BLOCK_BYTES = 64 << 10
_FOOTER_BYTES = 24
_SECONDS_KEPT_UNUSED = 14 * 24 * 3600


class Spool:
    """Blocks of bytes in a file, by default a temporary one. It stays open while it is in use."""

    def __init__(self, file: IO[bytes] | None = None, path: Path | None = None) -> None:
        self._file = file or tempfile.TemporaryFile()  # noqa: SIM115
        self._path = path
        weakref.finalize(self, self._file.close)

    def add(self, data: bytes) -> Place:
        """Append a block."""
        offset = self._file.tell()
        self._file.write(data)
        self._file.flush()
        return offset, len(data), xxh3_64_intdigest(data)

    def read(self, place: Place) -> bytes:
        """Read a block and check it."""
        data = self.read_range(*place[:2])
        if xxh3_64_intdigest(data) != place[2]:
            if self._path:
                self._path.unlink(missing_ok=True)
            raise StorageError("The cached annotations were damaged, and are removed. Run again.")
        return data

    def read_range(self, offset: int, length: int) -> bytes:
        """Read part of a block."""
        return os.pread(self._file.fileno(), length, offset)


class Groups:
    """Plain values in a spool, each in one of many groups."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._waiting: dict[Hashable, list[bytes]] = defaultdict(list)
        self._sizes: dict[Hashable, int] = defaultdict(int)
        self._places: dict[Any, list[Place]] = defaultdict(list)

    def add(self, group: Hashable, value: Any) -> None:
        """Append a value to a group."""
        self._waiting[group].append(data := marshal.dumps(value))
        self._sizes[group] = size = self._sizes[group] + len(data)
        if size >= _BLOCK_BYTES:
            self._flush(group)

    def finish(self) -> dict[Any, list[Place]]:
        """Give the blocks of each group, which `values_in` reads."""
        for group in list(self._waiting):
            self._flush(group)
        return dict(self._places)

    def _flush(self, group: Hashable) -> None:
        self._places[group].append(self._spool.add(marshal.dumps(self._waiting.pop(group))))
        del self._sizes[group]


def values_in(blocks: Iterable[bytes]) -> Iterator[Any]:
    """Give the values of a group's blocks, in the order in which they were added."""
    for block in blocks:
        yield from map(marshal.loads, marshal.loads(block))


def cached(name: object, stamp: str, fill: Callable[[Spool], Any], keep: bool) -> tuple[Spool, Any]:
    """Give a spool that `fill` has written, and the plain value that it returned.

    With `keep`, both stay in the user's cache folder under `name` until the stamp changes.
    """
    path = Path(settings.cache_dir(), "annotations", digest(name))
    stamp = digest(stamp, __version__, sys.version_info[:2])
    if keep and (found := _load(path, stamp)):
        return found
    if not keep or (file := _new_file(path.parent)) is None:
        return (spool := Spool()), fill(spool)
    try:
        value = fill(spool := Spool(file, path))
        place = spool.add(marshal.dumps((stamp, value)))
        spool.add(b"".join(number.to_bytes(8) for number in place))
        os.replace(file.name, path)
    finally:
        Path(file.name).unlink(missing_ok=True)
    return spool, value


def _load(path: Path, stamp: str) -> tuple[Spool, Any] | None:
    with suppress(OSError, StorageError, OverflowError):
        spool = Spool(file := path.open("rb"), path)
        end = file.seek(-_FOOTER_BYTES, os.SEEK_END)
        offset, length, checksum = (int.from_bytes(file.read(8)) for _ in range(3))
        if length and offset + length == end:
            found, value = marshal.loads(spool.read((offset, length, checksum)))
            if found == stamp:
                path.touch()
                return spool, value
    return None


def _new_file(folder: Path) -> IO[bytes] | None:
    """Start a file in the cache, and remove those that have long been unused."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        for other in folder.iterdir():
            if other.stat().st_mtime < time.time() - _SECONDS_KEPT_UNUSED:
                other.unlink()
        return tempfile.NamedTemporaryFile(dir=folder, delete=False)
    return None
