"""Features for values that come with types, as those of JSON and Parquet do."""

from itertools import chain
from typing import Any

from shardwright.features import Scalar, Sequence, Tensor, Text

_NUMBERS = {bool: "bool", int: "int64", float: "float64"}
_MOST_FIELDS = 200


class IrregularError(Exception):
    """No feature holds all of these values as they are."""


def number_feature(dtype: str, *, optional: bool) -> Any:
    """Make a scalar feature. A float is never optional, since TFDS could not read it exactly."""
    if dtype == "float64":  # Unless it is stored as bytes, it is cut to 32 bits.
        return Tensor(shape=(), dtype=dtype, encoding="bytes")
    return Scalar(dtype, optional=optional and not dtype.startswith("float"))


class TypeStats:
    """The types found in a column, or in one field or the elements of its values."""

    def __init__(self) -> None:
        self.found: set[type] = set()
        self.present = 0
        self.fields: dict[str, TypeStats] = {}
        self._element: TypeStats | None = None
        self._lengths: set[int] = set()
        self._largest = 0
        self._given = 0

    def observe(self, values: list[Any]) -> None:
        """Take in more values."""
        self._given += len(values)
        types = set(map(type, values))
        if type(None) in types:
            types.remove(type(None))
            values = [value for value in values if value is not None]
        self.found |= types
        self.present += len(values)
        if int in types:
            whole = values if len(types) == 1 else [v for v in values if type(v) is int]
            self._largest = max(self._largest, max(whole), ~min(whole))
        if types == {list}:
            self._lengths.update(map(len, values))
            self._element = self._element or TypeStats()
            self._element.observe(list(chain.from_iterable(values)))
        elif types == {dict} and len(self.fields) <= _MOST_FIELDS:
            for name in list(dict.fromkeys(chain.from_iterable(values)))[: _MOST_FIELDS + 1]:
                self.fields.setdefault(name, TypeStats()).observe([v.get(name) for v in values])

    def feature(self, total: int, dtype: str | None = None, *, in_list: bool = False) -> Any:
        """Choose the feature. `total` is how many values there would be with none missing."""
        optional = self.present < total
        if optional and (in_list or self.found & {list, dict}):
            raise IrregularError
        if number := self._number_type(dtype):
            return number_feature(number, optional=optional)
        if self.found in (set(), {str}, {bytes}):
            return Text(optional=optional)
        if self.found == {dict} and 0 < len(self.fields) <= _MOST_FIELDS:
            if not all(name and "/" not in name for name in self.fields):
                raise IrregularError
            if any(float in s.found and s.present < total for s in self.fields.values()):
                raise IrregularError
            return {n: s.feature(total, in_list=in_list) for n, s in self.fields.items()}
        if self.found != {list} or self._element is None:
            raise IrregularError
        return self._list_feature(self._element, dtype, in_list)

    def _list_feature(self, element: "TypeStats", dtype: str | None, in_list: bool) -> Any:
        if element.present < element._given:
            raise IrregularError
        if not (number := element._number_type(dtype)):
            return Sequence(element.feature(element.present, dtype, in_list=True))
        length = next(iter(self._lengths)) if len(self._lengths) == 1 else None
        as_bytes = number == "float64" or (in_list and length is None)
        return Tensor(shape=(length,), dtype=number, encoding="bytes" if as_bytes else "none")

    def _number_type(self, stated: str | None) -> str | None:
        if self.found == {int, float}:
            return "float64" if self._largest <= 2**53 else None
        if len(self.found) != 1 or not (usual := _NUMBERS.get(next(iter(self.found)))):
            return None
        return stated or (usual if self._largest < 2**63 else None)
