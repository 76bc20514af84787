"""Checks doubtful images, and writes those that readers would not take as a JPEG or a PNG."""

import io
from contextlib import suppress
from typing import Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image

from shardwright.errors import SetAside
from shardwright.features.images import exif, jpeg, location, lossless, other_formats
from shardwright.features.images.base import Header


def check(data: bytes, header: Header) -> str | None:
    """Decode a JPEG or PNG fully. Gives the decoder's warning, if it could be read despite one."""
    warning = jpeg.decoder_warning(data, header) if header.format == "jpeg" else None
    if warning or header.format != "jpeg":
        with other_formats.decoding():
            other_formats.open_image(data).load()
    return warning if warning and "Corrupt" in warning else None


def pixels_of(data: bytes, header: Header) -> NDArray[Any]:
    """Decode a picture. CMYK is converted with TensorFlow's rounding, to give TFDS's pixels."""
    if header.format == "jpeg" and header.mode == "CMYK":
        with suppress(ValueError):
            inks = simplejpeg.decode_jpeg(data, "CMYK", fastdct=True, strict=False)
            with other_formats.decoding():
                is_inverted = "adobe" in other_formats.open_image(data).info
            light = (inks if is_inverted else 255 - inks).astype(np.uint16)
            return np.asarray(light[..., :3] * light[..., 3:] // 255, np.uint8)
    return lossless.decode(data, header)


def write(pixels: NDArray[np.uint8], file_format: str) -> bytes:
    """Encode 8-bit pixels as a JPEG or a PNG. Stored fingerprints depend on these exact bytes."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if file_format == "jpeg" and image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    out = io.BytesIO()
    try:
        image.save(out, file_format, **({"quality": 100} if file_format == "jpeg" else {}))
    except (OSError, ValueError) as error:
        raise SetAside(f"it cannot be stored as {file_format.upper()}: {error}") from None
    return out.getvalue()


def position_of(data: bytes, header: Header) -> bytes | None:
    """Give an EXIF block with only a file's GPS position: empty if that is in XMP, else None."""
    if header.format in ("jpeg", "png") and header.is_whole and not header.may_hold_position:
        return None
    with suppress(SetAside), other_formats.decoding():
        tags = Image.Exif()
        if header.format == "HEIC":
            tags.load(other_formats.open_heic(io.BytesIO(data)).info["exif"] or b"")
        elif header.format == "png":
            tags = Image.open(io.BytesIO(data), formats=["PNG"]).getexif()
        else:
            image = other_formats.open_image(data)  # A TIFF's tags are read from the open file.
            tags = image.getexif()
        kept = Image.Exif()
        kept.get_ifd(exif.GPS).update(tags.get_ifd(exif.GPS))
        if exif.has_position(block := kept.tobytes().removeprefix(exif.PREFIX)):
            return block
    return b"" if location.has_xmp_position(data) else None
