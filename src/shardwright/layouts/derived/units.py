"""Units of work over a parent's shards, and the making of one example in a worker."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest

from shardwright.definition import Unit
from shardwright.engine.split_config import digest
from shardwright.errors import Skip
from shardwright.features import ClassLabel, File, Image
from shardwright.features.base import Feature, Leaf, Slot
from shardwright.features.decoder import Decoder
from shardwright.features.encoder import Leaves
from shardwright.features.file import StoredFile, content_of
from shardwright.features.images import location
from shardwright.features.images.header import read_header
from shardwright.features.media.content import Content, read_at
from shardwright.formats import example, tfrecord
from shardwright.formats.sharding import Key
from shardwright.layouts.derived import tree
from shardwright.layouts.derived.mapping import Mapped, Mapper
from shardwright.layouts.derived.parent import Rows
from shardwright.layouts.derived.selection import Part
from shardwright.read.records.pieces import Piece, Shard, pieces_of
from shardwright.read.records.reader import Records
from shardwright.read.records.tfrecords import TFRecordShard
from shardwright.stores import is_remote
from shardwright.stores.span import Span

_UNIT_BYTES = 32 << 20
_UNIT_ROWS = (16, 16_384)
#: A small split is still cut into this many units, since a function may take long for each example.
_FEWEST_UNITS = 32
#: A shard with no index is read from its start for each of its units.
_MOST_UNITS_WITHOUT_INDEX = 8
#: Reading this much that is not wanted costs about as much as starting again further on.
_LONGEST_GAP_BYTES = 1 << 20
_SMALLEST_SPAN = 4096


class Cursor:
    """Reads a shard's records on demand, as a stream while their numbers rise."""

    def __init__(self, piece: Piece, longest_gap: int) -> None:
        self._piece, self._longest_gap = piece, longest_gap
        self._stream: Iterator[bytes] | None = None
        self._next = 0
        self._offset: int | None = None

    def read(self, number: int) -> tuple[bytes, Span | None]:
        """Give a record, and where it lies if it is worth reading from there again."""
        shard = self._piece.shard
        if self._stream is None or not 0 <= number - self._next <= self._longest_gap:
            opened = Records([self._piece]).open(shard)
            self._stream, self._next = opened.records(number, self._piece.stop), number
            if isinstance(opened, TFRecordShard) and not is_remote(shard.location):
                self._offset = opened.start_of(number)
        span = None
        for _ in range(number + 1 - self._next):
            record = next(self._stream)
            if self._offset is not None:
                span = Span(shard.location, self._offset + tfrecord.HEADER_SIZE, len(record))
                self._offset = span.offset + span.length + tfrecord.FOOTER_SIZE
        self._next = number + 1
        if self._next == self._piece.stop:
            next(self._stream, None)  # Its last checks run at its end.
            self._stream = None
        return record, span


@dataclass(frozen=True)
class Recipe:
    """How one parent's records become examples."""

    #: The parent's features, and those of the result.
    source: Feature
    result: Feature
    steps: Sequence[Callable[[tree.Values], None]]
    mapper: Mapper | None
    #: Nothing has yet removed the GPS positions from the pictures.
    is_from_tfds: bool

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, (self.source, self.result, self.steps, self.mapper, self.is_from_tfds)

    @cached_property
    def _slots(self) -> tuple[list[Slot], list[Slot]]:
        return list(self.source.slots()), list(self.result.slots())

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.source, undecoded={slot.path for slot in self._slots[0]})

    def values(self, item: tuple[Cursor, int], notes: list[Any]) -> tree.Values:
        """Read an example, and apply all but the user's function."""
        record, span = item[0].read(item[1])
        values, leaves = {}, self._decoder.leaves(example.parse(record))
        for (path, leaf, lengths), value in zip(self._slots[0], leaves, strict=True):
            if self.is_from_tfds and isinstance(leaf, Image):
                value = tree.each(partial(_without_position, path, notes), value, len(lengths))
            if span and tree.holds_files(leaf):
                value = tree.each(_Spans(record, span).of, value, len(lengths))
            values[path] = value
        for step in self.steps:
            step(values)
        return values

    def example(self, item: tuple[Cursor, int]) -> Any:
        """Make the example of a record."""
        notes: list[tuple[str, str, str]] = []
        values = self.values(item, notes)
        mapped = self.mapper(values) if self.mapper else Mapped(values, set(), {}, [])
        if mapped is None:
            raise Skip("the function of `map` returned None")
        slots, assets = self._slots[1], dict(mapped.assets)
        for path, leaf, lengths in slots:
            if isinstance(leaf, File):
                for entries in tree.elements(mapped.values[path], len(lengths)):
                    if entries["file"] and (name := entries["file"].decode()) not in assets:
                        assets[name] = self._side_file(entries, name)
        # Encoding a label anew is what gives it the number that it had in an earlier version.
        new = {i for i, s in enumerate(slots) if s.path in mapped.new or _is_renumbered(s.leaf)}
        return Leaves([mapped.values[s.path] for s in slots], new, assets, notes + mapped.notes)

    def _side_file(self, entries: dict[str, Any], name: str) -> tuple[Content, str]:
        leaf = next(slot.leaf for slot in self._slots[0] if isinstance(slot.leaf, File))
        _, dot, suffix = name.partition(".")
        return content_of(StoredFile(entries, leaf)), dot + suffix


def _is_renumbered(leaf: Leaf) -> bool:
    return isinstance(leaf, ClassLabel) and bool(leaf.renumbering)


def _without_position(path: str, notes: list[Any], data: bytes) -> bytes:
    header = read_header(partial(read_at, data), len(data))
    if header and header.may_hold_position and (cleaned := location.without_position(data)) != data:
        notes.append(("repaired", path, "its GPS position was removed"))
        return cleaned
    return data


class _Spans:
    """Finds a leaf's files in their record, so that they need not pass through the spill."""

    def __init__(self, record: bytes, span: Span) -> None:
        self._record, self._span, self._searched = record, span, 0

    def of(self, value: Any) -> Any:
        if isinstance(value, dict):
            return value | {"data": self.of(value["data"])}
        if len(value) < _SMALLEST_SPAN:
            return value
        # A search for the whole value would be slow, and its start nearly always finds it.
        at = self._record.find(value[:64], self._searched)
        while at >= 0 and not self._record.startswith(value, at):
            at = self._record.find(value[:_SMALLEST_SPAN], at + 1)
        if at < 0:
            return value
        self._searched = at + len(value)
        return Span(self._span.location, self._span.offset + at, len(value))


class _Keys:
    """A unit's keys. They are read as the unit is sent, so that workers need no profile."""

    def __init__(self, part: Part, rows: Rows, in_order: bool) -> None:
        self._read = partial(part.keys, rows, in_order=in_order)

    def __iter__(self) -> Iterator[Key]:
        return iter(self._read())

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._read(),)


def units_of(part: Part, recipe: Recipe, *, in_order: bool) -> Iterator[Unit]:
    """Cut a part into units, each within one shard."""
    version, first = part.parent.version, 0
    info = version.info.splits[part.split]
    record_bytes = max(info.num_bytes // max(info.num_examples, 1), 1)
    most = min(_UNIT_BYTES // record_bytes, _UNIT_ROWS[1], -(-len(part.rows) // _FEWEST_UNITS))
    most = max(most, min(_UNIT_ROWS[0], _UNIT_BYTES // record_bytes), 1)
    for shard, _, _ in (
        pieces_of(version.folder, version.info, part.split) if len(part.rows) else ()
    ):
        start, stop = np.searchsorted(part.rows, [first, first + shard.length])
        count = -(-int(stop - start) // most)
        can_seek = _can_seek(shard, version.is_from_tfds)
        if not can_seek:
            count = min(count, 1 if is_remote(shard.location) else _MOST_UNITS_WITHOUT_INDEX)
        gap = _LONGEST_GAP_BYTES // record_bytes if can_seek else shard.length
        for rows in np.array_split(part.rows[start:stop], count) if count else ():
            piece = Piece(shard, int(rows[0]) - first, int(rows[-1]) + 1 - first)
            name = f"{part.parent}/{os.path.basename(shard.location)}[{piece.start}:{piece.stop}]"
            about = part.parent.record, shard.location, part.prefix, part.first_key
            items = partial(_items, piece, gap, rows - first, _Keys(part, rows, in_order))
            stamp = digest(about, xxh3_128_hexdigest(rows.tobytes()))
            yield Unit(name, items, recipe.example, stamp=stamp)
        first += shard.length


def _can_seek(shard: Shard, is_from_tfds: bool) -> bool:
    if shard.file_format == "array_record":  # Its library needs a copy of a remote shard.
        return not is_remote(shard.location)
    return shard.file_format != "tfrecord" or not is_from_tfds


def _items(piece: Piece, gap: int, numbers: Rows, keys: Any) -> Iterator[tuple[Key, Any]]:
    cursor = Cursor(piece, gap)
    return zip(keys, ((cursor, number) for number in numbers.tolist()), strict=True)
