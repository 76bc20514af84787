"""Turns and mirrors a video's frames as its display matrix says."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Orientation(NamedTuple):
    """One of the eight ways to show a frame: first swap its axes, then reverse some."""

    swaps_axes: bool = False
    reverses_rows: bool = False
    reverses_columns: bool = False

    @classmethod
    def of(cls, frame: Any) -> "Orientation":
        """Find the orientation nearest to the display matrix of PyAV's frame."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # The point (x, y) is shown at (a * x + c * y, b * x + d * y).
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        return cls(True, b < 0, c < 0) if abs(b) > abs(a) else cls(False, d < 0, a < 0)

    def turned(self, size: tuple[int, int]) -> tuple[int, int]:
        """Convert a (height, width) as coded to that as shown, or back."""
        return (size[1], size[0]) if self.swaps_axes else size

    def upright(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Arrange a frame of (height, width, channels) as it is shown."""
        if self.swaps_axes:
            pixels = pixels.swapaxes(0, 1)
        rows, columns = (-1 if self.reverses_rows else 1), (-1 if self.reverses_columns else 1)
        return np.ascontiguousarray(pixels[::rows, ::columns])
