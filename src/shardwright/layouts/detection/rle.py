"""COCO's run lengths: runs go down the columns, and the first is background."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def runs_of(counts: str | list[int]) -> list[int]:
    """Read `counts`, which is a list or COCO's compressed text."""
    if not isinstance(counts, str):
        return counts
    runs: list[int] = []
    value = shift = 0
    for character in counts:
        bits = ord(character) - 48
        value |= (bits & 31) << shift
        shift += 5
        if shift > 65:
            raise ValueError("a run is too long")
        if not bits & 32:
            value -= 1 << shift if bits & 16 else 0
            # From the fourth run on, the text holds the difference from two runs before.
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return runs


def decode(segmentation: dict[str, Any]) -> NDArray[np.bool_]:
    """Make a mask of shape (height, width), or raise ValueError."""
    (height, width), runs = segmentation["size"], runs_of(segmentation["counts"])
    if sum(runs) != height * width:
        raise ValueError("the runs do not fill the mask")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def encode(mask: NDArray[np.bool_]) -> dict[str, Any]:
    """Give a mask's size and its list of runs."""
    pixels = mask.T.ravel()
    starts = np.flatnonzero(np.diff(pixels, prepend=False))
    return {"counts": np.diff([0, *starts, pixels.size]).tolist(), "size": list(mask.shape)}
