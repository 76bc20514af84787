"""A sequence of whole numbers, held as ranges."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Indexes = NDArray[np.int64]


class Ranges:
    """The numbers of several ranges, one range after another."""

    def __init__(self, starts: ArrayLike, stops: ArrayLike) -> None:
        low, high = np.asarray(starts, np.int64), np.asarray(stops, np.int64)
        self.starts, self.stops = low[low < high], high[low < high]
        #: How many numbers come before each range, and then how many there are.
        self._before = np.concatenate([[0], np.cumsum(self.stops - self.starts)])

    @classmethod
    def of(cls, numbers: Indexes) -> "Ranges":
        """Hold rising numbers, of which there is at least one."""
        breaks = np.flatnonzero(np.diff(numbers) != 1)
        return cls(numbers[np.append(0, breaks + 1)], numbers[np.append(breaks, -1)] + 1)

    @classmethod
    def join(cls, parts: Iterable["Ranges"]) -> "Ranges":
        """Put one or more sequences end to end."""
        starts, stops = zip(*((part.starts, part.stops) for part in parts), strict=True)
        return cls(np.concatenate(starts), np.concatenate(stops))

    def __len__(self) -> int:
        return int(self._before[-1])

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts.tolist(), self.stops.tolist(), strict=True)

    def cut(self, start: int, stop: int | None = None) -> "Ranges":
        """Select the numbers from the `start`th to before the `stop`th."""
        stop = len(self) if stop is None else stop
        first = int(self._before.searchsorted(start, "right")) - 1
        some = slice(first, min(int(self._before.searchsorted(stop)), len(self.starts)))
        starts, stops, before = self.starts[some], self.stops[some], self._before[some]
        return Ranges(
            starts + np.maximum(start - before, 0), np.minimum(starts + stop - before, stops)
        )

    def numbers(self) -> Indexes:
        """Spell out every number."""
        shifts = np.repeat(self.starts - self._before[:-1], self.stops - self.starts)
        numbers: Indexes = np.arange(len(self)) + shifts
        return numbers
