"""Reads an image's size and kind from its first and last bytes.

Pillow is slower, and does not tell the kinds of JPEG that few decoders read from the usual ones.
"""

import struct
from collections.abc import Callable
from typing import NamedTuple

#: Gives up to `length` bytes from `start`.
Read = Callable[[int, int], bytes]

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_END = b"\x00\x00\x00\x00IEND\xaeB`\x82"
JPEG_END = b"\xff\xd9"

_WINDOW = 2048
_MOST_SEGMENTS = 4096
_JPEG_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_PNG_MODES = {0: "L", 2: "RGB", 3: "P", 4: "LA", 6: "RGBA"}
_COMMON_FRAMES = (0xC0, 0xC1, 0xC2)
_OTHER_FRAMES = frozenset(range(0xC3, 0xD0)) - {0xC4, 0xC8, 0xCC}


class Header(NamedTuple):
    """An image's size and kind, and whether it can be stored without being decoded."""

    height: int
    width: int
    format: str
    mode: str
    orientation: int = 1
    #: It ends where its format says it should.
    is_whole: bool = True
    #: Every decoder takes it, unlike an arithmetic-coded or a 12-bit JPEG.
    is_common: bool = True


def read_header(read: Read, size: int) -> Header | None:
    """Read the header of a JPEG or a PNG. Gives None for a damaged one, or another format."""
    start = read(0, _WINDOW)
    try:
        if start.startswith(b"\xff\xd8\xff"):
            return _jpeg(read, size, start)
        if start.startswith(PNG_SIGNATURE) and start[12:16] == b"IHDR":
            width, height, _, colour = struct.unpack_from(">IIBB", start, 16)
            whole = read(size - len(PNG_END), len(PNG_END)) == PNG_END
            if 0 < height < 1 << 31 and 0 < width < 1 << 31:
                return Header(height, width, "png", _PNG_MODES[colour], 1, whole)
    except (struct.error, LookupError):
        pass
    return None


def _jpeg(read: Read, size: int, window: bytes) -> Header | None:
    base, position, orientation = 0, 2, 1
    for _ in range(_MOST_SEGMENTS):
        if position + 10 > base + len(window):
            base, window = position, read(position, _WINDOW)
        at = position - base
        lead, marker, length = struct.unpack_from(">BBH", window, at)
        if lead != 0xFF or marker == 0xFF:  # Padding or stray bytes, which decoders pass over.
            position += 1
            continue
        if marker in _COMMON_FRAMES or marker in _OTHER_FRAMES:
            depth, height, width, components = struct.unpack_from(">BHHB", window, at + 4)
            if not height or not width:
                return None
            whole = read(size - 2, 2) == JPEG_END
            common = depth == 8 and marker in _COMMON_FRAMES
            mode = _JPEG_MODES[components]
            return Header(height, width, "jpeg", mode, orientation, whole, common)
        if marker == 0xE1 and window[at + 4 : at + 10] == b"Exif\0\0":
            orientation = _orientation(read(position + 10, max(length - 8, 0)))
        position += 2 + length
    return None


def _orientation(tiff: bytes) -> int:
    order = "<" if tiff.startswith(b"II") else ">"
    try:
        (directory,) = struct.unpack_from(f"{order}I", tiff, 4)
        (entries,) = struct.unpack_from(f"{order}H", tiff, directory)
        for entry in range(directory + 2, directory + 2 + 12 * entries, 12):
            tag, _, _, value = struct.unpack_from(f"{order}HHIH", tiff, entry)
            if tag == 0x0112:
                return int(value) if 1 <= value <= 8 else 1
    except struct.error:
        pass
    return 1
