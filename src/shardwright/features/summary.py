"""Summaries of numeric arrays that add up across examples and workers."""

import math
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.base import Context

#: `count`, `min`, `max`, `mean` and `m2` (summed squared deviations) cover finite values only.
ARRAY_MEASURES = {
    "count": "int64",
    "min": "float64",
    "max": "float64",
    "mean": "float64",
    "m2": "float64",
    "nan": "int64",
    "inf": "int64",
}
_BUCKETS = 1 << 16
_COUNTED_AT_ONCE = 8192
#: Some releases of NumPy sum a longer array in parts.
_LONGEST_SUMMED_TOGETHER = 4096
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def summarise(array: NDArray[Any], context: Context) -> tuple[Any, ...]:
    """Compute an array's `ARRAY_MEASURES`, and hand its finite values to the histogram."""
    values = array.ravel()
    nan = inf = 0
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    if not math.isfinite(high - low):
        nan, inf = int(np.isnan(values).sum()), int(np.isinf(values).sum())
        values = values[np.isfinite(values)]
        if values.size:
            low, high = float(values.min()), float(values.max())
    if not values.size:
        return 0, None, None, None, None, nan, inf
    wide = values.astype(np.float64)
    if max(high, -low) > _LARGEST_FLOAT32:
        values = wide.clip(-_LARGEST_FLOAT32, _LARGEST_FLOAT32)
    context.arrays.append((context.feature, values))
    mean = float(wide.sum()) / wide.size
    wide -= mean
    wide *= wide
    return values.size, low, high, mean, float(wide.sum()), nan, inf


def summarise_rows(
    values: NDArray[Any], offsets: NDArray[np.int64], context: Context
) -> list[Sequence[Any]]:
    """Apply `summarise` to the rows of a flat array, and give a column for each measure."""
    sizes = np.diff(offsets)
    is_usual = values.size and np.abs(wide := values.astype(np.float64)).max() <= _LARGEST_FLOAT32
    if not is_usual or sizes.max() > _LONGEST_SUMMED_TOGETHER:
        rows = np.split(values, offsets[1:-1])
        return list(zip(*(summarise(row, context) for row in rows), strict=True))
    context.arrays.append((context.feature, values))
    is_filled = sizes > 0
    starts, counts = offsets[:-1][is_filled], sizes[is_filled]
    # `sum` starts from zero. With a zero before each row, `reduceat` rounds exactly as it does.
    zeros = starts + np.arange(len(starts))
    wide = np.insert(wide, starts, 0)
    means = np.add.reduceat(wide, zeros) / counts
    wide -= means.repeat(counts + 1)
    wide[zeros] = 0
    wide *= wide
    found = np.full((4, len(sizes)), None)
    extremes = (each.reduceat(values, starts).astype(float) for each in (np.minimum, np.maximum))
    found[:, is_filled] = *extremes, means, np.add.reduceat(wide, zeros)
    return [sizes.tolist(), *found.tolist(), *[[0] * len(sizes)] * 2]


class Histograms:
    """Counts of each feature's values by the top 16 bits of their float32 form.

    A bucket is at most 1/128 as wide as its values are large, whatever their range.
    """

    def __init__(self) -> None:
        self._counts: dict[str, NDArray[np.int64]] = {}
        #: Small arrays as float32, which are quicker to count together.
        self._waiting: dict[str, bytearray] = defaultdict(bytearray)

    @classmethod
    def of_sparse(cls, sparse: dict[str, list[list[int]]]) -> "Histograms":
        """Take up the counts that `sparse` gave."""
        histograms = cls()
        for feature, (buckets, counts) in sparse.items():
            histograms._of(feature)[buckets] = counts
        return histograms

    def add(self, feature: str, values: NDArray[Any]) -> None:
        """Count an array of finite values."""
        floats = np.ascontiguousarray(values, "<f4")
        if floats.nbytes >= _COUNTED_AT_ONCE:
            self._count(feature, floats.data)
            return
        self._waiting[feature] += floats.tobytes()
        if len(self._waiting[feature]) >= _COUNTED_AT_ONCE:
            self._count(feature, self._waiting.pop(feature))

    def packed(self) -> dict[str, str]:
        """Export the counts as base64, for checkpoints, where JSON's lists would be slow."""
        return {feature: b64encode(pairs.tobytes()).decode() for feature, pairs in self._in_use()}

    def merge(self, packed: dict[str, str], sign: int = 1) -> None:
        """Add the counts that another's `packed` gave, or with a sign of -1 take them away."""
        for feature, text in packed.items():
            buckets, counts = np.frombuffer(b64decode(text), "<i8").reshape(2, -1)
            self._of(feature)[buckets] += sign * counts

    def sparse(self) -> dict[str, list[list[int]]]:
        """List, for each feature, the buckets in use and their counts."""
        return {feature: pairs.tolist() for feature, pairs in self._in_use()}

    def _count(self, feature: str, floats: bytearray | memoryview) -> None:
        np.add.at(self._of(feature), np.frombuffer(floats, "<u2")[1::2].astype(np.intp), 1)

    def _in_use(self) -> Iterator[tuple[str, NDArray[np.int64]]]:
        while self._waiting:
            self._count(*self._waiting.popitem())
        for feature, counts in sorted(self._counts.items()):
            buckets = np.flatnonzero(counts > 0)
            yield feature, np.array([buckets, counts[buckets]], "<i8")

    def _of(self, feature: str) -> NDArray[np.int64]:
        if feature not in self._counts:
            self._counts[feature] = np.zeros(_BUCKETS, np.int64)
        return self._counts[feature]
