"""Decodes images to arrays, with the values that TensorFlow gives."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.images import deep, png, png_chunks
from shardwright.features.images.base import MODES


def decode(data: bytes, channels: int | None, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Decode an image to (height, width, channels). `channels` of None or 0 keeps its own."""
    if data.startswith(b"\xff\xd8") and channels in (1, 3):
        pixels = decode_jpeg(data, channels)
    else:
        pixels = png.decode_simple(data)
    if deep.is_deep_png(data):
        pixels = deep.with_channels(deep.decode_png(data) if pixels is None else pixels, channels)
    if pixels is None or (channels and pixels.shape[2] != channels):
        pixels = _with_pillow(data, channels)
    if pixels.dtype == dtype:
        return pixels
    return np.asarray(pixels >> 8 if dtype == np.uint8 else pixels.astype(dtype) * 257, dtype)


def decode_jpeg(data: bytes, channels: int, buffer: Any = None) -> NDArray[Any] | None:
    """Decode a JPEG to 1 or 3 channels, in `buffer` if one is given. Give None if that fails."""
    import simplejpeg

    try:
        # TensorFlow's default is the fast integer transform with smooth upsampling.
        colours = "RGB" if channels == 3 else "GRAY"
        pixels: NDArray[Any] = simplejpeg.decode_jpeg(
            data, colours, fastdct=True, strict=False, buffer=buffer
        )
    except ValueError:
        return None
    return pixels


def _with_pillow(data: bytes, channels: int | None) -> NDArray[Any]:
    from PIL import Image

    if data.startswith(png_chunks.SIGNATURE):
        data = png_chunks.without_metadata(data)
    try:
        # The formats that TensorFlow decodes. Some of Pillow's others start a program.
        opened = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "GIF", "BMP", "WEBP"))
    except Image.DecompressionBombError as error:
        raise ValueError(str(error)) from None
    with opened as image:
        own = image.mode if image.mode in MODES.values() else "L" if image.mode == "1" else "RGB"
        mode = MODES[channels] if channels else own
        pixels = np.array(image if image.mode == mode else image.convert(mode))
    return pixels.reshape(*pixels.shape[:2], -1)
