"""Summaries of numbers that take a batch at a time, and distances between distributions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

#: A batch with more distinct values is thinned to this many, which bounds the error in rank.
_POINTS_PER_BATCH = 2048


class Numbers:
    """Exact counts and moments of the finite values, and weighted points for their quantiles."""

    def __init__(self) -> None:
        self.count = self.nan = self.inf = self.zeros = 0
        self.min, self.max = math.inf, -math.inf
        self.mean = self._m2 = 0.0
        self.points: Floats = np.empty(0)
        self.weights: Floats = np.empty(0)

    @property
    def std(self) -> float:
        return math.sqrt(self._m2 / self.count) if self.count else 0.0

    def add(self, values: NDArray[Any]) -> None:
        """Add a batch of values."""
        values = values.astype(np.float64)
        finite = np.isfinite(values)
        nan = int(np.isnan(values).sum())
        self.nan += nan
        self.inf += values.size - int(finite.sum()) - nan
        values = np.sort(values[finite])
        if not values.size:
            return
        self.zeros += int((values == 0).sum())
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(values.mean())
            self._merge(values.size, values[0], values[-1], mean, np.square(values - mean).sum())
        ends = np.append(np.flatnonzero(values[1:] != values[:-1]) + 1, values.size)
        if ends.size > _POINTS_PER_BATCH:
            ends = np.arange(1, _POINTS_PER_BATCH + 1) * values.size // _POINTS_PER_BATCH
        weights = np.diff(ends, prepend=0)
        self._add_points(values[ends - 1 - weights // 2], weights)

    def add_arrays(
        self, count: Floats, low: Floats, high: Floats, mean: Floats, m2: Floats
    ) -> None:
        """Add the moments of many arrays, none of them empty."""
        if count.size:
            with np.errstate(over="ignore", invalid="ignore"):
                centre = float(np.average(mean, weights=count))
                spread = m2.sum() + (count * np.square(mean - centre)).sum()
            self._merge(int(count.sum()), low.min(), high.max(), centre, spread)

    def add_histogram(self, buckets: Sequence[int], counts: Sequence[int]) -> None:
        """Add points from a histogram, whose buckets are the top 16 bits of a float32."""
        points = (np.array(buckets, np.uint32) << 16).view(np.float32).astype(np.float64)
        self.zeros += int(np.array(counts)[points == 0].sum())
        self._add_points(points.clip(self.min, self.max), np.array(counts))

    def quantiles(self, shares: Sequence[float]) -> list[float]:
        """Give quantiles as NumPy's method "inverted_cdf" does, or none if there are no values."""
        if not self.points.size:
            return []
        ranks = np.cumsum(self.weights)
        found = self.points[np.searchsorted(ranks, np.array(shares) * ranks[-1])].tolist()
        exact: dict[float, float] = {0: self.min, 1: self.max}
        return [exact.get(share, value) for share, value in zip(shares, found, strict=True)]

    def counts_between(self, edges: Floats) -> Floats:
        """Count the values in bins. Each holds its lower edge, and the outer two all beyond."""
        bins = np.searchsorted(edges[1:-1], self.points, side="right")
        return np.bincount(bins, self.weights, len(edges) - 1).astype(np.float64)

    def _merge(self, count: int, low: float, high: float, mean: float, m2: float) -> None:
        total, step = self.count + count, mean - self.mean
        self._m2 += float(m2) + (step * step * self.count * count / total if self.count else 0)
        self.mean += step * (count / total)
        self.count = total
        self.min, self.max = min(self.min, float(low)), max(self.max, float(high))

    def _add_points(self, points: Floats, weights: NDArray[Any]) -> None:
        self.points, places = np.unique(np.append(self.points, points), return_inverse=True)
        self.weights = np.bincount(places, np.append(self.weights, weights)).astype(np.float64)


def shift(first: NDArray[Any], second: NDArray[Any]) -> float | None:
    """Measure how far two sets of counts differ, as a share, beyond what chance explains.

    This is the total variation distance, less its mean and three deviations for two samples of
    these sizes from one distribution. So a small split is not blamed for being small.
    """
    n, m = float(first.sum()), float(second.sum())
    if not n or not m:
        return None
    pooled, scale = (first + second) / (n + m), 1 / n + 1 / m
    distance = np.abs(first / n - second / m).sum() / 2
    usual = np.sqrt(2 / np.pi * scale * pooled * (1 - pooled)).sum() / 2
    deviation = math.sqrt((1 - 2 / math.pi) * scale) / 2
    return max(0.0, float(distance - usual - 3 * deviation))


def most_shifted(first: NDArray[Any], second: NDArray[Any]) -> list[int]:
    """List the indices whose share differs between two sets of counts, the largest step first."""
    steps = np.abs(first / first.sum() - second / second.sum())
    return [int(index) for index in np.argsort(-steps, kind="stable") if steps[index]]


def shift_of_numbers(first: Numbers, second: Numbers) -> float | None:
    """Measure the `shift` between two sets of numbers, in bins cut at the quintiles of both."""
    shares = (0, 0.2, 0.4, 0.6, 0.8, 1)
    cuts = np.unique(first.quantiles(shares) + second.quantiles(shares))
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    return shift(first.counts_between(edges), second.counts_between(edges))
