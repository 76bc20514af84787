"""Features for values that come with types, as those of JSON and Parquet do."""

from collections import abc
from itertools import chain
from typing import Any

from shardwright.features import ClassLabel, FeaturesDict, Scalar, Sequence, Tensor, Text
from shardwright.features.ragged import Ragged
from shardwright.layouts.table.blocks import Meaning
from shardwright.layouts.table.media_cells import content_of

_NUMBERS = {bool: "bool", int: "int64", float: "float64"}
_MOST_FIELDS = 200
#: TFDS cannot read the description of a feature that is nested much more deeply.
_DEEPEST = 16

#: Makes the feature for a kind of media at a path such as `views/left`.
MakeMedia = abc.Callable[[str, str], Any]


class IrregularError(Exception):
    """No feature holds all of these values as they are."""


def number_feature(dtype: str, *, optional: bool) -> Any:
    """Make a scalar feature. A float is never optional, since TFDS could not read it exactly."""
    if dtype == "float64":  # Unless it is stored as bytes, it is cut to 32 bits.
        return Tensor(shape=(), dtype=dtype, encoding="bytes")
    return Scalar(dtype, optional=optional and not dtype.startswith("float"))


class TypeStats:
    """The types found in a column, or in one field or the elements of its values."""

    def __init__(self, depth: int = 0) -> None:
        self._depth = depth
        self.found: set[type] = set()
        self.present = 0
        self.fields: dict[str, TypeStats] = {}
        self._element: TypeStats | None = None
        self._lengths: set[int] = set()
        self._smallest = self._largest = 0
        self._given = 0

    def observe(self, values: abc.Sequence[Any]) -> None:
        """Take in more values."""
        self._given += len(values)
        types: set[type] = {list} if isinstance(values, Ragged) else set(map(type, values))
        if type(None) in types:
            types.remove(type(None))
            values = [value for value in values if value is not None]
        self.found |= types
        self.present += len(values)
        if int in types:
            whole = values if len(types) == 1 else [v for v in values if type(v) is int]
            self._smallest = min(self._smallest, min(whole))
            self._largest = max(self._largest, max(whole), ~self._smallest)
        if self._depth == _DEEPEST:
            return
        if types == {list}:
            lengths, elements = _lengths_and_elements(values)
            self._lengths.update(lengths)
            self._element = self._element or TypeStats(self._depth + 1)
            self._element.observe(elements)
        elif types == {dict} and len(self.fields) <= _MOST_FIELDS:
            for name in list(dict.fromkeys(chain.from_iterable(values)))[: _MOST_FIELDS + 1]:
                field = self.fields.setdefault(name, TypeStats(self._depth + 1))
                field.observe([value.get(name) for value in values])

    @property
    def holds_files(self) -> bool:
        """The values are bytes, or Hugging Face's dicts of bytes and a path."""
        is_dict = self.found == {dict} and self.fields.keys() == {"bytes", "path"}
        return (self.fields["bytes"] if is_dict else self).found == {bytes}

    def leaves_for(self, meaning: Meaning, path: str, media: MakeMedia) -> Any:
        """Turn a meaning into features, leaving out the parts that these values do not bear out."""
        if meaning and self.found == {list} and self._element:
            return self._element.leaves_for(meaning, path, media)
        if isinstance(meaning, dict) and self.found == {dict}:
            names = (name for name in meaning if name in self.fields)
            found = {n: self.fields[n].leaves_for(meaning[n], f"{path}/{n}", media) for n in names}
            return {name: leaves for name, leaves in found.items() if leaves} or None
        if isinstance(meaning, str) and self.holds_files:
            return media(meaning, path)
        if not (meaning and isinstance(meaning, tuple) and self.found <= {int}):
            return None
        if self._smallest < -1 or self._largest >= len(meaning):
            odd = self._smallest if self._smallest < -1 else self._largest
            raise ValueError(f"{path} holds {odd}, but the file names {len(meaning):,} classes")
        return ClassLabel(names=meaning)

    def feature(
        self, total: int, dtype: str | None = None, leaves: Any = None, *, in_list: bool = False
    ) -> Any:
        """Choose the feature. `total` is how many values there would be with none missing.

        `leaves` comes from `leaves_for`. A list of those that is missing counts as empty.
        """
        if leaves and self.found == {list} and self._element:
            element = self._element
            return Sequence(element.feature(element._given, None, leaves, in_list=True))
        if leaves and not isinstance(leaves, dict):
            return leaves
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
            return {
                name: field.feature(total, None, (leaves or {}).get(name), in_list=in_list)
                for name, field in self.fields.items()
            }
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


def _lengths_and_elements(lists: abc.Sequence[Any]) -> tuple[list[int], list[Any]]:
    if not isinstance(lists, Ragged):
        return list(map(len, lists)), list(chain.from_iterable(lists))
    # The numbers are of one type, so the smallest and the largest stand for all.
    extremes = [lists.values.min(), lists.values.max()] if lists.values.size else []
    return lists.lengths.tolist(), [number.item() for number in extremes]


def conformed(feature: Any, value: Any) -> Any:
    """Give a value as a feature with classes or media takes it."""
    if isinstance(feature, Sequence):
        return [conformed(feature.feature, element) for element in value or ()]
    if isinstance(feature, dict | FeaturesDict):
        return {name: conformed(field, value.get(name)) for name, field in feature.items()}
    if isinstance(feature, ClassLabel):
        return -1 if value is None else value
    return value if isinstance(feature, Tensor) else content_of(value)
