"""One value of an example, written short for a table: as text, or as HTML with its picture."""

import base64
import io
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture

from shardwright.features import ClassLabel, Image, LabeledImage
from shardwright.features.base import Leaf

_MOST_CHARACTERS, _MOST_ITEMS, _MOST_PICTURES = 200, 8, 4
_SHORT_TEXT, _LONG_TEXT = 40, "min-width: 20em; text-align: left; overflow-wrap: anywhere"
_SMALLEST_SIDE, _LARGEST_SIDE = 56, 128


def as_text(value: Any, leaf: Leaf | None) -> str:
    """Write a value on one line. A class shows its name, and a large array its shape."""
    if isinstance(leaf, ClassLabel) and isinstance(value, np.integer | int):
        is_named = leaf.has_names and 0 <= value < leaf.num_classes
        return f"{value} ({leaf.int2str(int(value))})" if is_named else str(value)
    if isinstance(value, np.ndarray) and not (value.ndim == 1 and _are_words(value, leaf)):
        if value.size > _MOST_ITEMS:
            return f"{value.dtype} {value.shape}"
        value = value.tolist()
    if isinstance(value, list | np.ndarray):
        items = [as_text(item, leaf) for item in value[:_MOST_ITEMS]]
        while len(items) > 1 and sum(map(len, items)) > _MOST_CHARACTERS:
            items.pop()
        return f"[{', '.join(items)}{f', … {len(value):,} in all' * (len(value) > len(items))}]"
    if isinstance(value, dict):
        value = f"{{{', '.join(f'{name}: {as_text(each, None)}' for name, each in value.items())}}}"
    if isinstance(value, bytes):
        try:
            value = value.decode()
        except UnicodeDecodeError:
            return f"{len(value):,} bytes"
    text = f"{value:.6g}" if isinstance(value, np.floating | float) else str(value)
    start = "".join(c if c.isprintable() else " " for c in text[:_MOST_CHARACTERS])
    return start + "…" * (len(text) > _MOST_CHARACTERS)


def as_html(value: Any, leaf: Leaf | None) -> str:
    """Show a picture, the first of a sequence of pictures, or else the value's text."""
    if _is_picture(value, leaf):
        return _thumbnail(value, leaf)
    is_sequence = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim)
    if is_sequence and len(value) and all(_is_picture(v, leaf) for v in value[:_MOST_PICTURES]):
        rest = f" … {len(value):,} in all" * (len(value) > _MOST_PICTURES)
        return " ".join(_thumbnail(each, leaf) for each in value[:_MOST_PICTURES]) + rest
    # A notebook would take the text between two dollar signs for a formula.
    text = escape(as_text(value, leaf)).replace("$", "<span>$</span>")
    return f'<div style="{_LONG_TEXT}">{text}</div>' if len(text) > _SHORT_TEXT else text


def _are_words(values: NDArray[Any], leaf: Leaf | None) -> bool:
    return values.dtype.kind == "O" or isinstance(leaf, ClassLabel)


def _is_picture(value: Any, leaf: Leaf | None) -> bool:
    """Tell by the feature, or with none by the array's type and shape."""
    if not isinstance(value, np.ndarray) or value.ndim != 3 or not value.size:
        return False
    is_image = isinstance(leaf, Image) or (leaf is None and value.dtype == np.uint8)
    return is_image and value.shape[2] <= 4 and value.dtype.kind in "uif"


def _thumbnail(pixels: NDArray[Any], leaf: Leaf | None) -> str:
    title, side = f"{pixels.dtype} {pixels.shape}", max(pixels.shape[:2])
    step = max(side // (4 * _LARGEST_SIDE), 1)
    pixels = pixels[::step, ::step]
    if isinstance(leaf, LabeledImage):  # Class numbers would all look black.
        pixels = (pixels[..., :1].astype(np.int64) * (151, 83, 211) % 256).astype(np.uint8)
    elif pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
        pixels = ((values - values.min()) / (np.ptp(values) or 1) * 255).astype(np.uint8)
    picture = Picture.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    picture.save(file := io.BytesIO(), "PNG")
    width = picture.width * -(-_SMALLEST_SIDE // max(picture.size))
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    style = (
        "max-width: none; image-rendering: pixelated"
        if side < _SMALLEST_SIDE
        else "max-width: none"
    )
    return f'<img src="{source}" width="{width}" alt="{title}" title="{title}" style="{style}">'
