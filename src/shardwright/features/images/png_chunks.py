"""Reads and checks the chunks of a PNG file, without decoding its pixels."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from isal import isal_zlib

from shardwright.errors import SetAside
from shardwright.features.images import exif
from shardwright.features.images.base import CUT_SHORT, Header, check_size, false_size

SIGNATURE = b"\x89PNG\r\n\x1a\n"
END = b"\x00\x00\x00\x00IEND\xaeB`\x82"
TEXTS = (b"tEXt", b"zTXt", b"iTXt")
#: Under these keywords, ImageMagick and exiv2 keep metadata in hexadecimal.
RAW_PROFILE = b"Raw profile type "
#: Deflate expands at most this many times.
MOST_EXPANSION = 1032

#: By colour type: the mode, the values in a pixel, and the depths that it may have.
_COLOURS = {
    0: ("L", 1, (1, 2, 4, 8, 16)),
    2: ("RGB", 3, (8, 16)),
    3: ("P", 1, (1, 2, 4, 8)),
    4: ("LA", 2, (8, 16)),
    6: ("RGBA", 4, (8, 16)),
}
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_LENGTH_AND_NAME = struct.Struct(">I4s").unpack_from
_LONGEST_TEXT = 64 << 20
#: The pixels are inflated as a check if that costs little, or if they are unusually compressed.
_SMALL_FILE, _USUAL_EXPANSION = 1 << 13, 32


class Chunk(NamedTuple):
    """A chunk's name, and where it starts and ends with its length and its checksum."""

    name: bytes
    start: int
    end: int

    def body(self, data: bytes) -> bytes:
        """Give the chunk's content."""
        return data[self.start + 8 : self.end - 4]


def chunks(data: bytes) -> Iterator[Chunk]:
    """Yield the chunks up to the end chunk, or up to where the file is cut."""
    start, name = len(SIGNATURE), b""
    while start + 12 <= len(data) and name != b"IEND":
        length, name = _LENGTH_AND_NAME(data, start)
        if (end := start + length + 12) > len(data):
            return
        yield Chunk(name, start, end)
        start = end


def framed(name_and_body: bytes) -> bytes:
    """Make a chunk, by adding the length and the checksum."""
    length = len(name_and_body) - 4
    return length.to_bytes(4) + name_and_body + isal_zlib.crc32(name_and_body).to_bytes(4)


def without_metadata(data: bytes) -> bytes:
    """Keep only the chunks that give the pixels. Pillow refuses large or damaged metadata."""
    found = list(chunks(data))
    kept = [chunk for chunk in found if chunk.name in _PIXEL_CHUNKS]
    if len(kept) == len(found):
        return data
    return SIGNATURE + b"".join(data[chunk.start : chunk.end] for chunk in kept)


def text_of(name: bytes, body: bytes) -> bytes:
    """Give the text of a text chunk, or nothing if it is damaged."""
    text, is_compressed = body.partition(b"\0")[2], name == b"zTXt"
    if name == b"iTXt":
        text, is_compressed = text[2:].split(b"\0", 2)[-1], text.startswith(b"\1")
    elif is_compressed:
        text = text[1:]
    try:
        return isal_zlib.decompressobj().decompress(text, _LONGEST_TEXT) if is_compressed else text
    except isal_zlib.error:  # type: ignore[misc]
        return b""


def raw_profile(text: bytes) -> bytes:
    """Decode the text of a raw profile: its name, its length, and its bytes in hexadecimal."""
    try:
        return bytes.fromhex(b"".join(text.split()[2:]).decode())
    except ValueError:
        return b""


def read_header(data: bytes, *, verify: bool = False) -> Header | None:
    """Read the header of a file, or of its start. With `verify`, damage raises SetAside."""
    width, height, bits, colour = struct.unpack_from(">IIBB", data, 16)
    mode, values, depths = _COLOURS[colour]
    if data[12:16] != b"IHDR" or bits not in depths or not height or not width:
        return None
    found = list(chunks(data))
    orientation, frames, has_alpha = 0, 1, mode.endswith("A")
    search = not data.endswith(END)
    for chunk in found:
        if chunk.name == b"tRNS":
            has_alpha = True
        elif chunk.name == b"acTL":
            frames = int.from_bytes(chunk.body(data)[:4])
        elif chunk.name == b"eXIf" or chunk.name in TEXTS:
            search = True
            orientation = orientation or _orientation(chunk.name, chunk.body(data))
    header = Header(
        height,
        width,
        "png",
        mode,
        orientation or 1,
        True,
        True,
        search,
        bits,
        "u",
        has_alpha,
        frames,
    )
    if verify:
        _verify(data, found, header, height * ((width * values * bits + 7) // 8 + 1))
    return header


def _orientation(name: bytes, body: bytes) -> int:
    """Read the orientation in a chunk, or give 0 if it is no EXIF block."""
    if name in TEXTS:
        if not body.startswith((RAW_PROFILE + b"exif\0", RAW_PROFILE + b"APP1\0")):
            return 0
        body = raw_profile(text_of(name, body))
    return exif.orientation(body.removeprefix(exif.PREFIX))


def _verify(data: bytes, found: list[Chunk], header: Header, inflated_size: int) -> None:
    view, pieces = memoryview(data), []
    for name, start, end in found:
        if name in _PIXEL_CHUNKS:
            if isal_zlib.crc32(view[start + 4 : end - 4]) != int.from_bytes(data[end - 4 : end]):
                raise SetAside(f"the file is damaged: its {name.decode()} chunk fails its checksum")
            if name == b"IDAT":
                pieces.append(view[start + 8 : end - 4])
        elif not name.isalpha() or name[:1].isupper():
            raise SetAside(f"the file is damaged: it has a chunk named {name!r}")
    if not found or found[-1].name != b"IEND":
        raise SetAside(CUT_SHORT)
    if header.mode == "P" and all(chunk.name != b"PLTE" for chunk in found):
        raise SetAside("the file is damaged: its palette is missing")
    size = sum(map(len, pieces))
    if inflated_size > size * MOST_EXPANSION:
        raise false_size(header)
    check_size(header.height, header.width)
    is_worth_it = size <= _SMALL_FILE or inflated_size > size * _USUAL_EXPANSION
    if is_worth_it and not _inflates_to(b"".join(pieces), inflated_size):
        raise false_size(header)


def _inflates_to(compressed: bytes, size: int) -> bool:
    stream = isal_zlib.decompressobj()
    try:
        while size > 0 and (piece := stream.decompress(compressed, 1 << 20)):
            size, compressed = size - len(piece), stream.unconsumed_tail
    except isal_zlib.error as error:  # type: ignore[misc]
        raise SetAside(f"it does not decode: {error}") from None
    return size <= 0
