"""Read a band from a TIFF file. Plain strips skip Pillow, which would take most of a build."""

import io
import struct
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WIDTH, _HEIGHT, _STRIP_OFFSETS, _STRIP_BYTES = 256, 257, 273, 279
#: Tag, needed value and default: 16 bits, no compression, black is zero, the usual bit order,
#: upright, one sample, unsigned.
_PLAIN = (
    (258, 16, 1),
    (259, 1, 1),
    (262, 1, 0),
    (266, 1, 1),
    (274, 1, 1),
    (277, 1, 1),
    (339, 1, 1),
)
_INTEGERS = {3: "H", 4: "I"}
_START = b"II*\0\x08\0\0\0"


def read_band(data: bytes, side: int) -> NDArray[Any]:
    """Read a square band, or raise ValueError with words that can follow the band's name."""
    with suppress(struct.error, LookupError, ValueError):
        if (offset := _plain_pixels(data, side)) is not None:
            return np.frombuffer(data, "<u2", side * side, offset).reshape(side, side)
    return _with_pillow(data, side)


def _plain_pixels(data: bytes, side: int) -> int | None:
    """Find where the pixels start, if they are uint16 in one run."""
    if not data.startswith(_START) or data[9]:
        return None
    strips = _strip_tables(data[10 : 10 + 12 * data[8]], side)
    if strips is None:
        return None
    offsets, sizes = (struct.unpack_from(layout, data, at) for layout, at in strips)
    end: int = offsets[0]
    for offset, size in zip(offsets, sizes, strict=True):
        if offset != end:
            return None
        end += size
    return end - 2 * side * side if end - offsets[0] == 2 * side * side else None


@lru_cache(64)
def _strip_tables(directory: bytes, side: int) -> list[tuple[str, int]] | None:
    """Locate the tables of the strips' offsets and sizes. Most files share a directory."""
    values: dict[int, int | None] = {}
    tables = {}
    for index, (tag, kind, count, value) in enumerate(struct.iter_unpack("<HHII", directory)):
        values[tag] = None
        if kind in _INTEGERS and 0 < count <= side:
            layout = f"<{count}{_INTEGERS[kind]}"
            tables[tag] = layout, 18 + 12 * index if struct.calcsize(layout) <= 4 else value
            values[tag] = value if count == 1 else None
    needs = (*_PLAIN, (_WIDTH, side, 0), (_HEIGHT, side, 0))
    if any(values.get(tag, default) != needed for tag, needed, default in needs):
        return None
    return [tables[_STRIP_OFFSETS], tables[_STRIP_BYTES]]


def _with_pillow(data: bytes, side: int) -> NDArray[Any]:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=["TIFF"]) as image:
            (width, height), channels = image.size, len(image.getbands())
            if (width, height, channels) == (side, side, 1):
                return np.asarray(image)
    except Exception:  # Pillow raises many kinds of error on damaged files.
        raise ValueError("is not a whole TIFF file") from None
    raise ValueError(f"is {width}x{height}x{channels}, not {side}x{side}x1")
