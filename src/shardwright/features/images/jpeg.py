"""Reads a JPEG's header, and checks a doubtful file.

Pillow is slower, and does not tell the kinds of JPEG that few decoders read from the usual ones.
"""

import re
import struct

from shardwright.errors import SetAside
from shardwright.features.images import exif
from shardwright.features.images.base import CUT_SHORT, Header, Read, false_size

START, END = b"\xff\xd8\xff", b"\xff\xd9"
#: How many bytes of a file are read at a time.
WINDOW = 2048
ZEROED = "part of the file was overwritten with zeros"

_MOST_SEGMENTS = 4096
_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_COMMON_FRAMES = frozenset({0xC0, 0xC1, 0xC2})
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SCAN = 0xDA
#: The segments of applications, but for JFIF's and Adobe's, and comments.
_METADATA = frozenset(range(0xE1, 0xF0)) - {0xEE} | {0xFE}
#: Text in a segment that may be a position, or announces an image or a video that may have one.
_SIGNS = (b"itude", b"GPS", b"Exif\0", b"8BIM\x04\x22", b"Container:", b"xmp/extension")
_SEGMENT = struct.Struct(">BBH").unpack_from
_FRAME = struct.Struct(">BHHB").unpack_from
#: The usual Huffman tables, which lie between the frame's header and the scan, take less.
_TABLES_SIZE = 480
_ZEROS = bytes(32)
#: Each block of 8 x 8 pixels takes at least a bit.
_MOST_PIXELS_A_BYTE = 512


def read_header(read: Read, size: int, window: bytes) -> Header | None:
    """Read the header of a file that starts with `window`, and look at its middle and its end."""
    base, position, orientation, search, frame = 0, 2, 0, False, None
    for _ in range(_MOST_SEGMENTS):
        if position + 10 > base + len(window):
            base, window = position, read(position, WINDOW)
        at = position - base
        lead, marker, length = _SEGMENT(window, at)
        if lead != 0xFF or marker == 0xFF:  # Padding or stray bytes, which decoders pass over.
            position += 1
            continue
        if marker in _FRAMES:
            frame = marker, _FRAME(window, at + 4)
            end = at + _TABLES_SIZE
            if end < len(window) and window.find(b"\xff\xe1", at, end) < 0:
                break  # No metadata follows, so the tables need not be walked.
        elif marker in _METADATA and not window.startswith(b"ICC_PROFILE", at + 4):
            segment = read(position + 4, max(length - 2, 0))
            if marker == 0xE1 and segment.startswith(b"Exif\0"):
                block = segment[len(exif.PREFIX) :]
                orientation = orientation or exif.orientation(block)
                search = search or exif.has_position(block) or b"Exif\0" in block
            elif not search:
                search = segment.startswith(b"MPF\0") or any(sign in segment for sign in _SIGNS)
        elif marker == _SCAN and frame:
            break
        position += 2 + length
    if frame is None:
        return None
    marker, (bits, height, width, components) = frame
    if not height or not width:
        return None
    tail = read(size - WINDOW if size > WINDOW else 1, WINDOW)
    middle = size // 2 if position < size // 2 else (position + size) // 2
    whole = tail.endswith(END) and read(middle, len(_ZEROS)) != _ZEROS
    whole = whole and height * width <= size * _MOST_PIXELS_A_BYTE
    search = search or START in tail
    common = bits == 8 and marker in _COMMON_FRAMES
    mode = _MODES[components]
    return Header(height, width, "jpeg", mode, orientation or 1, whole, common, search, bits)


def claims_too_much(header: Header, size: int) -> bool:
    """Tell whether a header states more pixels than a file of this size can hold."""
    return header.height * header.width > size * _MOST_PIXELS_A_BYTE


def decoder_warning(data: bytes, header: Header) -> str | None:
    """Decode a file fully, and give the decoder's complaint. Raises SetAside if pixels are lost."""
    import simplejpeg

    if header.is_common and claims_too_much(header, len(data)):
        raise false_size(header) if data.endswith(END) else SetAside(CUT_SHORT)
    try:
        simplejpeg.decode_jpeg(data, "RGB", fastdct=True, fastupsample=True)
    except (ValueError, KeyError) as error:
        warning = str(error)
    else:
        return None
    if "Premature end of JPEG" in warning:
        raise SetAside(CUT_SHORT)
    if "Corrupt" in warning and has_hole(data):
        raise SetAside(ZEROED)
    return warning


def has_hole(data: bytes) -> bool:
    """Tell whether zeros interrupt the coded pixels. Before a marker, they are only padding."""
    if _ZEROS not in data:
        return False
    position = 2
    while data[position : position + 1] == b"\xff" and position + 4 <= len(data):
        _, marker, length = _SEGMENT(data, position)
        position += 2 + length
        if marker == _SCAN:
            coded = data[position : data.find(END, position)]
            return re.search(_ZEROS + rb"(?:[^\0\xff]|\xff\0)", coded) is not None
    return False
