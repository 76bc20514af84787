"""Reading the spill entries and the spans of a run of a shard's rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import getitem
from typing import Any, NamedTuple, TypeVar

import google_crc32c
import numpy as np
import xxhash

from shardwright.engine.chunks import Rows, forget, spill_location
from shardwright.engine.spill import load_facts
from shardwright.errors import NotFoundError
from shardwright.stores import is_remote, store_for
from shardwright.stores.span import Span

_T = TypeVar("_T")
_REQUESTS_AT_ONCE = 16
_LARGEST_WHOLE_SPAN = 4 << 20


def _each(read: Callable[[_T], bytes], wanted: Iterable[_T], *, remote: bool) -> Iterator[bytes]:
    if not remote:
        return map(read, wanted)
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return pool.map(read, wanted)


class Runs(NamedTuple):
    """The stretches of the spills that hold some rows' entries."""

    rows: Rows
    spans: list[Span]
    #: For each row, the position of its span, and of its entry in that span.
    run_of: Rows
    starts: Rows


class Entries(NamedTuple):
    #: Empty where the record has a recipe.
    records: list[bytes]
    #: The CRC32C of each of those.
    crcs: list[int]
    #: Each one's profile row, or its `(profile row, recipe)`.
    facts: list[Any]


def read_entries(folder: str, chunk_ids: Sequence[str], wanted: Runs) -> Entries:
    """The rows' entries, checked."""
    rows, spans, run_of, starts = wanted
    fetched = list(_each(_read_spill, spans, remote=is_remote(folder)))
    runs = list(map(fetched.__getitem__, run_of.tolist()))
    bounds = (starts, starts + rows["inline"], starts + rows["length"])
    begins, middles, ends = (each.tolist() for each in bounds)
    records: list[Any] = list(map(getitem, runs, map(slice, begins, middles)))
    facts: list[Any] = list(map(getitem, runs, map(slice, middles, ends)))
    crcs = list(map(google_crc32c.value, records))
    found = np.fromiter(map(google_crc32c.extend, crcs, facts), np.uint32, len(rows))
    for chunk in rows["chunk"][found != rows["crc"]][:1]:
        raise forget(folder, chunk_ids[chunk])
    return Entries(records, crcs, load_facts(facts))


def runs_of(folder: str, chunk_ids: Sequence[str], rows: Rows) -> Runs:
    """Neighbours in a spill are fetched by one read."""
    order = np.lexsort((rows["offset"], rows["chunk"]))
    chunk, offset = rows["chunk"][order], rows["offset"][order]
    end = offset + rows["length"][order]
    is_first = np.append(True, (chunk[1:] != chunk[:-1]) | (offset[1:] != end[:-1]))
    first, last = np.flatnonzero(is_first), np.flatnonzero(np.append(is_first[1:], True))
    locations = (spill_location(folder, chunk_ids[number]) for number in chunk[first].tolist())
    spans = list(map(Span, locations, offset[first].tolist(), (end[last] - offset[first]).tolist()))
    run_of = np.empty(len(rows), np.intp)
    run_of[order] = np.cumsum(is_first) - 1
    return Runs(rows, spans, run_of, rows["offset"] - offset[first][run_of])


def _read_spill(span: Span) -> bytes:
    try:
        return store_for(span.location).read(*span)
    except NotFoundError:
        return b""


def fetch_remote_spans(recipes: Iterable[Any]) -> None:
    """Put the bytes of small spans in a bucket into their recipes, many requests at a time."""
    places = [
        (parts, index)
        for parts, _ in recipes
        for index, part in enumerate(parts)
        if type(part) is tuple and part[2] <= _LARGEST_WHOLE_SPAN and is_remote(part[0])
    ]
    if places:
        spans = [Span(*parts[index]) for parts, index in places]
        for (parts, index), data in zip(places, _each(Span.read, spans, remote=True), strict=True):
            parts[index] = data


def spans_of(recipes: Iterable[Any]) -> Iterator[Span]:
    return (Span(*part) for parts, _ in recipes for part in parts if type(part) is tuple)


def follow_recipe(recipe: Any, row: list[Any]) -> Iterator[bytes]:
    """The record's bytes. The profile row gains its two hashes as they pass."""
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
