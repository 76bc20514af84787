"""The measures of an example's pictures: their faults, their channels, and a thumbnail."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SetAside
from shardwright.features import Image
from shardwright.quality.media import pixels
from shardwright.quality.media.pixels import GRID, Views

#: A thumbnail has this many pixels a side, whatever the picture's shape.
SIDE = 32

#: Of one example's pictures in one feature. The first five count pictures.
MEASURES = np.dtype(
    [
        ("items", "<u4"),
        ("undecodable", "<u4"),
        ("blank", "<u4"),
        ("dark", "<u4"),
        ("washed_out", "<u4"),
        # See `_softness`. Of a sequence, the median. It is 0 where blur cannot be judged.
        ("softness", "<f4"),
        # The lowest and the highest brightness of any of them.
        ("low", "u1"),
        ("high", "u1"),
        ("channels", "u1"),
        ("pixels", "<f8"),
        ("mean", "<f8", 4),
        ("variance", "<f8", 4),
    ]
)
#: With what the search for near-duplicates compares, for a feature with one picture an example.
WITH_THUMBNAIL = np.dtype(
    [
        *MEASURES.descr,
        ("height", "<u4"),
        ("width", "<u4"),
        ("thumbnail", "u1", (SIDE, SIDE)),
        ("colours", "u1", (3, GRID * GRID)),
    ]
)

# In levels of brightness, from 0 to 255. A change here needs a new store.FORMAT_VERSION.
#: JPEG's ripples and a sensor's noise stay below this.
BLANK_SPREAD = 8
_DARK_HIGHLIGHTS = 80
_PALE_SHADOWS = 170
_LEAST_CONTRAST = 60
_BURNT_OUT = 250
_NOISE = 2
#: In a smaller picture every edge is about as wide as a pixel.
_LEAST_SIDE_FOR_BLUR = 64
_SMALL_PICTURES_AT_ONCE = 256


def measure(
    examples: Sequence[Sequence[bytes]], leaf: Image, into: NDArray[Any], tick: Callable[[], object]
) -> None:
    """Fill a row of measures for each example, from its encoded pictures."""
    each = measure_each(list(chain.from_iterable(examples)), leaf, into.dtype, tick)
    counts = np.array([len(pictures) for pictures in examples])
    ends = counts.cumsum()
    into[counts == 1] = each[ends[counts == 1] - 1]
    for row in np.flatnonzero(counts > 1):
        combine(each[ends[row] - counts[row] : ends[row]], into[row : row + 1])


def measure_each(
    files: Sequence[bytes], leaf: Image, dtype: np.dtype[Any], tick: Callable[[], object]
) -> NDArray[Any]:
    """Give a row of measures for each encoded picture."""
    each = np.zeros(len(files), dtype)
    each["items"] = each["undecodable"] = 1
    for start in range(0, len(files), _SMALL_PICTURES_AT_ONCE):
        stop = start + _SMALL_PICTURES_AT_ONCE
        if views := pixels.small_views(files[start:stop], leaf):
            _fill(each[start:stop], views)
            continue
        for at, data in enumerate(files[start:stop], start):
            tick()
            with suppress(SetAside):
                _fill(each[at : at + 1], pixels.view_of(data, leaf))
    return each


def pooled(rows: NDArray[Any]) -> tuple[float, NDArray[Any], NDArray[Any]]:
    """Give the count of pixels, and each channel's mean and variance, over rows of measures."""
    total = float(rows["pixels"].sum())
    shares = rows["pixels"] / (total or 1)
    mean = shares @ rows["mean"]
    return total, mean, shares @ (rows["variance"] + (rows["mean"] - mean) ** 2)


def _fill(rows: NDArray[Any], views: Views) -> None:
    grey, channels = views.grey, views.mean.shape[1]
    flat = grey.reshape(len(grey), -1)
    rows["undecodable"], rows["channels"], rows["pixels"] = 0, channels, views.pixels
    rows["low"], rows["high"] = flat.min(1), flat.max(1)
    rows["blank"] = is_blank = views.spread <= BLANK_SPREAD
    # Among colour pictures, a grey one counts for all three colours.
    sources = [0] * 4 if channels == 1 else [*range(channels), 0, 0][:4]
    rows["mean"], rows["variance"] = views.mean[:, sources], views.variance[:, sources]
    if views.levels is not None:  # Deeper values have no agreed black and white.
        darkest, shadows, middle, highlights, brightest = views.levels.transpose(2, 0, 1)
        rows["dark"] = is_dark = ~is_blank & (highlights.max(1) < _DARK_HIGHLIGHTS)
        is_pale = shadows.min(1) > _PALE_SHADOWS
        is_pale |= (brightest - darkest).max(1) < _LEAST_CONTRAST
        if (is_burnt := middle.min(1) > _BURNT_OUT).any():
            is_pale |= is_burnt & ~_is_on_white(grey)
        rows["washed_out"] = is_pale & ~is_blank & ~is_dark
        if min(grey.shape[1:]) >= _LEAST_SIDE_FOR_BLUR:
            rows["softness"] = np.where(is_blank | is_dark | is_pale, 0, _softness(grey))
    if rows.dtype == WITH_THUMBNAIL:
        rows["height"], rows["width"], rows["colours"] = views.height, views.width, views.colours
        rows["thumbnail"] = pixels.resized(grey, SIDE) + 0.5


def _is_on_white(grey: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Tell a page, or a thing on a white backdrop, from an overexposed photo."""
    rim = np.concatenate([grey[:, 0], grey[:, -1], grey[:, :, 0], grey[:, :, -1]], 1)
    return np.asarray((rim > _BURNT_OUT - BLANK_SPREAD).mean(1) > 0.85)


def _softness(grey: NDArray[np.uint8]) -> NDArray[Any]:
    """Measure how wide the sharpest edges are: about 2 in a crisp photo, and 9 at most.

    It compares second differences over three pixels with those over one, so contrast cancels out.
    A heavy blur leaves only noise at full size, and shows at half the size.
    """
    full = grey.astype(np.int16)
    height, width = (side // 2 * 2 for side in full.shape[1:])
    half = full[:, 0:height:2, :width] + full[:, 1:height:2, :width]
    half = half[:, :, 0::2] + half[:, :, 1::2]
    return np.asarray(np.maximum(_edge_width(full, 1), _edge_width(half, 4)))


def _edge_width(stack: NDArray[np.int16], scale: int) -> NDArray[Any]:
    """Measure pictures whose values are `scale` times their brightness."""
    twice, ratios = stack + stack, []
    for across in (False, True):
        fine, coarse = (_strongest(_bends(stack, twice, step, across)) / scale for step in (1, 3))
        ratios.append(coarse / np.maximum(fine - _NOISE / 2, 0.5))
    return np.asarray(np.minimum((ratios[0] + ratios[1]) / 2, 9))


def _bends(stack: NDArray[Any], twice: NDArray[Any], step: int, across: bool) -> NDArray[Any]:
    """Give the second differences over `step` pixels, down or across."""
    if across:
        stack, twice = stack.transpose(0, 2, 1), twice.transpose(0, 2, 1)
    bends = stack[:, : -2 * step] + stack[:, 2 * step :]
    bends -= twice[:, step:-step]
    return np.asarray(bends.transpose(0, 2, 1) if across else bends)


def _strongest(differences: NDArray[Any]) -> NDArray[Any]:
    """Give the fourth-power mean, which a few sharp edges in a soft picture dominate."""
    squares = differences.reshape(len(differences), -1).astype(np.float32)
    squares *= squares
    return np.asarray((np.vecdot(squares, squares) / squares.shape[1]) ** 0.25)


def combine(pictures: NDArray[Any], row: NDArray[Any]) -> None:
    """Sum up the measures of a sequence's pictures in one row."""
    for count in ("items", "undecodable", "blank", "dark", "washed_out"):
        row[count] = pictures[count].sum()
    row["softness"], row["channels"] = np.median(pictures["softness"]), pictures["channels"].max()
    row["low"], row["high"] = pictures["low"].min(), pictures["high"].max()
    row["pixels"], row["mean"], row["variance"] = pooled(pictures)
