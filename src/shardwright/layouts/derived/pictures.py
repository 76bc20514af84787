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
from shardwright.read.decoding.crops import Window
from shardwright.read.decoding.resample import smooth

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

    # The decoder halves a picture as it goes, by averaging. Its other scales leave moiré.
    most = min(header.height // size[0], header.width // size[1]) if min(size) > _TINY else 1
    shrink = next(each for each in (8, 4, 2, 1) if each <= most)
    # Resizing would hide lost pixels from the gate, so such a file is set aside here.
    array = strict.decode(data, header, 1 if header.is_grey else 3, np.dtype(np.uint8), shrink)
    shrink = shrink if len(array) < header.height else 1
    small = smooth(array, Window(0, 0, header.height / shrink, header.width / shrink), size)
    colours, sampling = ("GRAY", "Gray") if header.is_grey else ("RGB", "420")
    encoded: bytes = simplejpeg.encode_jpeg(small, _JPEG_QUALITY, colours, sampling)
    return encoded


def _antialiased(array: NDArray[Any], size: Size) -> NDArray[Any]:
    """Resize, and never weigh colours by a last channel: it may be a band, or go unread."""
    parts = [array] if array.shape[2] % 2 else [array[..., :-1], array[..., -1:]]
    return np.dstack([smooth(part, Window(0, 0, *array.shape[:2]), size) for part in parts])
