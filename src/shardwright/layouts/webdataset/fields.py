"""The type of each field: from its ending, and from the values that the shards hold."""

import io
import json
import math
import re
import tokenize
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SetAside, SourceError
from shardwright.features import ClassLabel, Scalar, Tensor, Text
from shardwright.features.media.content import Content, read_all
from shardwright.layouts import media

_ENDINGS = {
    "label": "cls cls2 class",
    "int": "index inx id count",
    "text": "txt text transcript",
    "json": "json jsn",
    "array": "npy",
    "pickle": "pkl pickle pyd pth pt",
}
_KINDS = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
#: The kinds whose values are read to settle their type.
SURVEYED = ("label", "int", "json", "array")
#: Stands for a value that cannot be read as its ending says.
BAD = "bad"

_MOST_CLASSES = 1_000_000
_MOST_ENTRIES = 256
_is_integer = re.compile(rb"\s*[-+]?\d{1,18}\s*").fullmatch
_is_entry_name = re.compile(r"[\w .-]+").fullmatch


class Field(NamedTuple):
    """A feature, and how it is made from a member."""

    feature: Any
    detail: str
    #: Makes the value from a member's content, or raises SetAside.
    convert: Callable[[Content], Any]
    #: The value of a sample without the member, unless it is NEEDED.
    absent: Any


NEEDED = "needed"


def kind_of(field: str) -> str:
    """Tell what a field holds from its ending. An unknown one holds "bytes"."""
    name = f".{field.removesuffix('.gz')}"
    return media.kind_of(name) or _KINDS.get(name.rpartition(".")[2], "bytes")


def form_of(kind: str, content: Content) -> Any:
    """Describe one value in plain terms, which `merge` joins with those of other values."""
    try:
        if kind == "json":
            value = _json(content)
            if not isinstance(value, dict) or not all(map(_is_entry_name, value)):
                return "other"
            return {name: _json_type(entry) for name, entry in value.items()}
        if kind == "array":
            array = _array(content)
            return [array.dtype.name, *array.shape]
        return [number := _integer(content), number]
    except SetAside:
        return BAD


def merge(kind: str, one: Any, other: Any) -> Any:
    """Join two descriptions. None describes nothing, and "other" values of no common form."""
    if one is None or other is None or one == other:
        return other if one is None else one
    if "other" in (one, other):
        return "other"
    if kind == "json":
        entries = {
            name: sorted({*one.get(name, ["null"]), *other.get(name, ["null"])})
            for name in one | other
        }
        return entries if len(entries) <= _MOST_ENTRIES else "other"
    if kind == "array":
        if one[0] != other[0] or len(one) != len(other):
            return "other"
        return [a if a == b else None for a, b in zip(one, other, strict=True)]
    return [min(one[0], other[0]), max(one[1], other[1])]


def field_for(kind: str, form: Any, classes: Sequence[str] | None, *, optional: bool) -> Field:
    """Choose the feature for a field that is no media. What has no type is kept as it came."""
    if kind == "label" and isinstance(form, list) and form[0] >= -1 and form[1] < _MOST_CLASSES:
        if classes and form[1] >= len(classes):
            raise SourceError(
                f"The shards hold the class number {form[1]}, and `classes` has only "
                f"{len(classes)} names. List a name for each number, from 0."
            )
        label = (
            ClassLabel(names=classes) if classes else ClassLabel(num_classes=max(form[1], 0) + 1)
        )
        return Field(label, f"{label.num_classes:,} classes", _integer, -1)
    if kind in ("label", "int") and isinstance(form, list):
        return Field(Scalar(np.int64, optional=optional), "integers", _integer, None)
    if kind == "array" and isinstance(form, list):
        array = Tensor(shape=form[1:], dtype=form[0], encoding="bytes")
        return Field(array, f"{form[0]} {array.shape}", _array, NEEDED)
    if kind == "json" and isinstance(form, dict) and form:
        return _json_field(form, optional)
    if kind in ("text", "label", "int", "json"):
        return Field(Text(optional=optional), "as text", read_all, None)
    detail = "as bytes, never loaded" if kind == "pickle" else "as bytes"
    return Field(Tensor(shape=(), dtype=str, optional=optional), detail, unchanged, None)


def unchanged(content: Content) -> Content:
    """Leave a member as it is."""
    return content


def _json_field(form: dict[str, list[str]], optional: bool) -> Field:
    types = {name: _common_type(found) for name, found in sorted(form.items())}
    features: dict[str, Any] = {}
    for name, kind in types.items():
        may_lack = optional or "null" in form[name]
        if kind == "float":  # Only as bytes does it keep 64 bits. A gap is NaN.
            features[name] = Tensor(shape=(), dtype=np.float64, encoding="bytes")
        elif kind in ("int", "bool"):
            features[name] = Scalar(np.int64 if kind == "int" else bool, optional=may_lack)
        else:
            features[name] = Text(optional=may_lack)
    detail = ", ".join(f"{name} ({kind})" for name, kind in types.items())
    return Field(features, detail, partial(_entries, types), _entries(types, b"{}"))


def _json_type(value: Any) -> list[str]:
    if type(value) is int:
        return ["int" if abs(value) <= 2**53 else "long" if abs(value) < 2**63 else "json"]
    if type(value) is str:
        return ["json" if re.search("[\ud800-\udfff]", value) else "text"]
    return [{type(None): "null", bool: "bool", float: "float"}.get(type(value), "json")]


def _common_type(found: Collection[str]) -> str:
    """Choose the type that holds all values without loss. JSON text holds any."""
    types = set(found) - {"null"}
    for name, holds in (
        ("text", {"text"}),
        ("bool", {"bool"}),
        ("int", {"int", "long"}),
        ("float", {"int", "float"}),
    ):
        if types <= holds:
            return name
    return "json"


def _entries(types: dict[str, str], content: Content) -> dict[str, Any]:
    given, entries = _json(content), dict[str, Any]()
    for name, kind in types.items():
        value = given.get(name)
        if kind == "float":
            value = math.nan if value is None else float(value)
        entries[name] = json.dumps(value) if kind == "json" and value is not None else value
    return entries


def _json(content: Content) -> Any:
    try:
        return json.loads(read_all(content))
    except (ValueError, RecursionError):
        raise SetAside("it is not valid JSON") from None


def _integer(content: Content) -> int:
    if not _is_integer(text := read_all(content)):
        raise SetAside("it is no whole number")
    return int(text)


def _array(content: Content) -> NDArray[Any]:
    try:
        array = np.lib.format.read_array(io.BytesIO(read_all(content)), allow_pickle=False)
    except (ValueError, SyntaxError, MemoryError, OverflowError, tokenize.TokenError):
        raise SetAside("it is no NumPy array of numbers") from None
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise SetAside(f"it holds {array.dtype} values")
    return array.astype(array.dtype.name, copy=False)  # In this machine's byte order.
