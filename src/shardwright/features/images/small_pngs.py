"""Decodes many small PNGs together, since one at a time the calls are most of the cost."""

import io
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shardwright.features.images import png

#: The largest image that gains from it, in decoded bytes.
LARGEST = 1 << 14


def decode(files: Sequence[bytes], shape: tuple[int, int, int]) -> NDArray[np.uint8] | None:
    """Decode 8-bit PNGs of one shape to one array. Gives None if any needs the general decoder."""
    height, width, channels = shape
    found = png.scanlines(files)
    if not found or found[1:] != (channels, 8):
        return None
    lines = found[0]
    if lines.shape[1:] != (height, width * channels + 1):
        return None
    if not lines[:, :, 0].any():
        return lines[:, :, 1:].copy().reshape(-1, *shape)
    from PIL.PngImagePlugin import PngImageFile

    # Pillow undoes the filters of all, as one tall image. A filter may refer to the line above,
    # so a blank line goes before each image.
    tall = np.pad(lines, ((0, 0), (1, 0), (0, 0))).reshape(-1, lines.shape[2])
    file = png.wrap(zlib.compress(tall.data, 0), (len(tall), width, channels), 8)
    pixels = np.asarray(PngImageFile(io.BytesIO(file)))
    return pixels.reshape(len(files), height + 1, width, channels)[:, 1:].copy()
