"""Batches, padded as tf.data's padded_batch pads them: with zeros, or with empty bytes."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.read.decoding.columns import Column, ColumnDecoder, Room
from shardwright.read.memory import check_fits
from shardwright.read.records.reader import Run

_WORTH_CHECKING = 256 << 20


def with_room(
    chunks: Iterable[list[Run]], decoder: ColumnDecoder | None, batch_size: int
) -> Iterator[tuple[list[Run], Room]]:
    """Pair each chunk with its rows in the arrays of its batch. No chunk may cross a batch."""
    arrays: Room = {}
    start = 0
    for chunk in chunks:
        if decoder and batch_size and not start:
            arrays = decoder.allocate(batch_size)
        end = start + sum(len(run.records) for run in chunk)
        yield chunk, {place: array[start:end] for place, array in arrays.items()}
        start = end % (batch_size or 1)


def join(parts: list[Column]) -> Any:
    """Join one leaf's columns to a batch, emptying `parts` so that no data is held twice."""
    whole = getattr(parts[0], "base", None) if len(parts) > 1 else None
    if isinstance(whole, np.ndarray) and all(getattr(p, "base", None) is whole for p in parts):
        count = sum(map(len, parts))  # They are the rows that `with_room` handed out.
        parts.clear()
        return whole[:count]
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
