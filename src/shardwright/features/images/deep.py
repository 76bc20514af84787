"""Images with more than 8 bits a value. Pillow cuts those with several channels to 8."""

import struct
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.images import png_chunks
from shardwright.features.images.base import CUT_SHORT, MOST_PIXELS, TOO_LARGE

_PNG_HEADER = struct.Struct(">16xIIxB2xB")
#: By PNG's colour type, how Pillow gets at every byte. Grey fits a mode of twice the channels.
#: Colour takes two passes: for the high bytes, and for the low ones.
_PNG_LAYOUTS = {
    0: ("LA", ["LA"]),
    4: ("RGBA", ["RGBA"]),
    2: ("RGB", ["RGB;16B", "RGB;16L"]),
    6: ("RGBA", ["RGBA;16B", "RGBA;16L"]),
}
#: FFmpeg's pixel formats, by bits and channels.
_FORMATS = {(16, 1): "gray16le", (16, 3): "rgb48le", (16, 4): "rgba64le"}
_FORMATS |= {(8, 1): "gray", (8, 3): "rgb24", (8, 4): "rgba"}
_LUMA = np.array([9797, 19234, 3737])  # libpng's, in 32768ths.


def is_deep_png(data: bytes) -> bool:
    """Tell whether a file is a PNG with 16 bits a value."""
    return data[12:16] == b"IHDR" and data[24:25] == b"\x10"


def decode_png(data: bytes) -> NDArray[np.uint16]:
    """Decode a 16-bit PNG to FFmpeg's result, but with Pillow, since the reader has no FFmpeg."""
    from PIL import Image

    if len(data) < _PNG_HEADER.size:
        raise ValueError(CUT_SHORT)
    width, height, colour, interlaced = _PNG_HEADER.unpack_from(data)
    if height * width > MOST_PIXELS:
        raise ValueError(f"its size is {TOO_LARGE}")
    bodies = defaultdict(list)
    for chunk in png_chunks.chunks(data):
        bodies[chunk.name].append(chunk.body(data))
    coded = b"".join(bodies[b"IDAT"])
    mode, layouts = _PNG_LAYOUTS[colour]
    parts = [
        np.asarray(Image.frombytes(mode, (width, height), coded, "zip", layout, interlaced))
        for layout in layouts
    ]
    pixels = np.stack(parts, -1).reshape(height, width, -1).view(">u2").astype(np.uint16)
    if bodies[b"tRNS"] and pixels.shape[2] % 2:  # One colour is transparent.
        is_opaque = (pixels != np.frombuffer(bodies[b"tRNS"][0], ">u2")).any(2, keepdims=True)
        pixels = np.concatenate([pixels, is_opaque.astype(np.uint16) * np.uint16(0xFFFF)], 2)
    return pixels


def decode(data: bytes, file_format: str = "png", bits: int = 16) -> NDArray[Any] | None:
    """Decode a file with FFmpeg, keeping its channels. Gives None unless its values have `bits`."""
    import av

    decoder: Any = av.CodecContext.create(file_format.lower(), "r")
    try:
        frame = next(iter([*decoder.decode(av.Packet(data)), *decoder.decode()]), None)
    except av.FFmpegError:
        return None
    if frame is None or {part.bits for part in frame.format.components} != {bits}:
        return None
    channels, dtype = len(frame.format.components), np.dtype(f"u{bits // 8}")
    if channels == 2:  # PyAV has no array form for grey with alpha.
        stored = dtype.newbyteorder(">" if frame.format.is_big_endian else "<")
        rows = np.frombuffer(frame.planes[0], stored).reshape(frame.height, -1)
        pixels = rows[:, : frame.width * 2]
    else:
        pixels = frame.to_ndarray(format=_FORMATS[bits, channels])
    return pixels.reshape(frame.height, frame.width, channels).astype(dtype)


def with_channels(pixels: NDArray[np.uint16], channels: int | None) -> NDArray[np.uint16]:
    """Convert between grey and colour, and add or drop alpha, as libpng does."""
    own = pixels.shape[2]
    if not channels or channels == own:
        return pixels
    colour = pixels[..., : 3 if own > 2 else 1]
    alpha = np.full_like(pixels[..., :1], 0xFFFF) if own % 2 else pixels[..., -1:]
    if channels > 2 >= own:
        colour = colour.repeat(3, axis=2)
    elif own > 2 >= channels:
        colour = ((colour @ _LUMA + (1 << 14)) >> 15).astype(np.uint16)[..., None]
    return colour if channels % 2 else np.concatenate([colour, alpha], axis=2)
