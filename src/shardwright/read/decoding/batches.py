"""Batches, padded as tf.data's padded_batch pads them: with zeros, or with empty bytes.

Classes are the exception, since 0 is a class. They are padded with what means "no class": -1, or in
a mask the largest number of its dtype.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import UsageError, brief
from shardwright.read.decoding.columns import Column, Room
from shardwright.read.memory import check_fits

_WORTH_CHECKING = 256 << 20


def rooms(lengths: Iterable[int], size: int, allocate: Callable[[int], Room]) -> Iterator[Room]:
    """Give each chunk of at most `size` its rows in the arrays of its batch."""
    for length in lengths:
        arrays = allocate(length)
        for start in range(0, length, size):
            yield {place: array[start : start + size] for place, array in arrays.items()}


def join(parts: list[Column], holds_classes: bool = False) -> Any:
    """Join one leaf's columns to a batch, emptying `parts` so that no data is held twice."""
    whole = getattr(parts[0], "base", None) if len(parts) > 1 else None
    if isinstance(whole, np.ndarray) and all(getattr(p, "base", None) is whole for p in parts):
        count = sum(map(len, parts))  # They are the rows that `rooms` handed out.
        parts.clear()
        return whole[:count]
    if all(isinstance(part, np.ndarray) for part in parts):
        return parts.pop() if len(parts) == 1 else _filled(parts, holds_classes)
    values = [value for part in parts for value in part]
    parts.clear()
    return stack(values, holds_classes)


def collate(values: list[Any], hold_classes: Any) -> Any:
    """Batch whole examples, of any dicts and tuples that a transform may give.

    `hold_classes` is nested as the examples were before the transform. Signed integers that it does
    not know may be labels under a new name, and are padded as such.
    """
    first = values[0]
    if isinstance(first, Mapping):
        if odd := [v for v in values if not isinstance(v, Mapping) or v.keys() != first.keys()]:
            raise UsageError(
                f"The transform gave {brief(list(first))} for one example and "
                f"{brief(list(odd[0]) if isinstance(odd[0], Mapping) else odd[0])} for another. "
                "Give every example the same keys."
            )
        known = hold_classes if isinstance(hold_classes, dict) else {}
        return {key: collate([value[key] for value in values], known.get(key)) for key in first}
    if all(isinstance(value, tuple) and len(value) == len(first) for value in values):
        # A transform may reorder a tuple, so a place tells only that it may hold classes.
        places = dict(enumerate(hold_classes if isinstance(hold_classes, tuple) else ()))
        columns = enumerate(map(list, zip(*values, strict=True)))
        items = [collate(column, places.get(at) or None) for at, column in columns]
        return type(first)(*items) if hasattr(first, "_fields") else tuple(items)
    with suppress(TypeError):  # PyTorch's tensors become arrays, if NumPy has their dtype.
        values = [np.asarray(value) if hasattr(value, "__dlpack__") else value for value in values]
    if not isinstance(hold_classes, bool):
        hold_classes = any(isinstance(v, np.ndarray) and v.dtype.kind == "i" for v in values)
    return stack(values, hold_classes)


def stack(values: list[Any], holds_classes: bool = False) -> Any:
    """Stack values to an array or a dict of arrays. Others, such as None, stay in a list."""
    if all(isinstance(value, bytes) for value in values):
        return np.array(values, object)
    if all(isinstance(value, np.generic | int | float) for value in values):
        return np.array(values)
    if all(isinstance(value, dict) for value in values):
        return {key: stack([value[key] for value in values]) for key in values[0]}
    if not all(isinstance(value, np.ndarray) and value.ndim == values[0].ndim for value in values):
        return values
    blocks = [value[None] for value in values]
    values.clear()
    return _filled(blocks, holds_classes)


def as_sequence(items: Any) -> Any:
    """Stack the elements of one example's sequence, unless their shapes differ."""
    if not isinstance(items, list) or len({np.shape(item) for item in items}) > 1:
        return items
    return stack(items)


def _filled(blocks: list[Any], holds_classes: bool) -> NDArray[Any]:
    sizes = map(max, zip(*{block.shape[1:] for block in blocks}, strict=True))
    shape = (sum(map(len, blocks)), *sizes)
    # An empty sequence from a user's function has whatever dtype NumPy guessed.
    dtype = np.result_type(*{block.dtype for block in blocks if block.size} or {blocks[0].dtype})
    if (size := math.prod(shape) * dtype.itemsize) > _WORTH_CHECKING:
        check_fits(size - sum(block.nbytes for block in blocks), f"Padding a batch to {shape}")
    batch = np.full(shape, b"", object) if dtype.kind == "O" else np.zeros(shape, dtype)
    if holds_classes and dtype.kind in "iuf":
        batch.fill(np.iinfo(dtype).max if dtype.kind == "u" else -1)
    end = len(batch)
    while blocks:
        block = blocks.pop()
        batch[(slice(end - len(block), end), *map(slice, block.shape[1:]))] = block
        end -= len(block)
    return batch
