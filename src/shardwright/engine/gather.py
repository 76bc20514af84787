"""Reading the spill entries and spans that a block of a shard's rows refers to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import getitem
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
import xxhash

from shardwright.engine.chunks import Rows, discard_damaged, spill_location
from shardwright.engine.spill import load_metadata
from shardwright.errors import NotFoundError
from shardwright.stores import is_remote, store_for
from shardwright.stores.span import Span

_REQUESTS_AT_ONCE = 16
_LARGEST_WHOLE_SPAN = 4 << 20


def _read_all(
    read: Callable[[Span], bytes], spans: Iterable[Span], *, remote: bool
) -> Iterator[bytes]:
    if not remote:
        return map(read, spans)
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return pool.map(read, spans)


class SpillReads(NamedTuple):
    """The byte ranges of spill files that hold some rows' entries."""

    rows: Rows
    spans: list[Span]
    #: For each row, the index of its span, and its entry's offset in that span.
    span_of_row: Rows
    starts: Rows


class SpillEntries(NamedTuple):
    """The entries of some rows, as parallel lists."""

    #: Empty where the record has a recipe.
    records: list[bytes]
    #: The CRC32C of each record.
    crcs: list[int]
    #: Each entry's profile row, or its `(profile row, recipe)`.
    metadata: list[Any]


def read_entries(folder: str, chunk_ids: Sequence[str], reads: SpillReads) -> SpillEntries:
    """Read the rows' entries and check their CRCs."""
    rows, spans, span_of_row, starts = reads
    fetched = list(_read_all(_read_spill, spans, remote=is_remote(spans[0].location)))
    buffers = list(map(fetched.__getitem__, span_of_row.tolist()))
    bounds = (starts, starts + rows["inline"], starts + rows["length"])
    begins, middles, ends = (each.tolist() for each in bounds)
    records: list[Any] = list(map(getitem, buffers, map(slice, begins, middles)))
    metadata: list[Any] = list(map(getitem, buffers, map(slice, middles, ends)))
    crcs = list(map(google_crc32c.value, records))
    found = np.fromiter(map(google_crc32c.extend, crcs, metadata), np.uint32, len(rows))
    for chunk in rows["chunk"][found != rows["crc"]][:1]:
        raise discard_damaged(folder, chunk_ids[chunk])
    return SpillEntries(records, crcs, load_metadata(metadata))


def plan_reads(folder: str, chunk_ids: Sequence[str], rows: Rows) -> SpillReads:
    """Find the byte ranges to read, joining entries that are neighbours in a spill."""
    order = np.lexsort((rows["offset"], rows["chunk"]))
    chunk, offset = rows["chunk"][order], rows["offset"][order]
    end = offset + rows["length"][order]
    is_first = np.append(True, (chunk[1:] != chunk[:-1]) | (offset[1:] != end[:-1]))
    first, last = np.flatnonzero(is_first), np.flatnonzero(np.append(is_first[1:], True))
    locations = (spill_location(folder, chunk_ids[number]) for number in chunk[first].tolist())
    spans = list(map(Span, locations, offset[first].tolist(), (end[last] - offset[first]).tolist()))
    span_of_row = np.empty(len(rows), np.intp)
    span_of_row[order] = np.cumsum(is_first) - 1
    return SpillReads(rows, spans, span_of_row, rows["offset"] - offset[first][span_of_row])


def _read_spill(span: Span) -> bytes:
    try:
        return store_for(span.location).read(*span)
    except NotFoundError:
        return b""


def fetch_remote_spans(recipes: Iterable[Any]) -> None:
    """Replace the recipes' small remote spans with their bytes, fetched in parallel."""
    remote = [
        (parts, index)
        for parts, _ in recipes
        for index, part in enumerate(parts)
        if type(part) is tuple and part[2] <= _LARGEST_WHOLE_SPAN and is_remote(part[0])
    ]
    if remote:
        spans = [Span(*parts[index]) for parts, index in remote]
        fetched = _read_all(Span.read, spans, remote=True)
        for (parts, index), data in zip(remote, fetched, strict=True):
            parts[index] = data


def spans_of(recipes: Iterable[Any]) -> Iterator[Span]:
    """Yield the spans that the recipes refer to."""
    return (Span(*part) for parts, _ in recipes for part in parts if type(part) is tuple)


def follow_recipe(recipe: Any, row: list[Any]) -> Iterator[bytes]:
    """Yield a record's bytes, and fill in the two hashes of its profile row."""
    parts, content = recipe
    content_hash, record_hash = xxhash.xxh3_64(), xxhash.xxh3_64()
    is_content = False
    for index, part in enumerate(parts):
        is_content ^= content.count(index) & 1
        for piece in (part,) if type(part) is bytes else Span(*part).pieces():
            record_hash.update(piece)
            if is_content:
                content_hash.update(piece)
            yield piece
    row[2:4] = content_hash.intdigest(), record_hash.intdigest()
