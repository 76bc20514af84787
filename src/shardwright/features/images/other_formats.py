"""Reads the headers of the formats that are converted: all but JPEG and PNG.

Pillow's mode does not tell a file's depth: it opens 16-bit colour and 10-bit AVIF as 8-bit RGB.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from PIL import ExifTags, Image, UnidentifiedImageError
from PIL import TiffImagePlugin as Tiff

from shardwright.errors import SetAside, ShardwrightError
from shardwright.features.images import png_chunks
from shardwright.features.images.base import CUT_SHORT, MODES, TOO_LARGE, Header

#: A PGM or PPM file's header. The groups are its kind and its largest value.
PNM_HEADER = re.compile(rb"P([2356])(?:(?:\s|#[^\r\n]*+)++(\d+)){3}\s")

# Pillow's other formats include some that start a program to decode.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "AVIF", "JPEG2000")
_HEIC_BRANDS = re.compile(rb"....ftyp(?:he[iv][cxms]|m[is]f1(?:....){1,6}?he[iv][cx])", re.DOTALL)
_UNREAD_FORMATS = {
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "OpenEXR": rb"v/1\x01",
    "DICOM": rb".{128}DICM",
    "Photoshop": rb"8BPS",
    "PAM": rb"P7\s",
    "colour PFM": rb"PF\s",
}
_START_SIZE = 1 << 16
_MOST_PAGES = 10_000
#: The bits of a TIFF's NewSubfileType that mark a preview or a mask, which is no page.
_NOT_A_PAGE = 0b101
_PALETTE, _CMYK, _LAB = 3, 5, 8


@contextmanager
def decoding() -> Iterator[None]:
    """Turn the many errors of a decoder into SetAside, and silence its warnings."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (MemoryError, ImportError, ShardwrightError):
        raise
    except Image.DecompressionBombError:
        raise SetAside(f"its size is {TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise SetAside("it does not decode: its header is damaged, or of a rare kind") from None
    except Exception as error:
        is_cut = re.search("truncated|end of file|not enough", str(error), re.IGNORECASE)
        raise SetAside(CUT_SHORT if is_cut else f"it does not decode: {error}".strip()) from None


def open_image(data: bytes) -> Image.Image:
    """Open an image with Pillow, which decodes it on first use."""
    if data.startswith(png_chunks.SIGNATURE):
        data = png_chunks.without_metadata(data)
    return Image.open(io.BytesIO(data), formats=_FORMATS)


def open_heic(file: BinaryIO) -> Any:
    """Open a HEIC file. Its size and its pixels are those of the upright image."""
    import pi_heif

    return pi_heif.open_heif(file, convert_hdr_to_8bit=False)


def orientation_of(image: Image.Image) -> int:
    """Read an image's EXIF orientation. A missing or malformed one counts as upright."""
    with suppress(Exception):  # EXIF blocks are often malformed.
        return _valid(image.getexif().get(ExifTags.Base.Orientation))
    return 1


def read_header(file: BinaryIO) -> Header:
    """Read a file's header, or raise SetAside with the reason."""
    start = file.read(_START_SIZE)
    file.seek(0)
    if not start:
        raise SetAside("the file is empty")
    if start.startswith(png_chunks.SIGNATURE):
        raise SetAside("its PNG header is damaged" if len(start) > 32 else CUT_SHORT)
    with decoding():
        if start.startswith(tuple(Tiff.PREFIXES)):
            return _tiff(file, start)
        if _HEIC_BRANDS.match(start):
            return _heic(file)
        try:
            image = Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            raise SetAside(_why_unknown(start)) from None
        header = _from_pillow(image, start)
        return header._replace(frames=_pnm_pages(file, start, header) or header.frames)


def _why_unknown(start: bytes) -> str:
    for name, pattern in _UNREAD_FORMATS.items():
        if re.match(pattern, start, re.DOTALL):
            return f"the {name} format is not read: convert it to PNG or TIFF"
    if start.startswith(b"\xff\xd8\xff"):
        return "its JPEG header is damaged or cut short"
    return f"it is not an image: it starts with {start[:16]!r}"


def _from_pillow(image: Image.Image, start: bytes) -> Header:
    name = "JPEG" if image.format == "MPO" else str(image.format)
    bits, kind = (32, "f") if image.mode == "F" else (8, "u")
    if name == "PPM" and (match := PNM_HEADER.match(start)):
        bits = int(match[2]).bit_length()
    elif name == "JPEG2000" and (at := start.find(b"\xff\x4f\xff\x51")) >= 0:
        bits, kind = (start[at + 42] & 0x7F) + 1, "i" if start[at + 42] & 0x80 else "u"
    elif name == "JPEG2000":
        bits = _jp2_bits(start)
    elif name == "AVIF" and (at := start.find(b"av1C")) >= 0 and start[at + 6] & 0x40:
        bits = 12 if start[at + 6] & 0x20 else 10
    mode = "P" if image.mode == "PA" else image.mode
    return Header(
        image.height,
        image.width,
        name,
        mode if mode in ("P", "CMYK") else MODES[len(image.getbands())],
        orientation_of(image),
        bits=bits,
        kind=kind,
        has_alpha=image.has_transparency_data,
        frames=1 if name == "JPEG" else getattr(image, "n_frames", 1),
    )


def _pnm_pages(file: BinaryIO, start: bytes, header: Header) -> int:
    """Count the images of a binary PGM or PPM, which may follow one another. Gives 0 for others."""
    if not (match := PNM_HEADER.match(start)) or match[1] in b"23":
        return 0
    size = match.end() + header.height * header.width * len(header.mode) * header.dtype.itemsize
    file.seek(size)
    if not PNM_HEADER.match(file.read(_START_SIZE)):
        return 1
    return max(2, file.seek(0, io.SEEK_END) // size)


def _jp2_bits(start: bytes) -> int:
    """Read the depth from the container, for a file whose metadata comes before its pixels."""
    return (start[start.index(b"ihdr") + 14] & 0x7F) + 1


def _heic(file: BinaryIO) -> Header:
    photo = open_heic(file)
    width, height = photo.size
    mode = "RGBA" if photo.has_alpha else "RGB" if photo.mode.startswith("RGB") else "L"
    bits = photo.info["bit_depth"]
    return Header(
        height, width, "HEIC", mode, bits=bits, has_alpha=photo.has_alpha, frames=len(photo)
    )


def _tiff(file: BinaryIO, start: bytes) -> Header:
    """Read the tags, which describe also the files that Pillow cannot open."""
    directories = _tiff_directories(file, start)
    tags = next(directories, None)
    if not tags or Tiff.IMAGEWIDTH not in tags or Tiff.IMAGELENGTH not in tags:
        raise SetAside("its TIFF header is damaged or cut short")
    if not _is_page(tags):
        raise SetAside("its first page is only a preview, as in a camera's raw file")
    bands, colours = tags.get(Tiff.SAMPLESPERPIXEL, 1), tags.get(Tiff.PHOTOMETRIC_INTERPRETATION)
    if bands > 4:
        raise SetAside(f"it has {bands} bands, and an image holds 4 at most; use a Tensor")
    mode = {_PALETTE: "P", _CMYK: "CMYK", _LAB: "LAB"}.get(colours or 0) or MODES[bands]
    return Header(
        tags[Tiff.IMAGELENGTH],
        tags[Tiff.IMAGEWIDTH],
        "TIFF",
        mode,
        _valid(tags.get(ExifTags.Base.Orientation)),
        is_common=0 not in tags.get(Tiff.EXTRASAMPLES, ()) and (bands < 3 or colours != 1),
        bits=max(tags.get(Tiff.BITSPERSAMPLE, (1,))),
        kind={2: "i", 3: "f"}.get(tags.get(Tiff.SAMPLEFORMAT, (1,))[0], "u"),
        has_alpha=bands % 2 == 0 and mode != "CMYK",
        frames=1 + sum(map(_is_page, directories)),
    )


def _tiff_directories(file: BinaryIO, start: bytes) -> Iterator[Tiff.ImageFileDirectory_v2]:
    head = start[: 16 if b"+" in start[2:4] else 8]
    offset, seen = Tiff.ImageFileDirectory_v2(head).next, set[int]()
    while offset and offset not in seen and len(seen) < _MOST_PAGES:
        seen.add(offset)
        tags = Tiff.ImageFileDirectory_v2(head)
        file.seek(offset)
        tags.load(file)
        yield tags
        offset = tags.next


def _is_page(tags: Tiff.ImageFileDirectory_v2) -> bool:
    return Tiff.IMAGEWIDTH in tags and not tags.get(ExifTags.Base.NewSubfileType, 0) & _NOT_A_PAGE


def _valid(orientation: Any) -> int:
    return int(orientation) if orientation in range(1, 9) else 1
