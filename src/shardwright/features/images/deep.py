"""Images with more than 8 bits a value. Pillow cuts those with several channels to 8."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SetAside

_FORMATS = {1: "gray16le", 3: "rgb48le", 4: "rgba64le"}
_LUMA = np.array([9797, 19234, 3737])  # libpng's, in 32768ths.


def is_deep_png(data: bytes) -> bool:
    """Tell whether a file is a PNG with 16 bits a value."""
    return data[12:16] == b"IHDR" and data[24:25] == b"\x10"


def decode(data: bytes, file_format: str = "PNG") -> NDArray[np.uint16] | None:
    """Decode a 16-bit file, keeping its own channels. Gives None for any other file."""
    import av

    if file_format not in ("PNG", "TIFF", "PPM", "JPEG2000"):
        return None
    decoder: Any = av.CodecContext.create(file_format.lower(), "r")
    try:
        frame = next(iter([*decoder.decode(av.Packet(data)), *decoder.decode()]), None)
    except av.FFmpegError:
        return None
    if frame is None or {part.bits for part in frame.format.components} != {16}:
        return None
    channels = len(frame.format.components)
    if channels == 2:  # PyAV has no array form for grey with alpha.
        order = ">u2" if frame.format.is_big_endian else "<u2"
        rows = np.frombuffer(frame.planes[0], order).reshape(frame.height, -1)
        pixels = rows[:, : frame.width * 2]
    else:
        pixels = frame.to_ndarray(format=_FORMATS[channels])
    return pixels.reshape(frame.height, frame.width, channels).astype(np.uint16)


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


def from_other_format(data: bytes, dtype: np.dtype[Any]) -> tuple[NDArray[Any] | None, str]:
    """Decode a file such as a TIFF without loss (None if it has 8 bits), and name its format."""
    from shardwright.features.images import repair

    image = repair.open_image(data)
    name = str(image.format)
    if dtype == np.float32 and image.mode != "F":
        raise SetAside(f"the {name} file holds {image.mode} pixels, not one float32 each")
    if image.mode[0] not in "FI":
        return decode(data, name), name
    own = np.asarray(image)[..., None]
    with np.errstate(invalid="ignore"):
        pixels = own.astype(dtype)
    if not np.array_equal(pixels, own, equal_nan=True):
        raise SetAside(f"the {name} file's values cannot be stored as {dtype.name} without loss")
    return pixels, name
