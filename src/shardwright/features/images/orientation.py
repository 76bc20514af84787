"""Turns pixels, points and boxes upright, from an EXIF orientation of 1 to 8.

Each function takes values on the image as it is stored, and gives them on the upright image.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: For each orientation: swap the axes? Then, flip top to bottom? Flip left to right?
_STEPS = {
    1: (False, False, False),
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


def inverse(orientation: int) -> int:
    """Give the orientation that undoes this one."""
    return {6: 8, 8: 6}.get(orientation, orientation)


def turn_size(height: int, width: int, orientation: int) -> tuple[int, int]:
    """Give the height and the width of the upright image."""
    return (width, height) if _STEPS[orientation][0] else (height, width)


def turn_array(array: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Turn pixels or a mask, shaped (height, width, ...)."""
    swap, flip_y, flip_x = _STEPS[orientation]
    array = array.swapaxes(0, 1) if swap else array
    return np.ascontiguousarray(array[:: -1 if flip_y else 1, :: -1 if flip_x else 1])


def turn_points(
    points: ArrayLike, orientation: int, *, height: float = 1, width: float = 1
) -> NDArray[np.float64]:
    """Turn (x, y) points, shaped (..., 2).

    They are fractions of the image, or pixels if its stored size is given. They count from the
    image's edge: for points that are pixel indices, give a height and a width that are 1 less.
    """
    swap, flip_y, flip_x = _STEPS[orientation]
    turned, extent = np.asarray(points, np.float64), np.array([width, height])
    if not turned.size:
        return turned
    if swap:
        turned, extent = turned[..., ::-1], extent[::-1]
    return np.where([flip_x, flip_y], extent - turned, turned)


def turn_boxes(
    boxes: ArrayLike, orientation: int, *, height: float = 1, width: float = 1
) -> NDArray[np.float64]:
    """Turn (ymin, xmin, ymax, xmax) boxes, shaped (..., 4), in the units of `turn_points`."""
    given = np.asarray(boxes, np.float64)
    corners = given.reshape(-1, 2, 2)[..., ::-1]
    corners = turn_points(corners, orientation, height=height, width=width)[..., ::-1]
    # Along a flipped axis, the first edge becomes the last.
    return np.where(_STEPS[orientation][1:], corners[:, ::-1], corners).reshape(given.shape)
