"""Encodes arrays as PNG and back. For small images, Pillow takes several times as long."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from shardwright.features.images.png_chunks import END, MOST_EXPANSION, SIGNATURE, framed

_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_CHANNELS = {colour: channels for channels, colour in _COLOUR_TYPES.items()}
_NO_FILTER, _UP_FILTER = 0, 2
_SMALLEST_FILTERED = 2048
#: The signature, the header chunk, and the data chunk's length and name.
_HEAD = struct.Struct(">16xIIBB2xB4xI4s")
_HEADER_END = 33
#: The data chunk's checksum, and the end chunk.
_TAIL_SIZE = 4 + len(END)


@lru_cache(maxsize=64)
def _head(shape: tuple[int, ...], depth: int) -> bytes:
    height, width, channels = shape
    fields = struct.pack(">IIBB3x", width, height, depth, _COLOUR_TYPES[channels])
    return SIGNATURE + framed(b"IHDR" + fields)


def encode(pixels: NDArray[Any]) -> bytes:
    """Encode uint8 or uint16 pixels, shaped (height, width, channels)."""
    return encode_each(pixels[None])[0]


def encode_each(images: NDArray[Any]) -> list[bytes]:
    """Encode a stack of images. Stored fingerprints depend on these exact bytes."""
    count, height = images.shape[:2]
    shape, depth = images.shape[1:], images.itemsize * 8
    if images.itemsize == 2:
        images = np.ascontiguousarray(images, ">u2").view(np.uint8)
    rows = images.reshape(count, height, -1)
    lines = np.zeros((count, height, rows.shape[2] + 1), np.uint8)
    lines[:, :, 1:] = rows
    if rows.size >= count * _SMALLEST_FILTERED:
        lines[:, :, 0] = _UP_FILTER
        lines[:, 1:, 1:] -= rows[:, :-1]
    return [wrap(isal_zlib.compress(each, 1), shape, depth) for each in lines]


def wrap(compressed: bytes, shape: tuple[int, ...], depth: int) -> bytes:
    """Make a PNG file of compressed scanlines."""
    return _head(shape, depth) + framed(b"IDAT" + compressed) + END


def scanlines(files: Sequence[bytes]) -> tuple[NDArray[np.uint8], int, int] | None:
    """Inflate PNGs to an array of (files, height, bytes), with their channels and bit depth.

    Gives None unless all are sound, have the same header, and hold one data chunk and no other.
    """
    first = files[0]
    if len(first) < _HEAD.size or not first.startswith(SIGNATURE):
        return None
    width, height, depth, colour, interlaced, length, _ = _HEAD.unpack_from(first)
    if interlaced or depth not in (8, 16) or colour not in _CHANNELS:
        return None
    size = height * (width * _CHANNELS[colour] * depth // 8 + 1)
    if first[_HEAD.size + length + 4 :] != END or not 0 < size <= length * MOST_EXPANSION:
        return None
    header, start, inflated = first[:_HEADER_END], _HEAD.size, []
    for file in files:
        if not file.startswith(header) or file[start - 4 : start] != b"IDAT":
            return None
        stream = isal_zlib.decompressobj()
        try:
            inflated.append(stream.decompress(file[start:-_TAIL_SIZE], size + 1))
        except isal_zlib.error:  # type: ignore[misc]
            return None  # A second data chunk also ends here, since it breaks the stream.
        if len(inflated[-1]) != size or not stream.eof:
            return None
    lines = np.frombuffer(b"".join(inflated), np.uint8).reshape(len(files), height, -1)
    return lines, _CHANNELS[colour], depth


def decode_simple(data: bytes) -> NDArray[Any] | None:
    """Decode a PNG like those that `encode` writes. Gives None for any other."""
    if not (found := scanlines([data])):
        return None
    images, channels, depth = found
    rows, filters = images[0, :, 1:], images[0, :, 0].tobytes()
    if filters[0] not in (_NO_FILTER, _UP_FILTER) or filters.count(filters[0]) != len(rows):
        return None
    rows = rows.cumsum(0, np.uint8) if filters[0] == _UP_FILTER else rows.copy()
    pixels = rows if depth == 8 else rows.view(">u2").astype(np.uint16)
    return pixels.reshape(len(rows), -1, channels)
