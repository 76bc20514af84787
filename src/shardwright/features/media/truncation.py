"""Finds cut files by the sizes that their headers state. FFmpeg reads most of them silently."""

import math
import struct
from collections.abc import Callable
from itertools import count
from typing import Literal

from shardwright.features.media.content import Content, UnreadableError, opened, size_of

#: Reads some bytes (the second argument) at an offset (the first).
_Read = Callable[[int, int], bytes]
#: A writer that cannot seek back leaves 0 in a 32-bit size, or a number from here up.
_UNKNOWN_SIZE = 0x7F000000
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_LARGEST_OGG_PAGE = 65_307
_ID3V1_SIZE = 128


def check_size(content: Content, format_name: str, kind: str) -> None:
    """Raise UnreadableError if a file in FFmpeg's format is smaller than it says it is."""
    if (stated_size := _STATED_SIZES.get(format_name)) is None:
        return
    size = size_of(content)
    with opened(content) as file:

        def read(start: int, length: int) -> bytes:
            file.seek(min(start, size))
            return file.read(length)

        stated = stated_size(read, size)
    if size < stated:
        raise UnreadableError(f"the {kind} is cut short: {size:,} of {stated:,} bytes")


def _number(data: bytes, order: Literal["big", "little"]) -> int:
    """Read a size, or give 0 if it stands for "unknown"."""
    number = int.from_bytes(data, order)
    return number if number < _UNKNOWN_SIZE << 8 * max(len(data) - 4, 0) else 0


def _wav(read: _Read, size: int) -> int:
    head = read(0, 28)
    if head.startswith((b"RF64", b"BW64")):
        return _number(head[20:], "little")
    order: Literal["big", "little"] = "big" if head.startswith(b"RIFX") else "little"
    # Writers differ on whether the size counts the eight bytes of its own header.
    stated, at = _number(head[4:8], order), 12
    while stated > size and len(chunk := read(at, 8)) == 8:
        length = int.from_bytes(chunk[4:], order)
        if chunk.startswith(b"data"):  # Whole samples outweigh a wrong total.
            return min(stated, at + 8 + length) if length else stated
        at += 8 + length + length % 2
    return stated


def _avi(read: _Read, size: int) -> int:
    end = 0
    while (chunk := read(end, 8)).startswith(b"RIFF") and (length := _number(chunk[4:], "little")):
        end += 8 + length
    return end - 8


def _mov(read: _Read, size: int) -> int:
    end = 0
    while len(box := read(end, 16)) >= 8:
        length = int.from_bytes(box[:4], "big")
        if length == 1:
            length = _number(box[8:], "big")
        if length < 8:
            break
        end += length
        if end > size and box[4:8] in (b"mdat", b"moof"):  # Phones append data that is no box.
            return end
    return 0


def _caf(read: _Read, size: int) -> int:
    at = 8
    while len(chunk := read(at, 12)) == 12:
        at += 12 + _number(chunk[4:], "big")
        if chunk.startswith(b"data"):
            return at
    return 0


def _flv(read: _Read, size: int) -> int:
    value = read(0, 1024).partition(b"\x08filesize\0")[2][:8]
    (stated,) = struct.unpack(">d", value) if len(value) == 8 else (0,)
    return int(stated) if math.isfinite(stated) else 0


def _matroska(read: _Read, size: int) -> int:
    head = read(0, 256)
    at = head.find(b"\x18\x53\x80\x67") + 4  # The segment, which holds all the rest.
    if not 4 < at < len(head) - 8:
        return 0
    width = 9 - head[at].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[at : at + width], "big") & unknown
    return 0 if length == unknown else at + width + length


def _asf(read: _Read, size: int) -> int:
    at = 30
    for _ in range(int.from_bytes(read(24, 2), "little")):
        head = read(at, 92)
        if head.startswith(_ASF_PROPERTIES):
            is_broadcast = int.from_bytes(head[88:], "little") & 1
            return 0 if is_broadcast else _number(head[40:48], "little")
        at += int.from_bytes(head[16:24], "little")
    return 0


def _ogg(read: _Read, size: int) -> int:
    """Find where the last page ends. Many recorders do not mark it as the last."""
    tail = read(max(size - _LARGEST_OGG_PAGE, 0), _LARGEST_OGG_PAGE)
    if (start := tail.rfind(b"OggS\0")) < 0:
        return 0
    page = tail[start:]
    segments = int.from_bytes(page[26:27], "big")
    return size - len(page) + 27 + segments + sum(page[27 : 27 + segments])


def _mp3(read: _Read, size: int) -> int:
    """Read the size from the Xing header, which may or may not count the tags."""
    head, start = read(0, 10), 0
    if head.startswith(b"ID3"):
        start = 10 + sum(byte << shift for byte, shift in zip(head[:5:-1], count(0, 7)))
    frame = read(start, 64)
    for at in (13, 21, 36):
        has_counts = int.from_bytes(frame[at + 4 : at + 8], "big") & 3 == 3  # Frames, then bytes.
        if frame[at : at + 4] in (b"Xing", b"Info") and has_counts:
            return _number(frame[at + 12 : at + 16], "big") - _ID3V1_SIZE
    return 0


_STATED_SIZES: dict[str, Callable[[_Read, int], int]] = {
    "aiff": lambda read, size: _number(read(4, 4), "big"),
    "asf": _asf,
    "au": lambda read, size: _number(read(8, 4), "big"),
    "avi": _avi,
    "caf": _caf,
    "flv": _flv,
    "matroska": _matroska,
    "mov": _mov,
    "mp3": _mp3,
    "ogg": _ogg,
    "w64": lambda read, size: _number(read(16, 8), "little"),
    "wav": _wav,
}
