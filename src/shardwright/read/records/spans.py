"""Reading scattered records in few requests: neighbours are fetched as one span."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shardwright.read import prefetch
from shardwright.read.records.reader import FETCHING_THREADS, Run
from shardwright.read.sampling.sources import Draws

_AHEAD_BYTES = 64 << 20
#: Adjacent blocks of small records are joined up to this size.
_JOINED_BYTES = 2 << 20


class SpanSource(NamedTuple):
    """A dataset's records, and how they are best fetched."""

    #: Reads rising positions that lie between two neighbouring `starts`.
    pick: Callable[[list[int]], Iterable[Run]]
    starts: ArrayLike
    is_remote: bool
    record_bytes: int
    #: Records that are no further apart than this are fetched together.
    reach: int

    @property
    def longest_span(self) -> int:
        return max(self.reach, _JOINED_BYTES // max(self.record_bytes, 1))


class _Span(NamedTuple):
    source: SpanSource
    #: Rising positions in one shard or episode, and the slot of each in its window.
    positions: list[int]
    slots: list[int]
    window_size: int


def read_windows(sources: Sequence[SpanSource], windows: Iterable[Draws]) -> Iterator[Run]:
    """Yield the records of each window in its order, holding about one window in memory.

    The next window is taken in at the pace at which the present one is given out.
    """
    spans = (span for window in windows for span in _spans(sources, window))
    largest = max(source.longest_span * source.record_bytes for source in sources)
    ahead = max(min(_AHEAD_BYTES // max(largest, 1), 2 * FETCHING_THREADS), 1)
    threads = min(FETCHING_THREADS, ahead + 1) * any(one.is_remote for one in sources)
    ready: deque[Run] = deque()
    coming: dict[int, Run] = {}
    for span, runs in prefetch.mapped(_fetch, spans, threads, ahead):
        coming.update(zip(span.slots, runs, strict=True))
        if len(coming) == span.window_size:
            ready.extend(map(coming.pop, range(span.window_size)))
        for _ in range(min(len(span.slots), len(ready))):
            yield ready.popleft()
    while ready:
        yield ready.popleft()


def _fetch(span: _Span) -> tuple[_Span, Iterable[Run]]:
    return span, span.source.pick(span.positions)


def _spans(sources: Sequence[SpanSource], window: Draws) -> Iterator[_Span]:
    for index, source in enumerate(sources):
        slots = np.flatnonzero(window.sources == index)
        slots = slots[window.positions[slots].argsort()]
        positions = window.positions[slots]
        shards = np.searchsorted(source.starts, positions, "right")
        is_last = (np.diff(positions) > source.reach) | (np.diff(shards) > 0)
        wanted, start = positions.tolist(), 0
        for end in [*(np.flatnonzero(is_last) + 1).tolist(), len(wanted)]:
            while start < end:
                stop = bisect_left(wanted, wanted[start] + source.longest_span, start, end)
                own = slots[start:stop].tolist()
                yield _Span(source, wanted[start:stop], own, len(window.sources))
                start = stop
