"""Prefetching what the scan reads of each file, which on a cold disk is most of its time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from shardwright.stores.read_ahead import ReadAhead
from shardwright.stores.span import Span

_ITEMS_AHEAD = 32
_HEAD_BYTES, _PROBE_BYTES, _TAIL_BYTES = 16 << 10, 32, 2 << 10


def prefetched(
    items: Iterator[tuple[str, Any]], files_of: Callable[[Any], Iterable[tuple[str, int, int]]]
) -> Iterator[tuple[str, Any]]:
    """Yield a unit's keys and items, and ask the disk ahead for the spans that `files_of` gives."""

    def checked_spans(batch: list[tuple[str, Any]]) -> Iterator[Span]:
        # The structural check reads a file's head, its middle and its end.
        kept = (item for _, item in batch if not isinstance(item, Exception))
        for location, offset, length in chain.from_iterable(map(files_of, kept)):
            yield Span(location, offset, min(length, _HEAD_BYTES))
            if length > _HEAD_BYTES:
                yield Span(location, offset + length // 2, _PROBE_BYTES)
                yield Span(location, offset + length - _TAIL_BYTES, _TAIL_BYTES)

    batches = iter(lambda: list(islice(items, _ITEMS_AHEAD)), [])
    return chain.from_iterable(ReadAhead().through(batches, checked_spans))
