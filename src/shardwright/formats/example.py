"""tf.train.Example on the wire.

Written by hand because a protobuf message must hold all its bytes, whereas here a value may stay
in its source file until the shard is written.
"""

import struct
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError
from shardwright.formats import varints

Kind = Literal["bytes", "float", "int64"]
Values = list[bytes] | NDArray[np.float32] | NDArray[np.int64]

LARGEST_RECORD = 2**31 - 1
LARGEST_FLOAT = 3.4e38

_FLOAT = struct.Struct("<f")
_FIRST_FIELD = b"\x0a"
_LIST_TAGS = {"bytes": b"\x0a", "float": b"\x12", "int64": b"\x1a"}
_MOST_KEPT_HEADS = 4096


class Deferred(Protocol):
    """Bytes that are somewhere else."""

    @property
    def length(self) -> int: ...


@lru_cache(maxsize=4096)
def frame(size: int) -> bytes:
    """Give the tag and length that precede `size` bytes in field 1 of a message."""
    return _FIRST_FIELD + varints.encode(size)


class _Heads(dict[int, bytes]):
    """A cache of entry heads by payload length, three times as fast as an `lru_cache`."""

    def __init__(self, make: Callable[[int], bytes]) -> None:
        self._make = make

    def __missing__(self, length: int) -> bytes:
        head = self._make(length)
        if len(self) < _MOST_KEPT_HEADS:
            self[length] = head
        return head


class EntryWriter:
    """Appends one named feature to the parts of a record."""

    def __init__(self, name: str, kind: Kind) -> None:
        encoded = name.encode()
        self._key = frame(len(encoded)) + encoded + b"\x12"
        self._tag = _LIST_TAGS[kind]
        self._heads = _Heads(self._single_head)
        self.write = {"bytes": self._bytes, "float": self._floats, "int64": self._integers}[kind]

    def heads(self, payloads: Iterable[bytes]) -> list[bytes]:
        """Give the bytes that precede each payload, as the feature's only value in a record."""
        return list(map(self._heads.__getitem__, map(len, payloads)))

    def _bytes(self, value: Any, parts: list[Any]) -> int:
        if type(value) is bytes:
            return self._single(value, len(value), parts)
        if type(value) is not list:
            return self._single(value, value.length, parts)
        body: list[bytes | Deferred] = []
        size = 0
        for item in value:
            length = len(item) if type(item) is bytes else item.length
            body += (prefix := frame(length), item)
            size += len(prefix) + length
        parts += (head := self._head(size), *body)
        return len(head) + size

    def _floats(self, value: Any, parts: list[Any]) -> int:
        if type(value) is float and abs(value) < LARGEST_FLOAT:
            return self._single(_FLOAT.pack(value), 4, parts)
        return self._packed(np.asarray(value, "<f4").tobytes(), parts)

    def _integers(self, value: Any, parts: list[Any]) -> int:
        if type(value) is int:
            return self._single(data := varints.encode(value), len(data), parts)
        return self._packed(varints.encode_array(np.asarray(value).astype(np.int64)), parts)

    def _packed(self, payload: bytes, parts: list[Any]) -> int:
        return self._single(payload, len(payload), parts)

    def _single(self, payload: bytes | Deferred, length: int, parts: list[Any]) -> int:
        parts += (head := self._heads[length], payload)
        return len(head) + length

    def _single_head(self, length: int) -> bytes:
        is_empty_list = not length and self._tag != _LIST_TAGS["bytes"]
        prefix = b"" if is_empty_list else frame(length)
        return self._head(len(prefix) + length) + prefix

    def _head(self, list_size: int) -> bytes:
        feature = self._tag + varints.encode(list_size)
        entry = self._key + varints.encode(len(feature) + list_size) + feature
        return frame(len(entry) + list_size) + entry


def parse(record: bytes) -> dict[str, Values]:
    """Parse a record to each feature's list of values, by name."""
    features: dict[str, Values] = {}
    try:
        for tag, start, end in fields(record, 0, len(record)):
            for entry_tag, entry, entry_end in fields(record, start, end) if tag == 0x0A else ():
                if entry_tag == 0x0A:
                    name, values = _entry(record, entry, entry_end)
                    features[name] = values
    except (ValueError, IndexError) as error:
        raise DamagedError(f"The record is not a tf.train.Example: {error}.") from None
    return features


def _entry(record: bytes, start: int, end: int) -> tuple[str, Values]:
    name = ""
    values: Values = []
    for tag, field, field_end in fields(record, start, end):
        if tag == 0x0A:
            name = record[field:field_end].decode()
        elif tag == 0x12:
            for kind, body, body_end in fields(record, field, field_end):
                items = [record[a:b] for t, a, b in fields(record, body, body_end) if t >> 3 == 1]
                if kind == 0x0A:
                    values = items
                elif kind == 0x12:
                    values = np.frombuffer(b"".join(items), "<f4")
                elif kind == 0x1A:
                    values = varints.decode_array(b"".join(items))
    return name, values


def fields(data: bytes, position: int, end: int) -> list[tuple[int, int, int]]:
    """List the tag, start and end of each field of the message in `data[position:end]`."""
    fields = []
    while position < end:
        tag = data[position]
        position += 1
        if tag > 127:
            tag, position = varints.decode(data, position - 1)
        wire = tag & 7
        if wire == 2:
            size = data[position]
            position += 1
            if size > 127:
                size, position = varints.decode(data, position - 1)
        elif wire == 0:
            size = varints.decode(data, position)[1] - position
        elif wire in (1, 5):
            size = 8 if wire == 1 else 4
        else:
            raise ValueError(f"unknown wire type {wire}")
        fields.append((tag, position, position + size))
        position += size
    if position != end:
        raise ValueError("a field runs past the end of its message")
    return fields
