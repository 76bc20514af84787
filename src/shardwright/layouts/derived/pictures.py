"""Making one picture or mask smaller."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SetAside
from shardwright.features import Image
from shardwright.features.decoder import FAULTS
from shardwright.features.images import pixels, png, strict
from shardwright.features.images.base import MODES, Header, check_size
from shardwright.features.images.header import read_header
from shardwright.features.media.content import Content, read_all, read_at, size_of

#: Height and width.
Size = tuple[int, int]
_JPEG_QUALITY = 90
#: Up to this side, several of the decoder's scales may give the same size.
_TINY = 8


def fitted(size: Size, side: int) -> Size:
    """Give the size at which the shorter side is at most `side`."""
    shorter = min(size)
    if shorter <= side:
        return size
    return round(size[0] * side / shorter), round(size[1] * side / shorter)


def resize(leaf: Image, content: Content, side: int, *, is_mask: bool) -> tuple[Content, Size]:
    """Give a stored picture with a shorter side of at most `side`, and the size that it had."""
    header = read_header(partial(read_at, content), size_of(content))
    if header and fitted(header[:2], side) == header[:2]:
        return content, header[:2]
    data = read_all(content)
    if header:
        check_size(header.height, header.width)
    if header and header.format == "jpeg" and leaf.dtype == np.uint8 and not is_mask:
        return _resized_jpeg(data, header, fitted(header[:2], side)), header[:2]
    array = decoded(leaf, data, keeps_channels=bool(header and header.mode in MODES.values()))
    old = array.shape[0], array.shape[1]
    if (new := fitted(old, side)) == old:
        return content, old
    return as_png(nearest(array, new) if is_mask else _antialiased(array, new)), old


def decoded(leaf: Image, data: bytes, *, keeps_channels: bool = False) -> NDArray[Any]:
    """Decode a picture as readers do, or with the file's own channels where they may be more."""
    try:
        if keeps_channels and leaf.shape[2] == 3:
            return pixels.decode(data, None, leaf.dtype)
        array: NDArray[Any] = leaf.decode(data)
    except FAULTS as error:
        raise SetAside(f"the picture cannot be decoded: {error}") from None
    return array


def as_png(array: NDArray[Any]) -> bytes:
    """Encode pixels without loss. As in TFDS, a float's bytes are one RGBA pixel."""
    return png.encode(np.ascontiguousarray(array).view(np.uint8) if array.itemsize == 4 else array)


def nearest(array: NDArray[Any], size: Size) -> NDArray[Any]:
    """Resize an array's first two axes by taking the value under each new pixel's centre."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(array.shape, size, strict=False)
    )
    return np.asarray(array[rows][:, columns])


def _resized_jpeg(data: bytes, header: Header, size: Size) -> bytes:
    import simplejpeg
    from PIL import Image as Pillow

    colours, mode, sampling = ("GRAY", "L", "Gray") if header.is_grey else ("RGBX", "RGBX", "420")
    # The decoder halves a picture as it goes, by averaging. Its other scales leave moiré.
    most = min(header.height // size[0], header.width // size[1])
    shrink = next(each for each in (8, 4, 2, 1) if each <= most) if min(size) > _TINY else 1
    height, width = -(-header.height // shrink), -(-header.width // shrink)
    least = {"min_height": height, "min_width": width} if shrink > 1 else {}
    try:
        array = simplejpeg.decode_jpeg(data, colours, fastdct=True, **least)
        picture = Pillow.frombuffer(mode, (width, height), array, "raw", mode, 0, 1)
    except (ValueError, KeyError):
        # Resizing would hide lost pixels from the gate, so such a file is set aside here.
        array, shrink = strict.decode(data, header, 3, np.dtype(np.uint8)), 1
        picture = Pillow.fromarray(array).convert(mode)
    box = 0, 0, header.width / shrink, header.height / shrink  # The last pixels reach past it.
    small = np.asarray(picture.resize(size[::-1], Pillow.Resampling.BILINEAR, box))
    encoded: bytes = simplejpeg.encode_jpeg(
        small.reshape(*size, -1), _JPEG_QUALITY, colours, sampling
    )
    return encoded


def _antialiased(array: NDArray[Any], size: Size) -> NDArray[Any]:
    """Resize each channel by itself: a fourth may be a band, and readers may ignore alpha."""
    from PIL import Image as Pillow

    def resized(plane: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(Pillow.fromarray(plane).resize(size[::-1], Pillow.Resampling.BILINEAR))

    if array.dtype == np.uint8 and array.shape[2] == 3:
        return resized(array)
    wide = array.astype(np.float32) if array.dtype == np.uint16 else array
    small = np.dstack([resized(wide[..., channel]) for channel in range(array.shape[2])])
    return np.rint(small).astype(np.uint16) if array.dtype == np.uint16 else small
