"""Many tf.train.Examples taken apart at once, into Arrow columns.

Each step reads one field of every record with NumPy, so that nothing is done for each row.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwright.errors import DamagedError
from shardwright.formats import example, varints
from shardwright.formats.example import Kind

_TYPES = {"bytes": pa.large_binary(), "float": pa.float32(), "int64": pa.int64()}
_LIST_TAGS = {"bytes": 0x0A, "float": 0x12, "int64": 0x1A}
_FIRST, _SECOND, _LONGEST_SIZE = 0x0A, 0x12, 5
#: After so many steps, a few very long lists are sooner read one value at a time.
_MANY_STEPS, _FEW_LISTS = 4096, 16


class _Fields(NamedTuple):
    """Fields of many messages, in the order of their bytes."""

    row: NDArray[Any]
    tag: NDArray[Any]
    start: NDArray[Any]
    end: NDArray[Any]

    def at(self, places: Any) -> "_Fields":
        return _Fields(*(column[places] for column in self))


def parse_columns(records: Sequence[bytes], kinds: Mapping[str, Kind]) -> dict[str, Any]:
    """Give each named feature as a list of values for each record, empty where it is absent."""
    try:
        return _at_once(records, kinds)
    except (ValueError, IndexError):  # Damaged, or laid out as no usual writer does.
        rows = [example.parse(record) for record in records]
    try:
        return {
            name: pa.array([row.get(name, []) for row in rows], pa.list_(_TYPES[kind]))
            for name, kind in kinds.items()
        }
    except pa.ArrowException:
        raise DamagedError("A record's values are not of their feature's type.") from None


def _at_once(records: Sequence[bytes], kinds: Mapping[str, Kind]) -> dict[str, Any]:
    data = np.frombuffer(b"".join([*records, bytes(_LONGEST_SIZE)]), np.uint8)
    sizes = np.fromiter(map(len, records), np.int64, len(records))
    rows, ends = np.arange(len(records)), np.cumsum(sizes)
    entries = _children(data, _children(data, _Fields(rows, rows, ends - sizes, ends)))
    parts = _children(data, entries)
    keys, features = parts.at(slice(0, None, 2)), parts.at(slice(1, None, 2))
    is_paired = len(parts.tag) == 2 * len(entries.tag)
    if not (is_paired and (keys.tag == _FIRST).all() and (features.tag == _SECOND).all()):
        raise ValueError("an entry is not a name and then a feature")
    names = pa.array([name.encode() for name in kinds], pa.large_binary())
    places = pc.index_in(_gather(data, keys), names).fill_null(-1).to_numpy()
    columns = {}
    for place, (name, kind) in enumerate(kinds.items()):
        wanted = features.at(np.flatnonzero(places == place))
        lists = _children(data, wanted)
        items = _children(data, lists)
        if (items.tag != _FIRST).any() or (lists.tag != _LIST_TAGS[kind]).any():
            raise ValueError("a list is of another kind")
        if not (np.diff(wanted.row).all() and np.diff(lists.row).all()):
            raise ValueError("a feature is there twice")
        values, offsets = _values(_gather(data, items), kind)
        starts = offsets[np.searchsorted(items.row, np.arange(len(records) + 1))]
        columns[name] = pa.ListArray.from_arrays(starts.astype(np.int32), values)
    return columns


def _children(data: NDArray[np.uint8], messages: _Fields) -> _Fields:
    """List the fields of these messages, each of which must have a length."""
    found = [messages.at(slice(0))]
    row, _, at, limit = messages
    while (is_open := at < limit).any():
        row, at, limit = row[is_open], at[is_open], limit[is_open]
        tag, start, size = data[at], at + 1, np.zeros(len(at), np.int64)
        goes_on = np.ones(len(at), bool)
        for shift in range(0, 7 * _LONGEST_SIZE, 7):
            byte = data[start].astype(np.int64) * goes_on
            size |= (byte & 127) << shift
            start += goes_on
            if not (goes_on := byte > 127).any():
                break
        at = start + size
        is_slow = len(found) > _MANY_STEPS and len(at) < _FEW_LISTS
        if is_slow or ((tag & 0x87 != 2) | goes_on | (at > limit)).any():
            raise ValueError("a field is unusual")
        found.append(_Fields(row, tag, start, at))
    fields = _Fields(*map(np.concatenate, zip(*found, strict=True)))
    return fields.at(np.argsort(fields.start, kind="stable"))


def _gather(data: NDArray[np.uint8], fields: _Fields) -> Any:
    """Copy the fields' bytes into an Arrow array, by taking every other piece of the data."""
    cuts = np.append(0, np.column_stack([fields.start, fields.end]))
    buffers = [None, pa.py_buffer(cuts), pa.py_buffer(data)]
    pieces = pa.Array.from_buffers(pa.large_binary(), len(cuts) - 1, buffers)
    return pieces.take(np.arange(1, len(pieces), 2))


def _values(items: Any, kind: Kind) -> tuple[Any, NDArray[Any]]:
    """Unpack lists of numbers. Gives the values, and how many precede each item."""
    if kind == "bytes":
        return items, np.arange(len(items) + 1)
    ends = np.append(0, np.cumsum(pc.binary_length(items).to_numpy()))
    packed = items.buffers()[2].to_pybytes()[: ends[-1]]
    if kind == "float":
        return pa.array(np.frombuffer(packed, "<f4")), ends // 4
    last_bytes = np.flatnonzero(np.frombuffer(packed, np.uint8) < 128)
    return pa.array(varints.decode_array(packed)), np.searchsorted(last_bytes, ends)
