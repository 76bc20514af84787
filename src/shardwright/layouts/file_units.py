"""Share the files of a folder or archive among units of work, one example to a file."""

import copy
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

from xxhash import xxh3_128_hexdigest

from shardwright.definition import Example, Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SetAside, Skip
from shardwright.layouts import links, splitting
from shardwright.layouts.listing import File, Listing, location_of
from shardwright.layouts.options import nfc
from shardwright.layouts.prefetch import prefetched
from shardwright.sources import archives
from shardwright.stores.span import Span

#: Makes an example from a file's content, its stored name and its annotation, in a worker.
MakeExample = Callable[[Span | bytes, bytes, str], Example]

_FIELDS = 7
_STRETCH_BYTES = 512 << 20
#: Ends the item of a file that lies outside the folder.
_OUTSIDE = True
_CODEC = ("utf-8", "surrogatepass")


class FileUnits:
    """Files by split and unit. They are packed as text, in a fifth of the memory of tuples."""

    def __init__(self, listing: Listing) -> None:
        self._location, self._form = listing.location, listing.form
        self._archive_revision = listing.files[0].revision
        self._outside = listing.outside
        self._packed: dict[str, dict[int, bytearray]] = defaultdict(lambda: defaultdict(bytearray))
        self._sizes: dict[str, int] = defaultdict(int)
        self.counts: Counter[str] = Counter()
        self.uses_spans = listing.form != "stream"

    def add(self, rows: list[tuple[File, str, str, str]], splits: list[str]) -> None:
        """Add examples, each as its file, key, stored name and annotation (any text but NUL)."""
        buckets = splitting.buckets(row[1] for row in rows) if self.uses_spans else [0] * len(rows)
        for row, split, bucket in zip(rows, splits, buckets, strict=True):
            self._packed[split][bucket] += _pack(*row)
            self._sizes[split] += row[0].size
        self.counts.update(splits)

    def skip(self, skipped: list[tuple[File, str]]) -> None:
        """Account for other files, each with its reason, once all examples have been added."""
        first = splitting.in_usual_order(self.counts)[0]
        for file, reason in skipped:
            self._packed[first][0] += _pack(File(file.name), "", "", reason)

    def keys(self) -> Iterator[tuple[str, str]]:
        """Give the key and the split of each example."""
        for split, units in self._packed.items():
            for packed in units.values():
                yield from ((row[4], split) for row in _unpack(packed) if row[4])

    def moved(self, splits: Mapping[str, str]) -> "FileUnits":
        """Give a copy in which some keys are in other splits."""
        new = copy.copy(self)
        new._packed = defaultdict(lambda: defaultdict(bytearray))
        new._sizes, new.counts = self._sizes.copy(), self.counts.copy()
        for old, units in self._packed.items():
            for bucket, packed in units.items():
                for row in _unpack(packed):
                    split = splits.get(row[4], old)
                    new._packed[split][bucket] += _joined(row)
                    for totals, amount in ((new.counts, 1), (new._sizes, int(row[1]))):
                        totals[old] -= amount
                        totals[split] += amount
        return new

    def splits(self) -> dict[str, Split]:
        """Give each split's count, and its size where that is known."""
        return {
            split: Split(self.counts[split], self._sizes[split] if self.uses_spans else None)
            for split in splitting.in_usual_order(self.counts)
        }

    def units(self, split: str, make: MakeExample, setting: object) -> Iterator[Unit]:
        """Give a split's units. `setting` is whatever `make` depends on, for their stamps."""
        location, example = self._location, partial(_example, make)
        for bucket, packed in sorted(self._packed[split].items()):
            stamp = digest(location, setting, xxh3_128_hexdigest(packed))
            if self.uses_spans:
                names = (row[0] for row in _unpack(packed)) if self._outside else ()
                outside = self._outside.intersection(names)
                stamp = digest(stamp, sorted(outside)) if outside else stamp
                items = partial(_listed_items, location, self._form == "tar", packed, outside)
                yield Unit(f"files-{bucket:02d}", items, example, stamp=stamp, reusable=True)
            else:
                items = partial(_streamed_items, location, packed)
                yield Unit(os.path.basename(location), items, example, sequential=True, stamp=stamp)

    def in_stored_order(self, make: MakeExample, setting: object, split: str) -> Iterator[Unit]:
        """Give a split's units as stretches of the tar, which a bucket serves in few requests."""
        stretches: dict[int, bytearray] = defaultdict(bytearray)
        for row in chain.from_iterable(map(_unpack, self._packed[split].values())):
            stretches[int(row[3]) // _STRETCH_BYTES] += _joined(row)
        for number, packed in stretches.items():
            rows = sorted(_unpack(packed), key=lambda row: int(row[3]))
            stretches[number] = bytearray().join(map(_joined, rows))
        new = copy.copy(self)
        new._packed = {split: stretches}
        return new.units(split, make, setting)

    def revisions(self) -> Iterator[tuple[str, int]]:
        """Give the location and revision of each file that is read."""
        if self._form != "folder":
            yield self._location, self._archive_revision
            return
        for packed in chain.from_iterable(units.values() for units in self._packed.values()):
            for name, size, revision, _, key, *_ in _unpack(packed):
                if key and size != "0":
                    yield location_of(self._location, name), int(revision)


def _pack(file: File, key: str, stored_name: str, annotation: str) -> bytes:
    name, size, revision, offset = file
    row = f"{name}\0{size}\0{revision}\0{offset}\0{key}\0{stored_name}\0{annotation}\0"
    return row.encode(*_CODEC)


def _joined(row: list[str]) -> bytes:
    return "\0".join((*row, "")).encode(*_CODEC)


def _unpack(packed: bytearray) -> Iterator[list[str]]:
    fields = packed.decode(*_CODEC).split("\0")
    return (fields[at : at + _FIELDS] for at in range(0, len(fields) - 1, _FIELDS))


def _listed_items(
    location: str, is_tar: bool, packed: bytearray, outside: frozenset[str]
) -> Iterator[tuple[str, Any]]:
    return prefetched(_span_items(location, is_tar, packed, outside), lambda item: item[:1])


def _span_items(
    location: str, is_tar: bool, packed: bytearray, outside: frozenset[str]
) -> Iterator[tuple[str, Any]]:
    for name, size, revision, offset, key, stored_name, annotation in _unpack(packed):
        if not key:
            yield nfc(name), Skip(annotation)
        elif size == "0":
            yield key, SetAside("the file is empty, or a link to nothing")
        else:
            # Each item is pickled to be recognised later, and a plain tuple is quick to pickle.
            span = (location if is_tar else location_of(location, name), int(offset), int(size))
            item = (span, stored_name, annotation, revision)
            yield key, (*item, _OUTSIDE) if name in outside else item


def _streamed_items(location: str, packed: bytearray) -> Iterator[tuple[str, Any]]:
    wanted = {row[0]: row[4:] for row in _unpack(packed)}
    for name, data in archives.stream(location):
        if name in wanted:
            key, stored_name, annotation = wanted[name]
            yield (key, (data, stored_name, annotation)) if key else (nfc(name), Skip(annotation))


def _example(make: MakeExample, item: tuple[Any, ...]) -> Example:
    content = Span(*item[0]) if type(item[0]) is tuple else item[0]
    example = make(content, item[1].encode(errors="surrogateescape"), item[2])
    return links.noted_as_outside(example) if item[-1] is _OUTSIDE else example
