"""Prefetching spans: a disk answers a queue of reads sooner than one read at a time."""

import os
import resource
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from shardwright.stores import is_remote
from shardwright.stores.span import Span

_Block = TypeVar("_Block")
_MOST_BYTES = 4 << 20


def _sectors_read() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_inblock


class ReadAhead:
    """Prefetches while this process's reads reach the disk. For cached files it would only cost."""

    def __init__(self) -> None:
        self._sectors = _sectors_read()

    def is_worthwhile(self) -> bool:
        """Tell whether a read has reached the disk since the last call."""
        before, self._sectors = self._sectors, _sectors_read()
        return self._sectors > before

    def through(
        self, blocks: Iterable[_Block], spans_of: Callable[[_Block], Iterable[Span]]
    ) -> Iterator[_Block]:
        """Yield each block once the spans of the next have been asked for."""
        waiting: list[_Block] = []
        for block in blocks:
            self._request(spans_of(block))
            yield from waiting
            waiting = [block]
        yield from waiting

    def _request(self, spans: Iterable[Span]) -> None:
        if self.is_worthwhile() and hasattr(os, "posix_fadvise"):
            for location, same in groupby(spans, attrgetter("location")):
                if not is_remote(location):
                    with suppress(OSError):  # Reading it will say what is wrong.
                        _advise(location, same)


def _advise(location: str, spans: Iterable[Span]) -> None:
    descriptor = os.open(location, os.O_RDONLY)
    try:
        for _, offset, length in spans:
            if length:
                size = min(length, _MOST_BYTES)
                os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_WILLNEED)
    finally:
        os.close(descriptor)
