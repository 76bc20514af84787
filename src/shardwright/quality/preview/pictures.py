"""Thumbnails of pictures, with their boxes and masks drawn."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from shardwright.features.images import png_chunks

_COLOURS = np.array(
    [
        *((255, 214, 10), (0, 229, 255), (255, 92, 205), (118, 255, 3), (255, 145, 0)),
        *((179, 136, 255), (29, 233, 182), (68, 138, 255), (255, 171, 145), (198, 255, 190)),
    ],
    np.uint8,
)
_ALARM = (255, 23, 68)
_MAX_BOXES, _MAX_NAMED_BOXES = 300, 12


class Box(NamedTuple):
    """A box's edges as shares of the picture, and its class."""

    left: float
    top: float
    right: float
    bottom: float
    number: int = 0
    name: str = ""


def from_file(data: bytes, side: int) -> tuple[Image.Image, tuple[int, int]]:
    """Decode a stored picture to fit `side`, and give its full width and height too."""
    if data.startswith(png_chunks.SIGNATURE):
        data = png_chunks.without_metadata(data)
    with Image.open(io.BytesIO(data)) as image:
        size = image.size
        image.draft("RGB", (side, side))
        return fitted(image.convert("RGBA") if image.mode == "P" else image, side), size


def is_picture(value: Any) -> bool:
    """Tell whether a value is an array that can be looked at as a picture."""
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in "biuf"
        and (value.ndim == 2 or (value.ndim == 3 and 1 <= value.shape[2] <= 16))
        and min(value.shape[:2]) >= 8
    )


def from_array(array: NDArray[Any], side: int) -> Image.Image:
    """Draw an array to fit `side`. Other types than uint8 are stretched over their range."""
    array = np.atleast_3d(array)
    step = max(1, max(array.shape[:2]) // (4 * side))
    array = array[::step, ::step, [0, 1, 2] if array.shape[2] >= 3 else [0, 0, 0]]
    if array.dtype != np.uint8:
        values = array.astype(np.float64)
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
        values = np.nan_to_num(values, nan=low, posinf=high, neginf=low)
        array = ((values / 2 - low / 2) / (high / 2 - low / 2 or 1) * 255).astype(np.uint8)
    return fitted(Image.fromarray(np.ascontiguousarray(array)), side)


def fitted(image: Image.Image, side: int) -> Image.Image:
    """Scale a picture so that its longer side is `side`. A small one keeps its square pixels."""
    scale = side / max(image.size)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    method = Image.Resampling.NEAREST if scale > 2 else Image.Resampling.LANCZOS
    return image.convert("RGB").resize(size, method, reducing_gap=2)


def mosaic(frames: Sequence[Image.Image]) -> Image.Image:
    """Lay up to four frames out two by two."""
    width, height = frames[0].width + 2, frames[0].height + 2
    sheet = Image.new("RGB", (2 * width - 2, (len(frames) + 1) // 2 * height - 2), "white")
    for number, frame in enumerate(frames):
        sheet.paste(frame, (number % 2 * width, number // 2 * height))
    return sheet


def with_mask(image: Image.Image, mask: NDArray[Any]) -> Image.Image:
    """Tint each region of a mask. 0 is the background, and 255 or 65535 has no class."""
    rows = np.arange(image.height) * mask.shape[0] // image.height
    columns = np.arange(image.width) * mask.shape[1] // image.width
    numbers = np.atleast_3d(mask)[rows][:, columns, :3].max(axis=2).astype(np.int64)
    is_region = ~np.isin(numbers, (0, 255, 65535))
    if not is_region.any():  # A mask of black and white.
        is_region = numbers > 0
    is_edge = np.diff(numbers, axis=0, prepend=numbers[:1]) != 0
    is_edge |= np.diff(numbers, axis=1, prepend=numbers[:, :1]) != 0
    weight = (is_region * np.where(is_edge, 1, 0.45))[..., None]
    tinted = np.asarray(image) * (1 - weight) + _COLOURS[numbers % len(_COLOURS)] * weight
    return Image.fromarray(tinted.astype(np.uint8))


def draw_boxes(image: Image.Image, boxes: Sequence[Box]) -> None:
    """Outline each box in its class's colour. One that is too thin to see is ringed in red."""
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(11)
    thin = []
    for box in boxes[:_MAX_BOXES]:
        left, right = sorted(np.clip((box.left, box.right), 0, 1) * (image.width - 1))
        top, bottom = sorted(np.clip((box.top, box.bottom), 0, 1) * (image.height - 1))
        if min(right - left, bottom - top) < 0.5:
            thin.append((left - 7, top - 7, right + 7, bottom + 7))
            continue
        colour = tuple(_COLOURS[box.number % len(_COLOURS)].tolist())
        draw.rectangle((left, top, right, bottom), outline=colour, width=2)
        # The font has no other letters. The card's caption names every class.
        is_legible = box.name.isascii() and box.name.isprintable()
        width = draw.textlength(box.name, font) + 4 if is_legible and box.name else image.width
        if len(boxes) <= _MAX_NAMED_BOXES and width < right - left and bottom - top > 26:
            draw.rectangle((left, top, left + width, top + 13), fill=colour)
            draw.text((left + 2, top), box.name, "black", font)
    for ring in thin:
        draw.rounded_rectangle(ring, 7, outline=_ALARM, width=3)


def to_jpeg(image: Image.Image) -> bytes:
    """Encode a thumbnail, with none of the original's metadata."""
    file = io.BytesIO()
    image.info.clear()
    image.save(file, "JPEG", quality=70)
    return file.getvalue()
