"""Many small PNGs of one size, decoded together: one at a time, the calls are most of the cost."""

import struct
import zlib
from collections.abc import Sequence

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from shardwright.features.images.header import PNG_SIGNATURE

#: In decoded bytes.
LARGEST = 1 << 14

_KINDS = {1: (0, "L"), 2: (4, "LA"), 3: (2, "RGB"), 4: (6, "RGBA")}
_DATA = 41  # The signature, the header chunk, and the data chunk's length and name.


def decode(files: Sequence[bytes], shape: tuple[int, int, int]) -> NDArray[np.uint8] | None:
    """None unless each is a sound 8-bit PNG of this shape with a single data chunk."""
    height, width, channels = shape
    colour, mode = _KINDS[channels]
    head = PNG_SIGNATURE + struct.pack(">I4sIIBB3x", 13, b"IHDR", width, height, 8, colour)
    line = width * channels + 1
    size, inflated = height * line, []
    try:
        for file in files:
            if not file.startswith(head) or file[_DATA - 4 : _DATA] != b"IDAT":
                return None
            # A second data chunk breaks into the stream, which then fails its checksum.
            stream = isal_zlib.decompressobj()
            data = stream.decompress(file[_DATA:-16], size + 1)
            if len(data) != size or not stream.eof:
                return None
            inflated.append(data)
    except isal_zlib.error:  # type: ignore[misc]
        return None
    lines = np.frombuffer(b"".join(inflated), np.uint8).reshape(len(files), height, line)
    if not lines[:, :, 0].any():
        return lines[:, :, 1:].copy().reshape(-1, *shape)
    return _unfiltered(lines, width, mode).reshape(-1, *shape)


def _unfiltered(lines: NDArray[np.uint8], width: int, mode: str) -> NDArray[np.uint8]:
    """Pillow takes them as one tall image, with a blank line where each expects nothing above."""
    from PIL import Image

    count, height, line = lines.shape
    tall = np.zeros((count, height + 1, line), np.uint8)
    tall[:, 1:] = lines
    size = (width, count * (height + 1))
    image = Image.frombytes(mode, size, zlib.compress(tall.data, 0), "zip", mode)
    return np.asarray(image).reshape(count, height + 1, -1)[:, 1:].copy()
