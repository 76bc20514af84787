"""The file of measures, from which later validations take what they need not decode again.

It has a header, one row for each example, and a checksum of both. It is a cache on this side of the
bucket: no part of a version, and never published.
"""

import logging
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64, xxh3_64_hexdigest

from shardwright.errors import NotFoundError, ShardwrightError
from shardwright.formats import names
from shardwright.quality.profile import Profile
from shardwright.stores import store_for
from shardwright.versions.bucket import is_published
from shardwright.versions.data_dir import data_dir_of, memo_folder

#: Raise it whenever a measure comes to be made in another way.
FORMAT_VERSION = 1

_log = logging.getLogger("shardwright")
_BYTES_AT_ONCE = 4 << 20
_CHECKSUM_SIZE = 8


class RowFile:
    """Rows of one dtype in a temporary file, so that memory does not follow their number."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype, self.count = dtype, 0
        self._file = tempfile.TemporaryFile(prefix="shardwright-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, rows: NDArray[Any]) -> None:
        """Add rows at the end."""
        self._file.write(rows.tobytes())
        self._file.flush()
        self.count += len(rows)

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[NDArray[Any]]:
        """Yield the rows from `start` up to `stop`, a few megabytes at a time."""
        stop, step = self.count if stop is None else stop, _rows_at_once(self.dtype)
        for first in range(start, stop, step):
            yield np.frombuffer(self._read(first, min(step, stop - first)), self.dtype)

    def take(self, places: NDArray[Any]) -> NDArray[Any]:
        """Read the rows at these places."""
        if len(places) and np.ptp(places) < 2 * len(places):  # One read serves them all.
            first = int(places.min())
            stretch = np.frombuffer(self._read(first, int(np.ptp(places)) + 1), self.dtype)
            return np.asarray(stretch[places - first])
        return np.frombuffer(b"".join([self._read(at, 1) for at in places.tolist()]), self.dtype)

    def _read(self, first: int, count: int) -> bytes:
        size = self.dtype.itemsize
        return os.pread(self._file.fileno(), count * size, first * size)


def location_for(profile: Profile) -> str | None:
    """Give the place of a version's measures, which its dataset's other versions share.

    A published version has none, since nothing is written beside it.
    """
    folder, reference = profile.version.folder, profile.version.reference
    if is_published(folder, reference):
        return None
    data_dir = data_dir_of(folder, reference)
    if data_dir is None:
        return f"{folder}/{names.QUALITY}/measures"
    return f"{memo_folder(data_dir, reference)}/measures"


def load(location: str, dtype: np.dtype[Any], identity: str) -> RowFile | None:
    """Read stored rows. Gives None if they are missing, damaged, or of other features."""
    header, rows = _header(dtype, identity), RowFile(dtype)
    with suppress(NotFoundError, OSError), store_for(location).open(location) as file:
        if file.read(len(header)) != header:
            return None
        checksum, rest = xxh3_64(), b""
        while piece := file.read(_BYTES_AT_ONCE):
            rest += piece
            whole = max(len(rest) - _CHECKSUM_SIZE, 0) // dtype.itemsize * dtype.itemsize
            checksum.update(body := rest[:whole])
            rows.append(np.frombuffer(body, dtype))
            rest = rest[whole:]
        return rows if rest == checksum.digest() else None
    return None


def save(
    location: str, dtype: np.dtype[Any], blocks: Iterable[NDArray[Any]], identity: str
) -> None:
    """Replace the stored rows. If that fails, the next validation only takes longer."""
    try:
        with store_for(location).writer(location, durable=False) as file:
            file.write(_header(dtype, identity))
            checksum = xxh3_64()
            for block in blocks:
                checksum.update(data := block.tobytes())
                file.write(data)
            file.write(checksum.digest())
    except (ShardwrightError, OSError) as error:
        _log.warning("What was measured of the media could not be kept: %s", error)


def _header(dtype: np.dtype[Any], identity: str) -> bytes:
    layout = xxh3_64_hexdigest(f"{dtype.descr} {identity}".encode())
    return f"shardwright measures, format_version {FORMAT_VERSION}, layout {layout}\n".encode()


def _rows_at_once(dtype: np.dtype[Any]) -> int:
    return max(_BYTES_AT_ONCE // dtype.itemsize, 1)
