"""Decodes a stored record to an example."""

import math
import zlib
from collections.abc import Callable, Collection
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from shardwright.errors import DamagedError
from shardwright.features.base import Feature, Field, Slot
from shardwright.features.text import Text
from shardwright.formats import example
from shardwright.formats.example import Values

FLAT_VALUES = "ragged_flat_values"
ROW_LENGTHS = "ragged_row_lengths_{}"
#: What decoding raises for bytes that are not what their feature says.
FAULTS = (ValueError, LookupError, TypeError, OSError, SyntaxError, EOFError, zlib.error)


class Decoder:
    """Decodes records to what `tfds.as_numpy` gives, with nested sequences as lists of arrays.

    The leaves whose paths are in `undecoded` keep their stored form, such as a JPEG's bytes.
    """

    def __init__(self, features: Feature, undecoded: Collection[str] = ()) -> None:
        self._features = features
        self._slots = [
            SlotDecoder(slot, slot.leaf.undecoded if slot.path in undecoded else None)
            for slot in features.slots()
        ]

    def decode(self, record: bytes) -> Any:
        """Decode one serialized tf.train.Example."""
        return self._features.nest(iter(self.leaves(example.parse(record))))

    def leaves(self, parsed: dict[str, Values]) -> list[Any]:
        """Decode a parsed record to one value for each leaf."""
        return [slot.decode(parsed) for slot in self._slots]


class SlotDecoder:
    """Decodes one leaf, with its own `decode` or with the function `instead`."""

    def __init__(self, slot: Slot, instead: Callable[..., Any] | None = None) -> None:
        self._slot = slot
        self._instead = instead
        self._fields = list(zip(slot.field_names(), slot.leaf.fields.values(), strict=True))

    def decode(self, parsed: dict[str, Values]) -> Any:
        """Decode the leaf's entries of a parsed record, or raise DamagedError."""
        leaf = self._slot.leaf
        try:
            if self._slot.lengths:
                return self._sequence(parsed)
            if self._fields[0][0] not in parsed:
                if leaf.optional:
                    return None
                if isinstance(leaf, Text):  # TFDS does not record that a Text is optional.
                    return b""
            stored = [_one(parsed[name], field) for name, field in self._fields]
            return (self._instead or leaf.decode)(*stored)
        except FAULTS as error:
            cause = "it is absent" if isinstance(error, KeyError) else str(error)[:200]
            raise DamagedError(
                f"The feature {self._slot.path!r} of a record is not {leaf!r}: {cause}."
            ) from None

    def _sequence(self, parsed: dict[str, Values]) -> Any:
        leaf, depth = self._slot.leaf, len(self._slot.lengths)
        suffix = f"/{FLAT_VALUES}" if depth > 1 else ""
        count = self._slot.lengths[0] if depth == 1 else None
        stored = [_many(parsed[name + suffix], field, count) for name, field in self._fields]
        if self._instead:
            items = [self._instead(*element) for element in zip(*stored, strict=True)]
        else:
            items = leaf.decode_many(*stored)
        for level in reversed(range(depth - 1)):
            lengths = parsed[f"{self._fields[0][0]}/{ROW_LENGTHS.format(level)}"]
            ends = list(accumulate(map(int, lengths), initial=0))
            if ends[-1] != len(items):
                raise ValueError("its row lengths do not add up")
            items = [items[start:end] for start, end in pairwise(ends)]
        return items


def _array(values: Values, field: Field) -> Any:
    if isinstance(values, list):
        if values and field.kind != "bytes":
            raise TypeError("it holds bytes")
        array = np.empty(len(values), object if field.kind == "bytes" else np.int64)
        array[:] = values
        return array
    if values.size and field.kind != ("int64" if values.dtype.kind == "i" else "float"):
        raise TypeError(f"it holds {values.dtype} values")
    return values


def _one(values: Values, field: Field) -> Any:
    if field.shape:
        return _array(values, field).reshape([-1 if size is None else size for size in field.shape])
    (value,) = (
        values if isinstance(values, list) and field.kind == "bytes" else _array(values, field)
    )
    return value


def _many(values: Values, field: Field, count: int | None) -> Any:
    if count and not all(field.shape):  # The stated count tells the size that is not known.
        sizes = [-1 if size is None else size for size in field.shape]
        return _array(values, field).reshape(count, *sizes)
    sizes = [size or 0 for size in field.shape]
    return _array(values, field).reshape(len(values) // (math.prod(sizes) or 1), *sizes)
