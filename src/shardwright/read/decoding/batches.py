"""Batches, padded as tf.data's padded_batch pads them: with zeros, or with empty bytes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.read.decoding.columns import Column
from shardwright.read.memory import check_fits

_WORTH_CHECKING = 256 << 20


def join(parts: list[Column]) -> Any:
    """Join one leaf's columns to a batch, emptying `parts` so that no data is held twice."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return parts.pop() if len(parts) == 1 else _filled(parts)
    values = [value for part in parts for value in part]
    parts.clear()
    return stack(values)


def stack(values: list[Any]) -> Any:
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
    return _filled(blocks)


def as_sequence(items: Any) -> Any:
    """Stack the elements of one example's sequence, unless their shapes differ."""
    if not isinstance(items, list) or len({np.shape(item) for item in items}) > 1:
        return items
    return stack(items)


def _filled(blocks: list[Any]) -> NDArray[Any]:
    sizes = map(max, zip(*{block.shape[1:] for block in blocks}, strict=True))
    shape = (sum(map(len, blocks)), *sizes)
    dtype = np.result_type(*{block.dtype for block in blocks})
    if (size := math.prod(shape) * dtype.itemsize) > _WORTH_CHECKING:
        check_fits(size - sum(block.nbytes for block in blocks), f"Padding a batch to {shape}")
    batch = np.full(shape, b"", object) if dtype.kind == "O" else np.zeros(shape, dtype)
    end = len(batch)
    while blocks:
        block = blocks.pop()
        batch[(slice(end - len(block), end), *map(slice, block.shape[1:]))] = block
        end -= len(block)
    return batch
