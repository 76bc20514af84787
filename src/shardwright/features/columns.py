"""Encodes many small examples a column at a time.

The records are those that `Encoder` makes, at a fraction of the cost in Python.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from math import prod
from operator import add, contains, itemgetter, length_hint
from typing import Any, NamedTuple, cast

import numpy as np
from xxhash import xxh3_64_intdigest

from shardwright.features import containers
from shardwright.features.base import (
    Context,
    EncodedColumn,
    Feature,
    Leaf,
    MisfitError,
    Shape,
    Slot,
)
from shardwright.features.containers import FeaturesDict
from shardwright.features.encoder import content_paths
from shardwright.features.ragged import Ragged
from shardwright.features.tensor import Tensor
from shardwright.formats import example
from shardwright.formats.example import EntryWriter
from shardwright.formats.sharding import Key

Values = tuple[Any, ...]

_IMMUTABLE = {bool, int, float, str, bytes, type(None)}
_LONGEST_WAITING_ROW = 4096
#: A number in an array counts as so many characters of a waiting row.
_NUMBER_WEIGHT = 4
#: Longer arrays gain little by being encoded together, and their copies would take much memory.
_MOST_NUMBERS_AT_ONCE = 1 << 19
_MOST_SIGNATURES = 1024


@dataclass(frozen=True)
class Columns:
    """A unit's examples, held by column. Iterating gives `(key, example)` pairs."""

    keys: Sequence[Key]
    values: Mapping[str, Any]

    def __iter__(self) -> Iterator[tuple[Key, dict[str, Any]]]:
        rows = zip(*self.values.values(), strict=True)
        return zip(self.keys, map(dict, map(zip, repeat(self.values), rows)), strict=True)

    def __getitem__(self, rows: slice) -> "Columns":
        return Columns(self.keys[rows], {name: each[rows] for name, each in self.values.items()})


class Records(NamedTuple):
    """The records and profile columns of a batch of examples."""

    records: list[bytes]
    #: The content hashes, the record hashes, and then the encoder's `columns`.
    columns: list[Sequence[Any]]


class ColumnEncoder:
    """Encodes batches of examples whose features are all single values or arrays of numbers."""

    def __init__(self, features: FeaturesDict, supervised_keys: Any) -> None:
        slots = list(features.slots())
        content = content_paths(slots, supervised_keys)
        self._columns = {slot.path: _Column(slot, slot.path in content) for slot in slots}
        columns = list(self._columns.values())
        self._types = [each.types if each.shape else each.types & _IMMUTABLE for each in columns]
        #: The index of each column of arrays, and how many numbers one of its elements holds.
        self._arrays = [(at, prod(c.shape[1:])) for at, c in enumerate(columns) if c.shape]
        self._signatures: set[tuple[type, ...]] = set()
        get = itemgetter(*self._columns)
        self._get = get if len(slots) > 1 else lambda given: (get(given),)

    @classmethod
    def of(cls, features: Feature, supervised_keys: Any) -> "ColumnEncoder | None":
        """Make an encoder, or give None if any feature cannot be encoded by column."""
        if isinstance(features, FeaturesDict) and all(
            _takes_columns(feature) for feature in features.values()
        ):
            return cls(features, supervised_keys)
        return None

    def values_of(self, given: Any) -> Values | None:
        """Give an example's values if they are small, in a form that can wait for a batch."""
        if type(given) is not dict or len(given) != len(self._types):
            return None
        try:
            values: Values = self._get(given)
        except KeyError:
            return None
        signature = tuple(map(type, values))
        if signature not in self._signatures:
            if not all(map(contains, self._types, signature)):
                return None
            if len(self._signatures) < _MOST_SIGNATURES:
                self._signatures.add(signature)
        if self._arrays:
            return self._with_copies(values)
        return values if sum(map(length_hint, values)) <= _LONGEST_WAITING_ROW else None

    def _with_copies(self, values: Values) -> Values | None:
        """Copy the arrays and lists, since a generator may fill the same one again."""
        size, copied = sum(map(length_hint, values)), list(values)
        for at, width in self._arrays:
            if (value := values[at]) is None:
                continue
            size += length_hint(value) * (_NUMBER_WEIGHT * width - 1)
            if size > _LONGEST_WAITING_ROW:
                return None
            try:
                copied[at] = np.array(value)
            except ValueError:
                return None
            if copied[at].dtype.kind not in "biuf" or copied[at].size > size:
                return None
        return tuple(copied) if size <= _LONGEST_WAITING_ROW else None

    def gathered(self, keys: Sequence[Key], rows: Iterable[Values]) -> Columns:
        """Turn rows from `values_of` into columns."""
        return Columns(keys, dict(zip(self._columns, zip(*rows, strict=True), strict=True)))

    def encode(self, given: Columns, context: Context) -> Records | None:
        """Encode a batch. Gives None if any value is unusual, and so needs `Encoder`."""
        if given.values.keys() != self._columns.keys():
            return None
        parts: list[Sequence[bytes]] = []
        content: list[Sequence[bytes]] = []
        measures: list[Sequence[Any]] = []
        try:
            for name, column in self._columns.items():
                context.feature = name
                heads, (payloads, measured) = column.encode(given.values[name], context)
                parts += (heads, payloads)
                content += (heads, payloads) if column.is_content else ()
                measures += measured
        except MisfitError:
            return None
        bodies = list(_joined(parts))
        if max(map(len, bodies)) > example.LARGEST_RECORD - 8:
            return None
        records = list(map(add, map(example.frame, map(len, bodies)), bodies))
        contents = bodies if len(content) == len(parts) else _joined(content)
        hashes = (list(map(xxh3_64_intdigest, each)) for each in (contents, records))
        return Records(records, [*hashes, *measures])


def _takes_columns(feature: Feature) -> bool:
    """Tell whether a feature can encode columns without skipping a subclass's own `encode`."""
    leaf = feature.feature if type(feature) is containers.Sequence else feature
    if not isinstance(leaf, Leaf):
        return False
    own = next(vars(c) for c in type(leaf).__mro__ if vars(c).keys() & {"encode", "encode_many"})
    if _array_shape(next(feature.slots())):
        return "encode_rows" in own
    return leaf is feature and bool(leaf.column_types) and "encode_column" in own


def _array_shape(slot: Slot) -> Shape:
    """Give the shape of a slot that is stored as one array of numbers. Others have none."""
    leaf, shape = slot.leaf, (*slot.lengths, *slot.leaf.shape)
    # uint64 is left out because NumPy makes floats of a list that mixes small and large ones.
    if not isinstance(leaf, Tensor) or leaf.dtype in (object, np.uint64) or not all(shape[1:]):
        return ()
    return shape if leaf.encoding in (("none",) if slot.lengths else ("none", "bytes")) else ()


def _joined(columns: list[Sequence[bytes]]) -> Iterable[bytes]:
    return map(b"".join, zip(*columns, strict=True))


class _Column:
    def __init__(self, slot: Slot, is_content: bool) -> None:
        self._leaf = leaf = slot.leaf
        self._writer = EntryWriter(slot.path, leaf.fields[""].kind)
        self.is_content = is_content
        self._is_sequence = bool(slot.lengths)
        self.shape: Any = _array_shape(slot)
        self.types = {list, tuple, np.ndarray} if self.shape else {*leaf.column_types}
        if leaf.optional and not slot.lengths:
            self.types.add(type(None))

    def encode(
        self, values: Sequence[Any], context: Context
    ) -> tuple[Sequence[bytes], EncodedColumn]:
        """Encode the values, and the bytes that precede each in its record."""
        types = {list} if isinstance(values, Ragged) else set(map(type, values))
        if not types <= self.types:
            raise MisfitError("a value is of another type")
        if type(None) not in types:
            encoded = (
                self._rows(values, context) if self.shape else self._leaf.encode_column(values)
            )
            return self._writer.heads(encoded[0]), encoded
        present = [value is not None for value in values]
        blank: Any = (), ((), [() for _ in self._leaf.measures])
        given = list(compress(values, present))
        heads, (payloads, measured) = self.encode(given, context) if given else blank
        measures = [_spread(each, present, None) for each in measured]
        return _spread(heads, present, b""), (_spread(payloads, present, b""), measures)

    def _rows(self, values: Sequence[Any], context: Context) -> EncodedColumn:
        rows = values if isinstance(values, Ragged) else Ragged.joined(values)
        if rows.values.size > _MOST_NUMBERS_AT_ONCE:
            raise MisfitError("the arrays are too long to encode together")
        payloads, measured = cast(Tensor, self._leaf).encode_rows(rows, self.shape, context)
        return payloads, [rows.lengths.tolist(), *measured] if self._is_sequence else measured


def _spread(values: Sequence[Any], present: list[bool], gap: Any) -> Sequence[Any]:
    rest = iter(values)
    return [next(rest) if is_there else gap for is_there in present]
