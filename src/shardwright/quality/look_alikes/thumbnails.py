"""What both steps of the search do to thumbnails: cropping them, and telling plain ones."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.media.pictures import SIDE

#: The shares that a crop takes off the two ends of one axis: slight ones, and then larger ones.
_SLIGHT = [(0.0, 0.0), (0.04, 0.04), (0.08, 0.0), (0.0, 0.08)]
_LARGER = [(0.09, 0.09), (0.14, 0.02), (0.02, 0.14)]
#: The crops that are searched for, as (top, bottom) and (left, right). The first is none.
CROPS = np.array([*product(_SLIGHT, repeat=2), *product(_LARGER, repeat=2)], np.float32)

#: From -1 to 1, the middle of each pixel along an axis.
POSITIONS = (np.arange(SIDE, dtype=np.float32) + 0.5) * 2 / SIDE - 1

_PIXELS = np.arange(SIDE, dtype=np.float32)
#: Pictures with fewer pixels a side are alike too often by chance, once they may also be shifted.
_LEAST_SIDE_FOR_CROPS = 65
#: The detail that a scene needs, and the detail that a thing on a backdrop does.
_LEAST_DETAIL, _LEAST_DETAIL_ON_BACKDROP = 0.25, 0.38


def cropping(cuts: NDArray[Any]) -> NDArray[np.float32]:
    """Make the matrices that take (start, end) shares off an axis, and scale the rest to SIDE."""
    start, end = cuts[..., :1], cuts[..., 1:]
    sources = (start + (1 - start - end) * (_PIXELS + 0.5) / SIDE) * SIDE - 0.5
    distances = np.abs(np.clip(sources, 0, SIDE - 1)[..., None] - _PIXELS)
    return np.asarray(np.maximum(1 - distances, 0), np.float32)


def smoothing(width: float) -> NDArray[np.float32]:
    """Make the matrix that blurs along an axis, by a Gaussian of this deviation in pixels."""
    weights = np.exp(-0.5 * ((_PIXELS[:, None] - _PIXELS) / width) ** 2)
    weights[weights < 1e-4] = 0  # Smaller numbers are slow to multiply.
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


_FINE = smoothing(1)


def filtered(stack: NDArray[Any], matrix: NDArray[Any]) -> NDArray[np.float32]:
    """Apply one matrix along both axes of each thumbnail."""
    return np.asarray(matrix @ (stack.reshape(-1, SIDE) @ matrix.T).reshape(len(stack), SIDE, -1))


def detail(thumbnails: NDArray[Any]) -> NDArray[Any]:
    """Measure, from 0 to 1, over how much of each picture its fine structure is spread."""
    stack = thumbnails.astype(np.float32)
    fine = np.abs(stack - filtered(stack, _FINE))[:, 2:-2, 2:-2].reshape(len(stack), -1)
    fine = np.maximum(fine - 0.5, 0)  # Less the rounding.
    return np.asarray(fine.mean(1) ** 2 / np.maximum((fine * fine).mean(1), 0.1))


def is_on_backdrop(thumbnails: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which pictures have a mostly even rim, as drawings and the photos of catalogues do."""
    edges = [thumbnails[:, 0], thumbnails[:, -1], thumbnails[:, :, 0], thumbnails[:, :, -1]]
    rims = np.stack(edges, 1).astype(np.int16)
    bends = np.abs(rims[..., :-4] + rims[..., 4:] - 2 * rims[..., 2:-2])
    return np.asarray((bends <= 1).mean((1, 2)) > 0.5)


def is_rich(pictures: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which pictures have enough in them for a match with a crop to be no chance."""
    rich = np.minimum(pictures["height"], pictures["width"]) >= _LEAST_SIDE_FOR_CROPS
    if rich.any():
        stack = pictures["thumbnail"][rich]
        least = np.where(is_on_backdrop(stack), _LEAST_DETAIL_ON_BACKDROP, _LEAST_DETAIL)
        rich[rich] = detail(stack) >= least
    return np.asarray(rich)
