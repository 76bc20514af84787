"""Decodes a window of a stored picture to a given size, and as little of the rest as it can."""

import math
import struct
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.image import Image
from shardwright.features.images import jpeg
from shardwright.features.images.base import MOST_PIXELS
from shardwright.read.decoding.crops import Crop, Window

#: libjpeg has SIMD code only for these. At 3/8 it is no faster than at 1/2, and at 5/8 slower
#: than at full size.
_SHRINKS = (8, 4, 2)
#: Its scaling only averages, so the filter that antialiases is left at least this much to do.
_HEADROOM = 2
#: Up to this width, several scales may give the same size, and libjpeg does not tell its choice.
_TINY = 16
_HUFFMAN_FRAMES, _SCAN = (0xC0, 0xC1, 0xC2), 0xDA
_SEGMENT = struct.Struct(">BBHxHH")


def decode(
    data: bytes, leaf: Image, crop: Crop, draws: Sequence[float], *, is_mask: bool
) -> NDArray[Any]:
    """Give the crop of one stored picture. The result may be a read-only view."""
    is_plain = not is_mask and leaf.dtype == np.uint8 and leaf.shape[2] in (1, 3)
    if is_plain and (found := _from_jpeg(data, leaf.shape[2] == 1, crop, draws)):
        pixels, window = found
    else:
        pixels = leaf.decode(data)
        window = crop.window(pixels.shape[0], pixels.shape[1], draws)
    result = (_nearest if is_mask else smooth)(pixels, window, crop.size)
    return result[:, ::-1] if window.is_flipped else result


def _from_jpeg(
    data: bytes, is_grey: bool, crop: Crop, draws: Sequence[float]
) -> tuple[NDArray[Any], Window] | None:
    """Decode a JPEG down to the window's last row, at the smallest scale that will do."""
    import simplejpeg

    if not (frame := _frame(data)):
        return None
    at, height, width = frame
    window = crop.window(height, width, draws)
    factors = window.height / crop.size[0], window.width / crop.size[1]
    most = min(factors) / _HEADROOM if width > _TINY else 1
    shrink = next((each for each in _SHRINKS if each <= most), 1)
    # Most of the time goes into Huffman codes, at any scale. A decoder that is told of fewer rows
    # passes over the codes of the others. The filter reaches past the window, and the last row's
    # colours are smoothed with the next one's.
    rows = min(math.ceil(window.top + window.height + factors[0]) + 4 * shrink, height)
    if rows < height:
        data = b"".join([(whole := memoryview(data))[:at], rows.to_bytes(2), whole[at + 2 :]])
    least = {"min_height": -(-rows // shrink), "min_width": -(-width // shrink)}
    colours, scaling = "GRAY" if is_grey else "RGB", least if shrink > 1 else {}
    try:
        pixels = simplejpeg.decode_jpeg(data, colours, fastdct=True, strict=False, **scaling)
    except ValueError:
        return None
    top, left, tall, wide = (edge / shrink for edge in window[:4])
    return pixels, Window(top, left, tall, wide, window.is_flipped)


def _frame(data: bytes) -> tuple[int, int, int] | None:
    """Find where a usual JPEG states its height, and give that place, the height and the width."""
    position = 2
    while data.startswith(jpeg.START) and position + _SEGMENT.size <= len(data):
        lead, marker, length, height, width = _SEGMENT.unpack_from(data, position)
        if lead != 0xFF or marker in (0xFF, _SCAN):
            break
        if marker in _HUFFMAN_FRAMES:
            return (position + 5, height, width) if 0 < height * width <= MOST_PIXELS else None
        position += 2 + length
    return None


def _nearest(pixels: NDArray[Any], window: Window, size: tuple[int, int]) -> NDArray[Any]:
    """Take the value under each new pixel's centre, since class numbers cannot be blended."""
    for axis, count in enumerate(size):
        start, length = window[axis], window[axis + 2]
        centres = start + (np.arange(count) + 0.5) * (length / count)
        pixels = pixels.take(centres.astype(np.intp), axis, mode="clip")
    return pixels


def smooth(pixels: NDArray[Any], window: Window, size: tuple[int, int]) -> NDArray[Any]:
    """Scale with a bilinear filter that widens as the picture shrinks, which antialiases."""
    height, width, channels = pixels.shape
    top, left = window[:2]
    # Rounding may put an edge a hair past the picture's.
    box = left, top, min(left + window.width, width), min(top + window.height, height)
    if pixels.dtype == np.uint8:
        resize = _with_simd if channels % 2 and _has_simd() else _with_pillow
        return resize(pixels, box, size)
    # Pillow has no deep mode with several channels.
    planes = np.moveaxis(pixels, 2, 0).astype(np.float32, order="C")
    has_alpha = channels % 2 == 0
    if has_alpha:  # As in Pillow, a pixel's colour counts as far as it is opaque.
        planes[:-1] *= planes[-1]
    result = np.concatenate([_with_pillow(plane[..., None], box, size) for plane in planes], 2)
    if has_alpha:
        result[..., :-1] /= np.maximum(result[..., -1:], 1e-9)
    if pixels.dtype.kind == "f":
        return result
    return np.asarray(result.round().clip(0, 0xFFFF), pixels.dtype)


def _with_pillow(pixels: NDArray[Any], box: Any, size: tuple[int, int]) -> NDArray[Any]:
    import PIL.Image

    image = PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    scaled = image.resize((size[1], size[0]), PIL.Image.Resampling.BILINEAR, box)
    return np.asarray(scaled).reshape(*size, -1)


@cache
def _has_simd() -> bool:
    """Tell whether cykooz-resizer is installed. It has no wheels for Linux on Arm."""
    return find_spec("cykooz_resizer") is not None


def _with_simd(pixels: NDArray[Any], box: Any, size: tuple[int, int]) -> NDArray[Any]:
    """Give Pillow's result, give or take 1, in a fifth of its time."""
    import cykooz_resizer as simd

    left, top, right, bottom = box
    # It copies its input, so the rows that the filter cannot reach are left out.
    first = max(int(top - (bottom - top) / size[0]) - 1, 0)
    rows, top, bottom = pixels[first:], top - first, bottom - first
    kind = simd.PixelType.U8x3 if pixels.shape[2] == 3 else simd.PixelType.U8
    source = simd.ImageData(rows.shape[1], len(rows), kind, rows.tobytes())
    target = simd.ImageData(size[1], size[0], kind)
    part = simd.CropBox(left, top, _length(left, right), _length(top, bottom))
    bilinear = simd.ResizeAlg.convolution(simd.FilterType.bilinear)
    simd.Resizer().resize(source, target, simd.ResizeOptions(bilinear, crop_box=part))
    return np.frombuffer(target.get_buffer(), np.uint8).reshape(*size, -1)


def _length(start: float, end: float) -> float:
    """Subtract so that adding the result to `start` cannot round to more than `end`."""
    length = end - start
    return length if start + length <= end else math.nextafter(length, 0)
