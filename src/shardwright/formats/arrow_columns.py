"""Arrow arrays from lists, by way of buffers.

Workers can fill the buffers without loading Arrow, and `pa.array` would load pandas too.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np


class Buffers(NamedTuple):
    """The memory of one Arrow array."""

    length: int
    #: In Arrow's order: validity or None, offsets if the type has them, and values.
    data: list[Any]
    elements: "Buffers | None" = None


def buffers_of(values: Sequence[Any], kind: str) -> Buffers:
    """Lay values out as Arrow does for the type named `kind`. None is a null."""
    is_list = kind.startswith("list<")
    validity = None
    if None in values:
        present = np.array([value is not None for value in values])
        validity = np.packbits(present, bitorder="little")
        blank: object = [] if is_list else "" if kind == "string" else 0
        values = [blank if value is None else value for value in values]
    if is_list:
        elements = buffers_of(list(chain.from_iterable(values)), kind[5:-1])
        return Buffers(len(values), [validity, _offsets(values)], elements)
    if kind == "string":
        encoded = list(map(str.encode, values))
        return Buffers(len(values), [validity, _offsets(encoded), b"".join(encoded)])
    array = np.array(values, kind)
    packed = np.packbits(array, bitorder="little") if kind == "bool" else array
    return Buffers(len(values), [validity, packed])


def arrow_type(kind: str) -> Any:
    """Look up an Arrow type by a name such as `int64` or `list<string>`."""
    import pyarrow as pa

    return pa.list_(arrow_type(kind[5:-1])) if kind.startswith("list<") else pa.type_for_alias(kind)


def arrow_array(buffers: Buffers, data_type: Any) -> Any:
    """Wrap buffers as an Arrow array, without a copy."""
    import pyarrow as pa

    length, data, elements = buffers
    wrapped = [None if each is None else pa.py_buffer(each) for each in data]
    children = elements and [arrow_array(elements, data_type.value_type)]
    return pa.Array.from_buffers(data_type, length, wrapped, children=children)


def _offsets(values: Sequence[Any]) -> Any:
    return np.cumsum([0, *map(len, values)], dtype=np.int32)
