"""Encodes an example to a record and its row of the profile."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from shardwright.errors import DamagedError, SetAside
from shardwright.features.base import Context, Feature, MisfitError, Slot
from shardwright.features.class_label import ClassLabel
from shardwright.features.decoder import FLAT_VALUES, ROW_LENGTHS, Decoder
from shardwright.formats import example
from shardwright.formats.example import LARGEST_RECORD, EntryWriter
from shardwright.sizes import format_size
from shardwright.stores.span import Span


class Serialized(NamedTuple):
    """An example that is already a tf.train.Example. It is measured, and stored as it is."""

    record: bytes


class Leaves(NamedTuple):
    """An example as one value for each leaf. Those from a finished record are stored unchecked."""

    values: list[Any]
    #: The indices of the values that are not from a record.
    new: Collection[int] = ()
    #: The side files that the values name: each one's content and suffix, by its name.
    assets: Mapping[str, tuple[Span | bytes, str]] = {}
    notes: Iterable[tuple[str, str, str]] = ()


class Noted(dict[str, Any]):
    """An example that brings notes of its own, each a kind, a feature and a reason."""

    def __init__(self, example: Mapping[str, Any], notes: Iterable[tuple[str, str, str]]) -> None:
        super().__init__(example)
        self.notes: list[tuple[str, str, str]] = [*getattr(example, "notes", ()), *notes]


class Record(NamedTuple):
    """An encoded example, whose large values may still be spans of their source files."""

    #: Joined, these are the serialized example.
    parts: list[bytes | Span]
    size: int
    #: One value for each of the encoder's `columns`.
    row: list[Any]
    #: The parts that say what the example is, labels and names aside: a start and an end index
    #: for each such feature. Their hash is what finds duplicates.
    content: list[int]


class Encoder:
    """Encodes examples one at a time, for any features."""

    def __init__(self, features: Feature, supervised_keys: Any = None) -> None:
        self._features = features
        slots = list(features.slots())
        content = content_paths(slots, supervised_keys)
        self._slots = [_SlotEncoder(slot, slot.path in content) for slot in slots]
        self._decoder = Decoder(features, undecoded={slot.path for slot in slots})
        #: The profile's columns, with their Arrow types.
        self.columns = {name: kind for slot in slots for name, kind in slot.columns().items()}

    def encode(self, given: Any, context: Context) -> Record:
        """Check, encode and measure an example."""
        return self._encode_leaves(self._features.flatten(given, ""), context)

    def measure(self, record: bytes, context: Context) -> Record:
        """Measure a finished record, as if it had been encoded here."""
        return self.encode_leaves(Leaves(self._decoder.leaves(example.parse(record))), context)

    def encode_leaves(self, leaves: Leaves, context: Context) -> Record:
        """Encode and measure an example that is mostly taken from a finished record."""
        context.notes += leaves.notes
        for name, (content, suffix) in leaves.assets.items():
            if context.store_asset(content, suffix) != name:
                raise DamagedError(
                    f"{getattr(content, 'location', name)} is not the file that was stored. Run "
                    "`shardwright verify`, and fetch or build that dataset again."
                )

        def values() -> Iterator[Any]:
            for index, value in enumerate(leaves.values):
                context.as_stored = index not in leaves.new
                yield value

        try:
            return self._encode_leaves(values(), context)
        finally:
            context.as_stored = False

    def _encode_leaves(self, leaves: Iterable[Any], context: Context) -> Record:
        parts: list[Any] = [b""]
        row: list[Any] = []
        content: list[int] = []
        size = 0
        try:
            for slot, value in zip(self._slots, leaves, strict=True):
                context.feature = slot.path
                first = len(parts)
                size += slot.write(value, context, parts, row)
                if slot.is_content:
                    content += (first, len(parts))
                if size > LARGEST_RECORD - 8:
                    raise MisfitError(
                        f"it takes the record to {format_size(size)}, past the 2 GB that a "
                        "tf.train.Example can hold. Cut the example into smaller ones, or use a "
                        "feature that keeps large values in files beside the shards"
                    )
        except MisfitError as error:
            raise MisfitError(f"in {context.feature!r}, {error}") from None
        except SetAside as error:
            raise SetAside(f"{context.feature}: {error}") from None
        parts[0] = head = example.frame(size)
        return Record(parts, len(head) + size, row, content)


def hashes(record: Record, joined: bytes) -> tuple[int, int]:
    """Compute the content hash and the record hash of a record without spans."""
    content, parts = record.content, record.parts
    pieces = parts[content[0] : content[1]]
    for index in range(2, len(content), 2):
        pieces += parts[content[index] : content[index + 1]]
    return xxh3_64_intdigest(b"".join(pieces)), xxh3_64_intdigest(joined)  # type: ignore[arg-type]


def content_paths(slots: list[Slot], supervised_keys: Any) -> set[str]:
    """Choose the leaves that identify an example when looking for duplicates."""
    inputs = supervised_keys[0] if isinstance(supervised_keys, tuple | list) else None
    for chosen in (
        [slot for slot in slots if slot.path == inputs],  # `image`, and not `image/filename`.
        [slot for slot in slots if f"{slot.path}/".startswith(f"{inputs}/")],
        [slot for slot in slots if slot.leaf.is_payload],
        [slot for slot in slots if not isinstance(slot.leaf, ClassLabel)],
    ):
        if chosen:
            return {slot.path for slot in chosen}
    return {slot.path for slot in slots}


class _SlotEncoder:
    def __init__(self, slot: Slot, is_content: bool) -> None:
        self.path, self._leaf, lengths = slot
        self.is_content = is_content
        self._depth = len(lengths)
        self._absent = (None,) * len(slot.columns())
        suffix = f"/{FLAT_VALUES}" if self._depth > 1 else ""
        self._writers = [
            EntryWriter(name + suffix, field.kind).write
            for name, field in zip(slot.field_names(), self._leaf.fields.values(), strict=True)
        ]
        self._length_writers = [
            (level, EntryWriter(f"{name}/{ROW_LENGTHS.format(level)}", "int64").write)
            for name in slot.field_names()
            for level in range(self._depth - 1)
        ]

    def write(self, value: Any, context: Context, parts: list[Any], row: list[Any]) -> int:
        size = 0
        if self._depth:
            row.append(len(value))
            lengths = []
            for _ in range(self._depth - 1):
                lengths.append(np.array([len(inner) for inner in value], np.int64))
                value = [element for inner in value for element in inner]
            size = sum(write(lengths[level], parts) for level, write in self._length_writers)
            stored, measured = self._leaf.encode_many(value, context)
        elif value is not None:
            stored, measured = self._leaf.encode(value, context)
        elif self._leaf.optional:
            row += self._absent
            return 0
        else:
            raise MisfitError("the value is None, and the feature is not optional")
        row += measured
        if len(stored) == 1:
            return size + self._writers[0](stored[0], parts)
        return size + sum(write(v, parts) for write, v in zip(self._writers, stored, strict=True))
