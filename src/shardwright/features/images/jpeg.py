"""Reads a JPEG's header, and checks a doubtful file.

Pillow is slower, and does not tell the kinds of JPEG that few decoders read from the usual ones.
"""

import re
import struct

import numpy as np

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
_TRAILER_SIGNS = (*_SIGNS, b"ftyp")
_SEGMENT = struct.Struct(">BBH").unpack_from
_FRAME = struct.Struct(">BHHB").unpack_from
#: The usual Huffman tables, which lie between the frame's header and the scan, take less.
_TABLES_SIZE = 480
_ZEROS = bytes(32)
#: By the byte after 0xFF, whether the two cannot be part of coded pixels.
_IS_MARKER = ~np.isin(np.arange(256), [0, *range(0xD0, 0xD8), 0xFF])
#: Random bytes have about 57 values among 64. Padding, text and headers have far fewer.
_SAMPLE, _MOST_VALUES_IN_A_SAMPLE = 64, 40
_LONGEST_SEARCH = 32 << 20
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
    end = size if tail.endswith(END) else _end_before_trailer(read, size, position)
    middle = end // 2 if position < end // 2 else (position + end) // 2
    whole = height * width <= end * _MOST_PIXELS_A_BYTE and read(middle, len(_ZEROS)) != _ZEROS
    search = search or START in tail or size - end > WINDOW
    search = search or (end < size and any(sign in tail[end - size :] for sign in _TRAILER_SIGNS))
    common = bits == 8 and marker in _COMMON_FRAMES
    mode = _MODES[components]
    return Header(height, width, "jpeg", mode, orientation or 1, whole, common, search, bits)


def _end_before_trailer(read: Read, size: int, header_end: int) -> int:
    """Find where the picture ends in a file with data after it. Gives 0 if that is in doubt.

    Coded pixels hold no marker, so the first end marker is the picture's. In a file that was cut
    short and filled with something else, that marker is there by chance: others come shortly
    before it, or noise follows it.
    """
    data = read(header_end, min(size - header_end, _LONGEST_SEARCH))
    values = np.frombuffer(data, np.uint8)
    leads = np.flatnonzero(values[:-1] == 0xFF)  # Quicker than `bytes.find`.
    last = 0
    for at in leads[_IS_MARKER[values[leads + 1]]].tolist():
        if data.startswith(END, at):
            is_coded = at - last >= WINDOW and not data.endswith(_ZEROS, 0, at)
            is_noise = len(set(data[at : at + _SAMPLE])) > _MOST_VALUES_IN_A_SAMPLE
            return header_end + at + len(END) if is_coded and not is_noise else 0
        if data.startswith(START, at):
            break
        last = at
    return 0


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
    position = 2
    while data[position : position + 1] == b"\xff" and position + 4 <= len(data):
        _, marker, length = _SEGMENT(data, position)
        position += 2 + length
        if marker == _SCAN:
            # Such a run holds a whole word of zeros, which is far quicker to look for.
            if np.frombuffer(data, np.uint64, len(data) // 8)[position // 8 :].all():
                return False
            coded = data[position : data.find(END, position)]
            return re.search(_ZEROS + rb"(?:[^\0\xff]|\xff\0)", coded) is not None
    return False
