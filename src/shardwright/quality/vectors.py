"""Exact statistics of each dimension of a fixed-size vector, for normalising.

The values go from the shards into a temporary file, from which each dimension is read by itself.
"""

import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError
from shardwright.features import Audio, BBoxFeature, Tensor
from shardwright.features.base import Slot
from shardwright.features.decoder import FAULTS
from shardwright.formats.vector_stats import VectorStats
from shardwright.progress import Progress
from shardwright.quality.episodes.fields import is_of_robot
from shardwright.quality.profile import Profile
from shardwright.quality.stored_values import stored_values

#: Longer vectors are embeddings or flat pictures, and every load would read their statistics.
MAX_DIMENSIONS = 256

_QUANTILES = (0.01, 0.99)
_BYTES_PER_BLOCK = 1 << 20
_VALUES_AT_ONCE = 1 << 21
_DIGIT_BITS = 16
_SIGN = np.uint64(1 << 63)

#: Gives the finite values of one dimension anew, a part at a time.
_Parts = Callable[[], Iterable[NDArray[np.float64]]]


def vector_stats(profile: Profile, split: str, progress: Progress) -> dict[str, VectorStats]:
    """Measure each vector of a split, by path. If there is none, no shard is read."""
    if not (slots := [slot for slot in profile.slots if 0 < _width(slot) <= MAX_DIMENSIONS]):
        return {}
    with ExitStack() as stack:
        new_file: Callable[[], Any] = partial(tempfile.TemporaryFile, "w+b", prefix="shardwright-")
        spills = [_Spill(stack.enter_context(new_file()), slot) for slot in slots]
        advance = stack.enter_context(
            progress(f"Measuring vectors of {split}", profile.sizes[split], "examples")
        )
        for _, table in stored_values(profile, split, slots):
            for slot, spill in zip(slots, spills, strict=True):
                spill.add(_as_rows(slot, table[slot.path]))
            advance(table.num_rows)
        return {slot.path: spill.stats() for slot, spill in zip(slots, spills, strict=True)}


def _width(slot: Slot) -> int:
    """Give a vector's number of dimensions, and 0 for any other feature."""
    leaf = slot.leaf
    is_tensor = isinstance(leaf, Tensor) and not isinstance(leaf, Audio | BBoxFeature)
    if not is_tensor or leaf.dtype.kind not in "iuf" or len(leaf.shape) > 1:
        return 0
    if leaf.shape:
        return leaf.shape[0] or 0
    if len(slot.lengths) == 1 and is_of_robot(slot.path):  # Such as a gripper, beside an arm.
        return 1
    return (slot.lengths[-1] or 0) if slot.lengths else 0


def _as_rows(slot: Slot, column: Any) -> NDArray[Any]:
    """Decode a column of stored values to a row for each vector."""
    leaf, values = slot.leaf, column.combine_chunks().flatten()
    try:
        if leaf.fields[""].kind == "bytes":
            decoded = np.array(list(map(leaf.decode, values.to_pylist())), leaf.dtype)
        else:
            decoded = leaf.decode(values.to_numpy())
        return np.reshape(decoded, (-1, _width(slot)))
    except FAULTS:
        raise DamagedError(f"The feature {slot.path!r} of a record is not {leaf!r}.") from None


class _Spill:
    """Vectors in a file, in blocks that each hold one dimension after the other."""

    def __init__(self, file: IO[bytes], slot: Slot) -> None:
        self._file, self._width, self._dtype = file, _width(slot), slot.leaf.dtype
        self._waiting: list[NDArray[Any]] = []
        self._waiting_bytes = 0
        self._block_lengths: list[int] = []

    def add(self, rows: NDArray[Any]) -> None:
        self._waiting.append(rows)
        self._waiting_bytes += rows.nbytes
        if self._waiting_bytes >= _BYTES_PER_BLOCK:
            self._flush()

    def stats(self) -> VectorStats:
        self._flush()
        with np.errstate(over="ignore", invalid="ignore"):
            rows = [_measure(partial(self._parts, at)) for at in range(self._width)]
        return VectorStats(*(tuple(map(float, column)) for column in zip(*rows, strict=True)))

    def _flush(self) -> None:
        if self._waiting_bytes:
            block = np.concatenate(self._waiting)
            self._file.write(np.ascontiguousarray(block.T).data)
            self._file.flush()
            self._block_lengths.append(len(block))
        self._waiting, self._waiting_bytes = [], 0

    def _parts(self, dimension: int) -> Iterator[NDArray[np.float64]]:
        start, part, item = 0, bytearray(), self._dtype.itemsize
        for number, length in enumerate(self._block_lengths, 1):
            size = length * item
            part += os.pread(self._file.fileno(), size, start + dimension * size)
            start += self._width * size
            if len(part) >= _VALUES_AT_ONCE * item or number == len(self._block_lengths):
                values, part = np.frombuffer(part, self._dtype), bytearray()
                yield values[np.isfinite(values)].astype(np.float64)


def _measure(parts: _Parts) -> Sequence[float]:
    """Give one dimension's numbers, in the order of VectorStats."""
    count, total, low, high, last = 0, 0.0, math.inf, -math.inf, np.empty(0)
    for last in parts():
        count, total = count + last.size, total + last.sum()
        low, high = last.min(initial=low), last.max(initial=high)
    if not count:
        return [math.nan] * len(VectorStats._fields)
    mean = total / count
    if last.size == count:  # All of it is in memory.
        return [mean, last.std(), low, high, *np.quantile(last, _QUANTILES)]
    variance = sum(np.square(part - mean).sum() for part in parts()) / count
    places = [share * (count - 1) for share in _QUANTILES]
    ranks = [rank for place in places for rank in (math.floor(place), math.ceil(place))]
    pairs = _at_ranks(parts, ranks).reshape(-1, 2)
    quantiles = (np.quantile(pair, place % 1) for pair, place in zip(pairs, places, strict=True))
    return [mean, math.sqrt(variance), low, high, *quantiles]


def _at_ranks(parts: _Parts, ranks: Sequence[int]) -> NDArray[np.float64]:
    """Find the values at these places of the sorted order. Each pass settles 16 of their bits."""
    found, left, digits = np.zeros(len(ranks), np.uint64), list(ranks), 1 << _DIGIT_BITS
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        counts = {prefix: np.zeros(digits, np.int64) for prefix in found.tolist()}
        for part in parts():
            # As integers, floats sort rightly once the negative ones are inverted.
            bits = part.view(np.uint64)
            keys = np.where(bits & _SIGN, ~bits, bits | _SIGN) >> np.uint64(shift)
            prefixes = keys >> np.uint64(_DIGIT_BITS)
            for prefix, tally in counts.items():
                own = keys[prefixes == prefix].astype(np.uint16)
                tally += np.bincount(own, minlength=digits)
        for at, prefix in enumerate(found.tolist()):
            digit = int(np.searchsorted(counts[prefix].cumsum(), left[at], "right"))
            left[at] -= int(counts[prefix][:digit].sum())
            found[at] = prefix << _DIGIT_BITS | digit
    return np.where(found & _SIGN, found ^ _SIGN, ~found).view(np.float64)
