"""Turn a patch's raw files into its example."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.datasets.bigearthnet.tiff import read_band
from shardwright.definition import Example
from shardwright.errors import SetAside, brief
from shardwright.features.media.content import read_all, size_of
from shardwright.stores.span import Span

#: Pixels along a side, for bands with 60, 10 and 20 metres to the pixel.
SIDES = {
    **dict.fromkeys(("B01", "B09"), 20),
    **dict.fromkeys(("B02", "B03", "B04", "B08"), 120),
    **dict.fromkeys(("B05", "B06", "B07", "B11", "B12", "B8A"), 60),
}
RGB = ("B04", "B03", "B02")
METADATA = "labels_metadata"
TEXTS = ("acquisition_date", "projection", "tile_source")
CORNERS = ("lrx", "lry", "ulx", "uly")

#: The reflectance that TFDS shows as white.
_WHITE = 2000.0
_LARGEST_FILE = 4 << 20
_Patch = tuple[str, dict[str, bytes | Span]]


@cache
def classes() -> dict[str, int]:
    """Give the label of each land cover class."""
    names = Path(__file__).with_name("classes.txt").read_text("utf-8").splitlines()[1:]
    return {name: label for label, name in enumerate(names)}


def bands_example(patch: _Patch) -> Example:
    """Make an example of the `all` config."""
    return {**_metadata(patch), **{band: _band(patch, band) for band in SIDES}}


def rgb_example(patch: _Patch) -> Example:
    """Make an example of the `rgb` config."""
    # In float32 and in this order, so that every pixel rounds as it does in TFDS.
    scaled = np.stack([_band(patch, band) for band in RGB], axis=2) / _WHITE * 255.0
    return {**_metadata(patch), "image": scaled.clip(0, 255).astype(np.uint8)}


def _band(patch: _Patch, band: str) -> NDArray[np.float32]:
    try:
        return read_band(_bytes(patch, band), SIDES[band]).astype(np.float32)
    except ValueError as error:
        raise SetAside(f"band {band} {error}") from None


def _metadata(patch: _Patch) -> dict[str, Any]:
    try:
        document = json.loads(_bytes(patch, METADATA))
        if unknown := [name for name in document["labels"] if name not in classes()]:
            raise SetAside(f"its label {brief(unknown[0])} is none of the {len(classes())} classes")
        metadata = {name: document[name] for name in TEXTS}
        corners = {name: document["coordinates"][name] for name in CORNERS}
        if not all(isinstance(text, str) for text in metadata.values()):
            raise TypeError(f"{', '.join(TEXTS)} must be text")
        if not all(value == int(value) and abs(value) < 1 << 63 for value in corners.values()):
            raise TypeError("the coordinates must be whole numbers")
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise SetAside(f"its {METADATA}.json cannot be read: {cause}") from None
    return {
        "filename": patch[0],
        "labels": [classes()[name] for name in document["labels"]],
        "metadata": {**metadata, "coordinates": {name: int(n) for name, n in corners.items()}},
    }


def _bytes(patch: _Patch, part: str) -> bytes:
    file = patch[1][part]
    if (size := size_of(file)) > _LARGEST_FILE:
        raise SetAside(f"its {part} file has {size:,} bytes, far too many for a patch")
    return read_all(file)
