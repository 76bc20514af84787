"""Profile rows of numbers alone, in a form that is read back by column.

With marshal, each number becomes a Python object again, which is half of writing small examples.
"""

import struct
from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import add
from typing import Any

import numpy as np

from shardwright.formats import profile
from shardwright.formats.arrow_columns import Buffers

#: The first byte of a packed row. What marshal writes never starts so.
MARK = 0
_CODES = {"int64": "q", "uint64": "Q", "float64": "d"}


class RowPacker:
    """Packs each row of a profile as the mark, its numbers and then its key."""

    def __init__(self, measures: Mapping[str, str]) -> None:
        self._measures = measures
        _, *self._kinds = (*profile.OWN_COLUMNS.values(), *measures.values())
        self._has_only_numbers = _CODES.keys() >= set(self._kinds)
        self._struct = struct.Struct("<B" + "".join(_CODES.get(kind, "") for kind in self._kinds))

    def pack(self, keys: Sequence[str], columns: Sequence[Sequence[Any]]) -> list[bytes] | None:
        """Pack rows that are given by column, or give None unless all values are numbers."""
        if not self._has_only_numbers:
            return None
        try:
            numbers = map(self._struct.pack, repeat(MARK), *columns)
            return list(map(add, numbers, map(str.encode, keys)))
        except struct.error:  # A value is missing.
            return None

    def unpack(self, row: Any) -> Any:
        """Give a row as a list, if it is packed."""
        if type(row) is not bytes:
            return row
        return [row[self._struct.size :].decode(), *self._struct.unpack_from(row)[1:]]

    def group(self, rows: Sequence[Any]) -> profile.Group:
        """Turn rows, packed or not, into a group of columns."""
        if set(map(type, rows)) != {bytes}:
            return profile.pack(self._measures, map(self.unpack, rows))
        count, width = len(rows), self._struct.size
        lengths = np.full((count, 2), width)
        lengths[:, 1] = np.fromiter(map(len, rows), np.int64, count) - width
        is_key = np.tile([False, True], count).repeat(lengths.ravel())
        data = np.frombuffer(b"".join(rows), np.uint8)
        numbers = data[~is_key].reshape(count, width)[:, 1:].view("<u8")
        offsets = np.append(0, lengths[:, 1]).cumsum(dtype=np.int32)
        keys = Buffers(count, [None, offsets, data[is_key]])
        return [keys, *(Buffers(count, [None, column]) for column in numbers.T.copy())]
