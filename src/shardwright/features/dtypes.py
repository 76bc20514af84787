"""Element types, and checked conversions to them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DefinitionError, brief
from shardwright.features.base import MisfitError
from shardwright.stores.span import Span

STRING = np.dtype(object)


def as_dtype(stated: Any) -> np.dtype[Any]:
    """Check a stated dtype, and give it in native byte order. Text becomes `STRING`."""
    try:
        if stated is None:
            raise TypeError
        dtype = STRING if isinstance(stated, str) and stated == "string" else np.dtype(stated)
    except (TypeError, ValueError, SyntaxError):
        dtype = np.dtype("V")
    if dtype.kind not in "biufOSU" or (dtype.kind == "f" and dtype.itemsize > 8):
        raise DefinitionError(
            f"{brief(stated)} is neither a feature nor a dtype. Use one of shardwright.features, "
            "a NumPy number type, bool or str."
        )
    return STRING if dtype.kind in "SU" else dtype.newbyteorder("=")


def dtype_name(dtype: np.dtype[Any]) -> str:
    """Name a dtype as TFDS does."""
    return "string" if dtype == STRING else dtype.name


def as_bytes(value: Any) -> bytes | Span:
    """Convert text to UTF-8. Bytes and spans pass unchanged."""
    if isinstance(value, str):
        try:
            return value.encode()
        except UnicodeEncodeError:
            raise MisfitError(f"{brief(value)} is not valid Unicode; pass bytes") from None
    if isinstance(value, Span):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    raise MisfitError(f"text or bytes are needed, not {brief(value)}")


def all_as_bytes(values: Sequence[Any]) -> list[bytes | Span]:
    """Apply `as_bytes` to each value, quickly if all are text."""
    try:
        return list(map(str.encode, values))
    except (TypeError, UnicodeEncodeError):
        return list(map(as_bytes, values))


def as_numbers(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Convert to an array, or raise MisfitError if that would do more than round a float."""
    try:
        given = np.asarray(value)
        if given.dtype.kind == "f" and dtype == np.uint64 and not isinstance(value, np.ndarray):
            # NumPy makes floats of a list that mixes small and very large integers.
            given = np.asarray(value, object)
    except ValueError:
        raise MisfitError(f"the rows of {brief(value)} differ in length") from None
    if given.dtype == dtype:
        return given
    try:
        if given.size and given.dtype.kind not in ("biufO" if dtype.kind in "iu" else "biuf"):
            raise TypeError
        with np.errstate(all="ignore"):
            converted = given.astype(dtype)
        if dtype.kind == "f":
            kept = np.array_equal(np.isinf(converted), np.isinf(given.astype(float, copy=False)))
        else:
            kept = np.array_equal(converted, given)
    except (TypeError, ValueError, OverflowError):
        kept = False
    if not kept:
        raise MisfitError(f"{brief(value)} cannot be stored as {dtype.name} without loss")
    return converted
