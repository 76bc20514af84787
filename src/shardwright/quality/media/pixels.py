"""Decodes pictures at a small scale, to a grey view of each and the moments of its channels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from shardwright.features import Image
from shardwright.features.images import small_pngs, strict

#: A view has at most this many pixels a side: about what a model is shown.
VIEW_SIDE = 224
#: The colours of a picture are kept for this many cells a side.
GRID = 4
QUANTILES = np.array([0.005, 0.02, 0.5, 0.99, 0.995])

#: A JPEG is decoded at a half, a quarter or an eighth, while its shorter side keeps this length.
_LEAST_SIDE = 160
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_LEVELS = np.arange(256.0)
_VALUES_AT_ONCE = 1 << 20
#: For a larger matrix product OpenBLAS starts threads, which take the decoders' cores.
_PRODUCTS_IN_ONE_THREAD = 1 << 18


class Views(NamedTuple):
    """Pictures of one size, reduced to what the findings need. Each array has a row for each."""

    height: int
    width: int
    #: Brightness from 0 to 255. Values of more than 8 bits are stretched over that range.
    grey: NDArray[np.uint8]
    #: Red, green and blue of GRID x GRID cells.
    colours: NDArray[Any]
    #: The widest range of any one channel. For deeper values, 255 unless all are equal.
    spread: NDArray[Any]
    #: The values at QUANTILES, of each colour channel. Deeper values have none.
    levels: NDArray[Any] | None
    #: Of each channel, as the reader gives it.
    mean: NDArray[Any]
    variance: NDArray[Any]
    #: How many pixels these are of: all that are finite.
    pixels: NDArray[Any]


def small_views(files: Sequence[bytes], leaf: Image) -> Views | None:
    """Decode small PNGs of one size together. Gives None for any other files."""
    first = files[0]
    width, height = int.from_bytes(first[16:20]), int.from_bytes(first[20:24])
    channels = leaf.shape[2] or 3
    is_small = 0 < height * width * channels <= small_pngs.LARGEST
    if leaf.dtype != np.uint8 or not is_small or max(height, width) > VIEW_SIDE:
        return None
    try:
        stack = small_pngs.decode(files, (height, width, channels))
    except (OSError, SyntaxError):  # One at a time, the damaged one is found.
        return None
    return None if stack is None else _of_small(stack)


def view_of(data: bytes, leaf: Image) -> Views:
    """Decode one picture strictly, or raise SetAside."""
    header = strict.checked_header(data)
    height, width = header.height, header.width
    if leaf.dtype == np.float32:  # Each float's bytes are one RGBA pixel.
        return _of_deep(strict.decode(data, header, 4, np.dtype(np.uint8)).view(np.float32))
    shrink = next((s for s in (8, 4, 2) if min(height, width) >= s * _LEAST_SIDE), 1)
    array = strict.decode(data, header, leaf.shape[2], leaf.dtype, shrink)
    if array.dtype != np.uint8:
        return _of_deep(array)
    if array.size <= small_pngs.LARGEST and max(height, width) <= VIEW_SIDE:
        return _of_small(array[None])
    return _of_large(array, height, width)


def resized(stack: NDArray[Any], side: int) -> NDArray[np.float32]:
    """Scale pictures of (count, height, width) to a square, by a triangle filter."""
    count, height, width = stack.shape
    lines, across = stack.reshape(-1, width).astype(np.float32, copy=False), _weights(width, side).T
    step = max(1, _PRODUCTS_IN_ONE_THREAD // across.size)
    narrow = np.concatenate([lines[at : at + step] @ across for at in range(0, len(lines), step)])
    return np.asarray(_weights(height, side) @ narrow.reshape(count, height, side))


@lru_cache(maxsize=256)
def _weights(old: int, new: int) -> NDArray[np.float32]:
    centres = (np.arange(new, dtype=np.float32) + 0.5) * (old / new) - 0.5
    distances = np.abs(centres[:, None] - np.arange(old, dtype=np.float32))
    weights = np.maximum(1 - distances / max(old / new, 1), 0)
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


def _of_small(stack: NDArray[np.uint8]) -> Views:
    count, height, width, channels = stack.shape
    planes = np.ascontiguousarray(stack.transpose(0, 3, 1, 2))
    flat = planes.reshape(count, channels, -1)
    values = flat.astype(np.float32)
    mean = values.mean(2)
    values -= mean[..., None]
    variance = np.einsum("ncp,ncp->nc", values, values) / flat.shape[2]
    spread = (flat.max(2) - flat.min(2)).max(1)
    shown: NDArray[Any] = planes[:, : 3 if channels > 2 else 1]
    if channels % 2 == 0:  # What is transparent shows a middle grey.
        shown = (shown - np.float32(128)) * (planes[:, -1:] / np.float32(255)) + 128
    if channels > 2:
        grey = np.einsum("nchw,c->nhw", shown, _LUMA) + 0.5
        colours = resized(shown.reshape(-1, height, width), GRID).reshape(count, 3, -1)
    else:
        grey, colours = shown[:, 0], np.zeros((count, 3, GRID * GRID), np.float32)
    pixels = np.full(count, height * width)
    ordered = np.sort(shown.astype(np.uint8).reshape(count, -1, height * width), kind="stable")
    levels = ordered[..., (QUANTILES * height * width).astype(int)]
    view = grey.astype(np.uint8)
    return Views(height, width, view, colours, spread, levels, mean, variance, pixels)


def _of_large(array: NDArray[np.uint8], height: int, width: int) -> Views:
    channels = array.shape[2]
    image = Pillow.fromarray(array[..., 0] if channels == 1 else array)
    mean, variance = _moments(histogram := image.histogram())
    if image.height < height:
        # Scaling down smooths. About as much variance is lost again by halving once more.
        variance += np.maximum(variance - _moments(image.reduce(2).histogram())[1], 0)
    if channels % 2 == 0:
        backdrop = Pillow.new("RGBA", image.size, (128, 128, 128))
        image = Pillow.alpha_composite(backdrop, image.convert("RGBA")).convert("RGB")
        histogram = image.histogram()
    shares = np.reshape(histogram, (-1, 256)).cumsum(1) / (image.width * image.height)
    levels = (shares[..., None] <= QUANTILES).sum(1)[None]
    size = min(image.width, VIEW_SIDE), min(image.height, VIEW_SIDE)
    grey = image.convert("L").resize(size, Pillow.Resampling.BILINEAR)
    coarse = image.reduce((max(image.width // 16, 1), max(image.height // 16, 1)))
    cells = coarse.resize((GRID, GRID), Pillow.Resampling.BILINEAR).convert("RGB")
    colours = np.asarray(cells).reshape(1, -1, 3).transpose(0, 2, 1)
    # Measured on the view, which evens out the sensor's noise in a black photo.
    view = np.asarray(grey)[None]
    spread = np.array([max(np.ptp(view), np.ptp(colours, axis=2).max())])
    pixels = np.array([height * width])
    return Views(height, width, view, colours, spread, levels, mean[None], variance[None], pixels)


def _moments(histograms: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    counts = np.reshape(histograms, (-1, 256))
    shares = counts / counts.sum(1, keepdims=True)
    mean = shares @ _LEVELS
    return mean, np.maximum(shares @ _LEVELS**2 - mean**2, 0)


def _of_deep(array: NDArray[Any]) -> Views:
    height, width, channels = array.shape
    flat = array.reshape(-1, channels)
    count, sums, squares = 0, np.zeros(channels), np.zeros(channels)
    low, high = np.full(channels, np.inf), np.full(channels, -np.inf)
    for start in range(0, len(flat), _VALUES_AT_ONCE):
        part = flat[start : start + _VALUES_AT_ONCE].T.astype(np.float64, order="C")
        if (part := part[:, np.isfinite(part[0])]).size:
            count, sums, squares = count + part.shape[1], sums + part.sum(1), squares + _norms(part)
            low, high = np.minimum(low, part.min(1)), np.maximum(high, part.max(1))
    mean = sums / max(count, 1)
    variance = np.maximum(squares / max(count, 1) - mean**2, 0)
    is_varied = bool((high > low).any())
    sample = array[:: -(-height // (4 * VIEW_SIDE)), :: -(-width // (4 * VIEW_SIDE))]
    levels = sample[..., : 3 if channels > 2 else 1].mean(2, np.float64)
    levels[~np.isfinite(levels)] = low.min() if count else 0
    levels = (levels - low.min()) * 255 / (high.max() - low.min()) if is_varied else levels * 0
    grey = Pillow.fromarray(levels.astype(np.uint8))
    size = min(grey.width, VIEW_SIDE), min(grey.height, VIEW_SIDE)
    view = np.asarray(grey.resize(size, Pillow.Resampling.BILINEAR))[None]
    colours, spread = np.zeros((1, 3, GRID * GRID)), np.array([255 * is_varied])
    pixels = np.array([count])
    return Views(height, width, view, colours, spread, None, mean[None], variance[None], pixels)


def _norms(rows: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.einsum("cp,cp->c", rows, rows))
