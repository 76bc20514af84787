"""Strict decoding, which finds the damage that a reader would conceal with grey or shifted blocks.

libjpeg stops at its first warning. Many files that cameras write draw one, and have lost nothing.
"""

import re
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SetAside
from shardwright.features.images import jpeg, pixels
from shardwright.features.images.base import CUT_SHORT, Header, check_size, false_size
from shardwright.features.images.header import header_of

_LOST_PIXELS = re.compile("premature end|bad Huffman|bad arithmetic|instead of RST", re.IGNORECASE)
_PADDING = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
#: libjpeg reads a few bytes ahead, which it leaves out of its count of extraneous ones.
_READ_AHEAD = 32
_SEQUENTIAL_FRAMES, _HUFFMAN, _SCAN = (0xC0, 0xC1), 0xC4, 0xDA
#: A Huffman table starts with its number and 16 counts of codes. Its symbols follow.
_LUMA_AC_TABLE, _TABLE_HEAD, _END_OF_BLOCK = 0x10, 17, 0
_APPLICATIONS = range(0xE0, 0xF0)


def checked_header(data: bytes) -> Header:
    """Read a header, and raise SetAside if the file fails its checksums or is too large."""
    header = header_of(data, verify=True)
    check_size(header.height, header.width)
    if header.format == "jpeg" and header.is_common and jpeg.claims_too_much(header, len(data)):
        raise false_size(header)
    return header


def decode(
    data: bytes, header: Header, channels: int | None, dtype: np.dtype[Any], shrink: int = 1
) -> NDArray[Any]:
    """Decode as a reader does, or raise SetAside. A JPEG may come `shrink` times smaller."""
    if header.format == "jpeg":
        is_grey = channels == 1 or (not channels and header.is_grey)
        try:
            scaled = _strictly(data, header, "GRAY" if is_grey else "RGB", shrink)
        except (ValueError, KeyError):
            _refuse_lost_pixels(data, header)
        else:
            if _has_unnoticed_hole(data):
                raise SetAside(jpeg.ZEROED)
            if dtype == np.uint8 and channels not in (2, 4):
                return scaled
    try:
        return pixels.decode(data, channels, dtype)
    except (OSError, ValueError, SyntaxError, EOFError, LookupError, struct.error) as error:
        is_cut = "truncated" in str(error)
        raise SetAside(CUT_SHORT if is_cut else "its pixels do not decode") from None


def _strictly(data: bytes, header: Header, colours: str, shrink: int) -> NDArray[Any]:
    import simplejpeg

    size = {"min_height": -(-header.height // shrink), "min_width": -(-header.width // shrink)}
    decoded: NDArray[Any] = simplejpeg.decode_jpeg(
        data, colours, fastdct=True, **(size if shrink > 1 else {})
    )
    return decoded


def _refuse_lost_pixels(data: bytes, header: Header) -> None:
    """Raise SetAside if a JPEG that draws a warning has lost some of its pixels."""
    plain = _without_oddities(data)
    try:
        _strictly(plain, header, "RGB", 8)
    except (ValueError, KeyError) as error:
        warning = str(error)
    else:
        return
    has_end, has_hole = plain.count(jpeg.END) > 1, jpeg.has_hole(plain)
    if padding := _PADDING.search(warning):
        # Cameras pad a scan with zeros. If the decoder took them for pixels, they replace some.
        scan = plain[: plain.rfind(jpeg.END, 0, -2)]
        zeros, unread = len(scan) - len(scan.rstrip(b"\0")), int(padding[1])
        if padding[2] == "d9" and zeros >= unread:
            has_hole = zeros > unread + _READ_AHEAD
        if not has_hole and has_end:
            return
    elif not _LOST_PIXELS.search(warning):
        return  # Such as a rare subsampling, which another decoder may read.
    if not has_end:
        raise SetAside(CUT_SHORT)
    raise SetAside(jpeg.ZEROED if has_hole else "part of its pixel data is damaged or missing")


def _has_unnoticed_hole(data: bytes) -> bool:
    """Tell whether a JPEG has a run of zeros that no encoder wrote, though it decodes.

    Zeros are the first code of a Huffman table. A flat picture repeats that, if it ends a block.
    """
    if not jpeg.has_hole(data) or dict(_segments(data)).keys().isdisjoint(_SEQUENTIAL_FRAMES):
        return False
    for marker, segment in _segments(data):
        tables = segment[4:] if marker == _HUFFMAN else b""
        while len(tables) > _TABLE_HEAD:
            if tables[0] == _LUMA_AC_TABLE:
                return tables[_TABLE_HEAD] != _END_OF_BLOCK
            tables = tables[_TABLE_HEAD + sum(tables[1:_TABLE_HEAD]) :]
    return False


def _without_oddities(data: bytes) -> bytes:
    """Remove what draws a harmless warning before the scan, and add an end marker."""
    kept, is_sequential = [data[:2]], False
    for marker, segment in _segments(data):
        is_sequential |= marker in _SEQUENTIAL_FRAMES
        if marker == _SCAN and is_sequential:
            # Some phones write zeros for the range of coefficients, which here is always all.
            end = 2 + int.from_bytes(segment[2:4])
            kept += [segment[: end - 3], b"\0\x3f\0", segment[end:]]
        elif marker not in _APPLICATIONS:
            kept.append(segment)
    return b"".join(kept) + jpeg.END


def _segments(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the markers and segments up to the first scan, which comes with all that follows."""
    position = 2
    while (position := data.find(b"\xff", position)) >= 0 and position + 4 <= len(data):
        marker, length = struct.unpack_from(">BH", data, position + 1)
        if marker in (0, 0xFF):  # Stray bytes, or padding.
            position += 1
            continue
        end = len(data) if marker == _SCAN else position + 2 + length
        yield marker, data[position:end]
        position = end
