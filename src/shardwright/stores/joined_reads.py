"""Answering many small reads of a bucket's files from a few large requests."""

from dataclasses import dataclass

from shardwright.stores import store_for
from shardwright.stores.base import request_scale

#: A span up to this size is fetched whole when any of it is read.
SMALL_SPAN = 4 << 20

#: So many bytes take about as long to arrive as a new request takes to start.
_GAP = 1 << 20
_GROWTH = 8
_MOST_WINDOWS = 16


def largest_request() -> int:
    """Give the size at which reading ahead stops growing."""
    return (8 << 20) * request_scale.get()


@dataclass(eq=False)
class _Window:
    location: str
    start: int
    data: bytes = b""
    #: How much the last request asked for.
    request: int = 0

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    def grow(self, start: int, stop: int) -> None:
        """Hold these bytes too, and more the longer that reading goes on."""
        ahead = min(max(_GROWTH * self.request, _GAP), largest_request()) if self.data else 0
        self.request = max(stop - self.end, ahead)
        more = store_for(self.location).read(self.location, self.end, self.request)
        # Some of the past stays: a tar's next header is often read before the last member.
        passed = min(max(start - SMALL_SPAN - self.start, 0), len(self.data))
        self.start, self.data = self.start + passed, self.data[passed:] + more


class JoinedReads:
    """Keeps the last stretches of files that were read, and reads ahead where one is followed."""

    def __init__(self) -> None:
        #: The one that was used last comes first.
        self._windows: list[_Window] = []

    def read(self, span: tuple[str, int, int], offset: int, length: int) -> bytes:
        """Read a range of a file, which lies in `span`. It is short only at the file's end."""
        location, start, size = span
        start, stop = (start, start + size) if size <= SMALL_SPAN else (offset, offset + length)
        near = [
            window
            for window in self._windows
            if window.location == location and window.start <= start <= window.end + _GAP
        ]
        window = max(near, key=lambda each: each.end) if near else _Window(location, start)
        if window.end < stop:
            window.grow(start, stop)
        self._put_first(window)
        return window.data[offset - window.start : offset - window.start + length]

    def _put_first(self, window: _Window) -> None:
        others = [each for each in self._windows if each is not window][: _MOST_WINDOWS - 1]
        while sum(len(each.data) for each in others) > largest_request() + SMALL_SPAN:
            others.pop()
        self._windows = [window, *others]
