"""Removes GPS positions from JPEG and PNG files, and leaves their pixels and the rest alone."""

import re

from shardwright.features.images import exif, png_chunks

#: The starts of EXIF blocks: in a JPEG's segment, and among Photoshop's resources.
_EXIF_STARTS = (
    (b"Exif\0", re.compile(rb"Exif\0.(?=II\*\0|MM\0\*)", re.DOTALL)),
    (b"8BIM\x04\x22", re.compile(rb"8BIM\x04\x22\0\0....(?=II\*\0|MM\0\*)", re.DOTALL)),
)
_LONGEST_SEGMENT = 0xFFFF
#: The signature and the header chunk.
_PNG_HEAD_SIZE = 33
#: XMP properties that give a position, and all those that go with them.
_XMP_POSITION = re.compile(rb":(?:\w{0,20}(?:Latitude|Longt?itude)|GPSCoordinates|GPSPosition)\b")
_XMP_NAME = re.compile(rb":(?:GPS|Gps|LRFTarget|\w{0,20}(?:Latitude|Longt?itude|Altitude))\w*")
# Neither form may cross the bytes that start a JPEG's next segment.
_XMP_PROPERTY = re.compile(
    rb"""(?<=\s)[\w.-]+:\w+\s*=\s*(["'])[^\0\xff]{0,1000}?\1"""
    rb"|<([\w.-]+:\w+)(?:\s[^<>\0\xff]*)?(?:/>|(?<!/)>[^\0\xff]{0,2000}?</\2\s*>)"
)
_XMP_PREFIX = re.compile(rb"<?[\w.-]+\Z")
#: The position of a motion photo's video: as ISO 6709 text, or in a 3GPP box.
_VIDEO_POSITION = re.compile(rb"[+-]\d\d\.\d+[+-]\d{1,3}\.\d+(?:[+-][\d.]+)?(?:CRS\w+)?/")
_VIDEO_BOX = re.compile(rb"\0\0\0([\x20-\xff])loci\0\0\0\0")


def without_position(data: bytes) -> bytes:
    """Give a file without its positions. One that has none comes back equal."""
    if not data.startswith(png_chunks.SIGNATURE):
        return _erased(data)
    pieces, end = [png_chunks.SIGNATURE], len(png_chunks.SIGNATURE)
    for chunk in png_chunks.chunks(data):
        piece, end = data[chunk.start : chunk.end], chunk.end
        if chunk.name == b"eXIf":
            body = chunk.body(data)
            if (erased := _erased_profile(body)) != body:
                piece = png_chunks.framed(chunk.name + erased)
        elif chunk.name in png_chunks.TEXTS:
            piece = _text_chunk(chunk.name, chunk.body(data), piece)
        pieces.append(piece)
    return b"".join([*pieces, _erased(data[end:])])


def with_position(data: bytes, block: bytes) -> bytes:
    """Add an EXIF block to a JPEG or a PNG that was just encoded, and so has none."""
    if data.startswith(png_chunks.SIGNATURE):
        at, added = _PNG_HEAD_SIZE, png_chunks.framed(b"eXIf" + block)
    elif (length := 2 + len(exif.PREFIX) + len(block)) <= _LONGEST_SEGMENT:
        at, added = 2, b"\xff\xe1" + length.to_bytes(2) + exif.PREFIX + block
    else:
        return data
    return data[:at] + added + data[at:]


def has_xmp_position(data: bytes) -> bool:
    """Tell whether XMP anywhere in some bytes names a position."""
    return (b"itude" in data or b":GPS" in data) and _XMP_POSITION.search(data) is not None


def _erased(data: bytes) -> bytes:
    """Overwrite positions wherever they are, so also in previews and in what follows the image.

    The length stays the same, since a JPEG finds its further images by their offsets.
    """
    erased = bytearray(data)
    for text, pattern in _EXIF_STARTS:
        at = data.find(text)
        while at >= 0:
            if match := pattern.match(data, at):
                start, end = match.end(), _block_end(data, at)
                erased[start:end] = exif.without_position(erased[start:end])
            at = data.find(text, at + 1)
    if has_xmp_position(data):
        _erase_xmp(data, erased)
    if (video := data.find(b"ftyp")) >= 0:
        for match in _VIDEO_POSITION.finditer(data, video):
            erased[match.start() : match.end()] = bytes(len(match[0]))
        for match in _VIDEO_BOX.finditer(data, video):
            start, end = match.start() + 4, min(match.start() + ord(match[1]), len(data))
            erased[start:end] = b"free".ljust(end - start, b"\0")
    return bytes(erased)


def _block_end(data: bytes, at: int) -> int:
    """Find where an EXIF block ends, so that a false offset in it cannot reach the pixels."""
    if data.startswith(b"8BIM", at):
        return at + 12 + min(int.from_bytes(data[at + 8 : at + 12]), _LONGEST_SEGMENT)
    if at >= 4 and data[at - 4] == 0xFF:
        return at - 2 + int.from_bytes(data[at - 2 : at])
    return at + _LONGEST_SEGMENT


def _erase_xmp(data: bytes, erased: bytearray) -> None:
    for name in _XMP_NAME.finditer(data):
        prefix = _XMP_PREFIX.search(data, max(name.start() - 64, 0), name.start())
        if prefix and (match := _XMP_PROPERTY.match(data, prefix.start())):
            erased[match.start() : match.end()] = b" " * len(match[0])


def _erased_profile(profile: bytes) -> bytes:
    """Erase the positions in metadata that may be an EXIF block without its usual prefix."""
    is_bare = profile.startswith((b"II*\0", b"MM\0*"))
    return _erased(exif.without_position(profile) if is_bare else profile)


def _text_chunk(name: bytes, body: bytes, whole: bytes) -> bytes:
    """Give a PNG's text chunk without positions, which is `whole` if it has none."""
    keyword = body.partition(b"\0")[0]
    if _XMP_POSITION.search(keyword):  # ImageMagick copies each tag to a chunk of its own.
        return b""
    if keyword.startswith(png_chunks.RAW_PROFILE):
        text = png_chunks.text_of(name, body)
        profile = png_chunks.raw_profile(text)
        if (erased := _erased_profile(profile)) == profile:
            return whole
        lines = erased.hex("\n", -36).encode()
        text = b"\n%s\n%8d\n%s\n" % (text.split()[0], len(erased), lines)
        return png_chunks.framed(b"tEXt" + keyword + b"\0" + text)
    if keyword == b"XML:com.adobe.xmp":
        text = png_chunks.text_of(name, body)
        if (erased := _erased(text)) != text:
            return png_chunks.framed(b"iTXt" + keyword + bytes(5) + erased)
    return whole
