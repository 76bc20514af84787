"""Decodes a file of any format to the values that it holds, with all their bits."""

import io
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardwright.errors import SetAside
from shardwright.features.images import deep, orientation, other_formats
from shardwright.features.images.base import CUT_SHORT, MODES, Header

#: Pillow swaps the bytes of these TIFF values after libtiff has already done so.
_SWAPPED_TWICE = {"I;16BS": np.int16, "I;32BS": np.int32, "F;32BF": np.float32}


def decode(data: bytes, header: Header, *, as_numbers: bool = False) -> NDArray[Any]:
    """Decode to (height, width, channels), not turned, or raise SetAside with the reason.

    With `as_numbers`, a palette gives its indices, and values of under 8 bits are not scaled up.
    """
    is_deep = header.bits > 8
    with other_formats.decoding():
        if header.format == "HEIC":
            pixels = np.array(other_formats.open_heic(io.BytesIO(data)))
        elif header.format == "AVIF" and is_deep:
            pixels = _deep_avif(data, header)
        elif (is_deep or as_numbers) and (match := other_formats.PNM_HEADER.match(data)):
            pixels = _pnm(data, header, match)
        elif _needs_ffmpeg(header):
            pixels = _with_ffmpeg(data, header)
        else:
            pixels = _with_pillow(data, header, as_numbers)
    if header.format == "JPEG2000" and (is_deep or as_numbers or header.kind == "i"):
        # Decoders move the values to the top bits, and make signed ones positive.
        pixels = pixels >> (pixels.itemsize * 8 - header.bits)
        if header.kind == "i":
            pixels = pixels.astype(np.int32) - (1 << header.bits - 1)
    return pixels.reshape(*pixels.shape[:2], -1)


def _unreadable(header: Header) -> SetAside:
    return SetAside(
        f"a {header.format.upper()} file of {header.value_type} {header.mode} values cannot be "
        "read without loss"
    )


def _needs_ffmpeg(header: Header) -> bool:
    if header.format == "jpeg" or header.mode in ("L", "P"):
        return False
    return header.bits > 8 or not header.is_common


def _with_ffmpeg(data: bytes, header: Header) -> NDArray[Any]:
    if header.kind != "u" or header.bits > 16 or header.mode not in MODES.values():
        raise _unreadable(header)
    pixels = deep.decode(data, header.format, header.dtype.itemsize * 8)
    if pixels is None or pixels.shape[2] < len(header.mode):
        raise SetAside(f"{_unreadable(header)}, or this one is damaged")
    return pixels


def _with_pillow(data: bytes, header: Header, as_numbers: bool) -> NDArray[Any]:
    if header.bits > (16 if header.format == "JPEG2000" else 32):
        raise _unreadable(header)
    if header.kind == "f" and header.bits != 32:
        raise _unreadable(header)
    image = other_formats.open_image(data)
    if header.format == "TIFF":
        return _tiff(image, header, as_numbers)
    pixels = _values(image, header, as_numbers)
    return pixels.astype(np.uint16) if header.dtype == np.uint16 else pixels


def _tiff(image: Any, header: Header, as_numbers: bool) -> NDArray[Any]:
    codec, _, _, arguments = image.tile[0]
    turned = other_formats.orientation_of(image)  # Pillow turns a TIFF as it loads it.
    pixels = orientation.turn_array(_values(image, header, as_numbers), orientation.inverse(turned))
    if codec == "libtiff" and arguments[0] in _SWAPPED_TWICE:
        pixels = pixels.astype(_SWAPPED_TWICE[arguments[0]]).byteswap()
    # Pillow reads all 8-bit values as unsigned, and all 32-bit integers as signed.
    is_misread = (header.kind, header.bits) in (("i", 8), ("u", 32))
    return pixels.view(f"{header.kind}{header.bits // 8}") if is_misread else pixels


def _values(image: Image.Image, header: Header, as_numbers: bool) -> NDArray[Any]:
    image.load()
    if image.mode[0] in "IF":
        return np.asarray(image)
    if as_numbers and image.mode == "1":
        return (np.asarray(image) > 0).astype(np.uint8)
    if as_numbers and image.mode == "L" and header.format != "JPEG2000":
        return np.asarray(np.asarray(image) // (255 // ((1 << header.bits) - 1)))
    if image.mode not in MODES.values() and not (as_numbers and image.mode in ("P", "PA")):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    elif "transparency" in image.info and not as_numbers:
        image = image.convert("LA" if image.mode == "L" else "RGBA")
    return np.asarray(image)


def _pnm(data: bytes, header: Header, match: re.Match[bytes]) -> NDArray[Any]:
    """Read a PGM's or a PPM's own values. Pillow scales them to its range."""
    shape = (header.height, header.width, len(header.mode))
    body, count = data[match.end() :], shape[0] * shape[1] * shape[2]
    if match[1] in b"23":
        values = np.array(re.sub(rb"#[^\r\n]*", b"", body).split(), header.dtype)
    else:
        stored = header.dtype.newbyteorder(">")
        values = np.frombuffer(body, stored, len(body) // stored.itemsize)
    if len(values) < count:
        raise SetAside(CUT_SHORT)
    return values[:count].astype(header.dtype).reshape(shape)


def _deep_avif(data: bytes, header: Header) -> NDArray[Any]:
    """Decode to the range of 16 bits. FFmpeg leaves alpha and tiles in streams of their own."""
    import av

    with av.open(io.BytesIO(data), "r", format="mov") as container:
        frame = next(container.decode(video=0))
        if header.has_alpha or (frame.height, frame.width) != header[:2]:
            raise SetAside(f"{_unreadable(header)}, if it has alpha or tiles")
        return frame.to_ndarray(format="gray16le" if header.is_grey else "rgb48le")
