"""Time ranges and their frames. Times are whole microseconds, so that they compare exactly."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import UsageError, brief

SECOND = 1_000_000
# Matroska rounds times to milliseconds, which may put a frame just before its tick.
_SLACK = 1000


def is_time(seconds: Any) -> bool:
    """Tell whether a value is a finite number of seconds, from 0 up."""
    return isinstance(seconds, Real) and 0 <= float(seconds) < 1e12


def microseconds(seconds: float) -> int:
    """Convert seconds to whole microseconds."""
    return round(float(seconds) * SECOND)


class TimeRange(NamedTuple):
    """The microseconds from `start` up to, but not including, `end`."""

    start: int
    end: int

    @property
    def seconds(self) -> float:
        return (self.end - self.start) / SECOND

    def part(self, start: float, end: float | None) -> "TimeRange":
        """Cut out the part between two times, given in seconds from the start of this range."""
        if not is_time(start) or not (end is None or (is_time(end) and end >= start)):
            raise UsageError(
                f"start={brief(start)} and end={brief(end)} are not a time range. Give seconds, "
                "with 0 <= start <= end."
            )
        last = self.end if end is None else min(self.end, self.start + microseconds(end))
        return TimeRange(min(self.start + microseconds(start), last), last)

    def tick(self, time: Any, fps: float) -> Any:
        """Number the tick of a clock at `fps` that a time falls in."""
        return (time - self.start + _SLACK) * fps // SECOND

    def frames(self, times: NDArray[np.int64], fps: float | None = None) -> NDArray[np.int64]:
        """Pick the numbers of the frames in this range; with `fps`, the first of each tick."""
        first, last = np.searchsorted(times, self)
        numbers = np.arange(first, last)
        if fps is None:
            return numbers
        _, firsts = np.unique(self.tick(times[numbers], fps), return_index=True)
        return numbers[firsts]


def frame_times(count: int, fps: float) -> NDArray[np.int64]:
    """Compute the times of frames at a constant rate."""
    return np.asarray(np.rint(np.arange(count) * (SECOND / fps)), np.int64)


def reduced_fps(own: float, wanted: float | None) -> float | None:
    """Give the rate to drop frames to, or None to keep all. Frames are never repeated."""
    if wanted is None or wanted > own or math.isclose(wanted, own, rel_tol=1e-6):
        return None
    return wanted


def check_stride(stride: int) -> None:
    """Raise UsageError unless the stride is a positive whole number."""
    if not isinstance(stride, int | np.integer) or stride < 1:
        raise UsageError(f"stride={brief(stride)} is not a step. Give a whole number from 1 up.")
