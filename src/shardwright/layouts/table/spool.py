"""Bytes that wait on disk for a worker, so that the parent's memory does not follow the table."""

import tempfile
import threading
import weakref
from typing import Any

from isal import isal_zlib

_KEPT_IN_MEMORY = 4 << 20


class Spool:
    """A temporary file with no name, which goes when its last piece does."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, data: bytes) -> "Piece":
        """Keep some bytes."""
        packed = isal_zlib.compress(data, 1)
        with self._lock:
            return Piece((self, self._file.seek(0, 2), self._file.write(packed)))

    def read(self, offset: int, length: int) -> bytes:
        """Read a piece as it is kept."""
        with self._lock:
            self._file.seek(offset)
            return self._file.read(length)


class Piece:
    """Bytes in a spool. When pickled it takes them along, since a worker may run elsewhere."""

    __slots__ = ("_source",)

    def __init__(self, source: bytes | tuple[Spool, int, int]) -> None:
        self._source = source

    def __reduce__(self) -> tuple[Any, ...]:
        return Piece, (self._packed(),)

    def read(self) -> bytes:
        """Give the bytes back."""
        return isal_zlib.decompress(self._packed())

    def _packed(self) -> bytes:
        if isinstance(self._source, bytes):
            return self._source
        spool, offset, length = self._source
        return spool.read(offset, length)
