"""Writing a durable file straight to the disk.

It must reach the disk anyway. Going round the page cache saves a copy, leaves the sources
cached, and lets the disk work while the next bytes are gathered and not only at the fsync.
"""

import errno
import fcntl
import io
import mmap
import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

_BUFFER = 4 << 20
_DIRECT = getattr(os, "O_DIRECT", 0)


def _buffer() -> memoryview:
    """Allocate in huge pages, which a disk takes in fewer requests."""
    memory = mmap.mmap(-1, _BUFFER, mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(memory)


class DirectFile(io.RawIOBase):
    """A file written with O_DIRECT. One aligned buffer fills while a thread writes the other."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        self._filling, self._spare = _buffer(), _buffer()
        self._filled = self._size = 0
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None
        with suppress(OSError):  # Not every file system can.
            fcntl.fcntl(self._descriptor, fcntl.F_SETFL, _DIRECT)

    def fileno(self) -> int:
        return self._descriptor

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        while len(rest) >= (room := _BUFFER - self._filled):
            self._filling[self._filled :], rest = rest[:room], rest[room:]
            self._wait()
            self._pending = self._thread.submit(self._put, self._filling)
            self._filling, self._spare, self._filled = self._spare, self._filling, 0
        self._filling[self._filled : self._filled + len(rest)] = rest
        self._filled += len(rest)
        self._size += size
        return size

    def tell(self) -> int:
        return self._size

    def flush(self) -> None:
        self._wait()
        if self._filled:
            fcntl.fcntl(self._descriptor, fcntl.F_SETFL, 0)  # The rest is off block bounds.
            tail, self._filled = self._filling[: self._filled], 0
            self._put(tail)

    def close(self) -> None:
        """Close the file, dropping what was not flushed."""
        if not self.closed:
            self._thread.shutdown()
            self._pending, self._filled = None, 0
            os.close(self._descriptor)
            super().close()

    def _wait(self) -> None:
        if self._pending:
            self._pending.result()

    def _put(self, data: memoryview) -> None:
        while len(data):
            try:
                data = data[os.write(self._descriptor, data) :]
            except OSError as error:
                flags = fcntl.fcntl(self._descriptor, fcntl.F_GETFL)
                if error.errno != errno.EINVAL or not flags & _DIRECT:
                    raise
                fcntl.fcntl(self._descriptor, fcntl.F_SETFL, 0)
