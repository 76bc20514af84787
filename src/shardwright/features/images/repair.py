"""Decodes doubtful images fully, and writes them again in a form that every reader takes."""

import io
import warnings
from contextlib import suppress

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from shardwright.errors import SetAside
from shardwright.features.images.header import Header

# Pillow's other formats include some that start a program to decode.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "AVIF", "JPEG2000")
_CUT = "the file is cut short"


def check(data: bytes, header: Header) -> str | None:
    """Decode an image fully. Gives the decoder's warning, if it could be read despite one."""
    if header.format != "jpeg":
        open_image(data)
        return None
    warning = _jpeg_warning(data)
    if warning and "Premature end of JPEG" in warning:
        raise SetAside(_CUT)
    if warning:
        open_image(data)
    return warning if warning and "Corrupt" in warning else None


def open_image(data: bytes) -> Image.Image:
    """Decode an image with Pillow, or raise SetAside with the reason."""
    if not data:
        raise SetAside("the file is empty")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            image.load()
    except UnidentifiedImageError:
        if data[4:12] in (b"ftypheic", b"ftypheix"):
            raise SetAside("HEIC is not supported: convert it to JPEG") from None
        raise SetAside(f"it is not an image: it starts with {data[:16]!r}") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds.
        cut = "truncated" in str(error).lower()
        raise SetAside(_CUT if cut else f"it does not decode: {error}") from None
    return image


def orientation_of(image: Image.Image) -> int:
    """Read an image's EXIF orientation. A missing or malformed one counts as upright."""
    with suppress(Exception), warnings.catch_warnings():  # EXIF blocks are often malformed.
        warnings.simplefilter("ignore")
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def rewrite(data: bytes, image: Image.Image, file_format: str, orientation: int) -> bytes:
    """Encode an image again as JPEG or PNG, turned upright from `orientation`."""
    if image.mode == "CMYK" and image.format == "JPEG":
        image = _cmyk_to_rgb(data, image)
    if file_format == "jpeg" and image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    kept = ("L", "RGB") if file_format == "jpeg" else ("L", "LA", "RGB", "RGBA", "I;16")
    if image.mode not in kept:
        image = image.convert("RGBA" if "RGBA" in kept and image.has_transparency_data else "RGB")
    # The old colour profile and EXIF block would describe what the image no longer is.
    image = image.copy()
    image.info.clear()
    image.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(image, in_place=True)
    out = io.BytesIO()
    try:
        image.save(out, file_format, **({"quality": 100} if file_format == "jpeg" else {}))
    except (OSError, ValueError) as error:
        raise SetAside(f"it cannot be stored as {file_format.upper()}: {error}") from None
    return out.getvalue()


def _cmyk_to_rgb(data: bytes, image: Image.Image) -> Image.Image:
    """Convert CMYK to RGB with TensorFlow's rounding, so that the repair gives TFDS's pixels."""
    try:
        inks = simplejpeg.decode_jpeg(data, "CMYK", fastdct=True, strict=False).astype(np.uint16)
    except ValueError:
        return image
    light = inks if "adobe" in image.info else 255 - inks
    return Image.fromarray((light[..., :3] * light[..., 3:] // 255).astype(np.uint8))


def _jpeg_warning(data: bytes) -> str | None:
    try:
        height, width, _, _ = simplejpeg.decode_jpeg_header(data)
        if height * width > 2 * (Image.MAX_IMAGE_PIXELS or 0):
            return "too large to decode"
        simplejpeg.decode_jpeg(data, "RGB", fastdct=True, fastupsample=True)
    except (ValueError, KeyError) as error:
        return str(error)
    return None
