"""A seekable file over a function that reads byte ranges."""

import io
from collections.abc import Callable
from typing import Any, BinaryIO

#: Takes an offset and a length. It may give fewer bytes, but none only at the end.
ReadRange = Callable[[int, int], bytes | memoryview]


def open_ranges(
    read: ReadRange,
    size: Callable[[], int],
    *,
    name: str | None = None,
    buffer_size: int = io.DEFAULT_BUFFER_SIZE,
    on_close: Callable[[], None] = lambda: None,
) -> BinaryIO:
    """Open a file whose bytes come from `read`. Only a seek from the end asks for `size`."""
    raw = _RangeFile(read, size, on_close)
    if name:
        raw.name = name
    return io.BufferedReader(raw, buffer_size)


class _RangeFile(io.RawIOBase):
    name: str

    def __init__(self, read: ReadRange, size: Callable[[], int], close: Callable[[], None]) -> None:
        self._read, self._size, self._close = read, size, close
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        base = self._size() if whence == io.SEEK_END else (0, self._position)[whence]
        self._position = max(base + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._close()
        super().close()


class GrowingRequests:
    """Fetches little after a seek, and `growth` times as much each time that reading goes on."""

    def __init__(
        self, fetch: ReadRange, first: int, largest: int, end: int | None, growth: int = 2
    ) -> None:
        self._fetch, self._first, self._largest, self._end = fetch, first, largest, end
        self._request, self._growth = first, growth
        self._held, self._held_at = memoryview(b""), 0

    def read(self, offset: int, length: int) -> memoryview:
        """Give up to `length` bytes, from the last answer if it holds `offset`."""
        if not 0 <= offset - self._held_at < len(self._held):
            gap = offset - self._held_at - len(self._held)
            goes_on = self._held and 0 <= gap < self._request
            grown = self._growth * self._request if goes_on else self._first
            wanted = self._request = min(max(grown, length), self._largest)
            if self._end is not None:
                wanted = min(wanted, self._end - offset)
            data = self._fetch(offset, wanted) if wanted > 0 else b""
            if len(data) < wanted:
                self._end = offset + len(data)
            self._held, self._held_at = memoryview(data), offset
        return self._held[offset - self._held_at :][:length]
