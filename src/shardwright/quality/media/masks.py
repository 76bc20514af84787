"""The measures of an example's masks: how many pixels have each number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SetAside
from shardwright.features import Image
from shardwright.features.base import Leaf
from shardwright.features.images import strict

#: By custom this number, or the largest of a deeper type, marks pixels that have no class.
VOID = 255
_MOST_NUMBERS = 4096
_PIXELS_AT_ONCE = 1 << 20


def _classes_of(leaf: Leaf) -> int:
    """Give the number of classes that a mask's feature states, or 0."""
    return getattr(leaf, "num_classes", None) or 0


def measures_of(leaf: Leaf) -> np.dtype[Any]:
    """Give the dtype of one example's measures. All but `pixels` count masks."""
    counts = [(name, "<u4") for name in ("items", "undecodable", "blank", "invalid")]
    return np.dtype([*counts, ("pixels", "<f4", (min(_classes_of(leaf) or 256, _MOST_NUMBERS),))])


def measure(
    examples: Sequence[Sequence[bytes]], leaf: Image, into: NDArray[Any], tick: Callable[[], object]
) -> None:
    """Fill a row of measures for each example, from its encoded masks."""
    classes, kept = _classes_of(leaf), into["pixels"].shape[1]
    for row, files in zip(into, examples, strict=True):
        row["items"] = len(files)
        for data in files:
            tick()
            try:
                counts = _count_numbers(data, leaf)
            except SetAside:
                row["undecodable"] += 1
                continue
            # Where no classes are stated, 255 is most often the foreground.
            row["blank"] += counts.sum() in (counts[0], counts[-1] if classes else 0)
            row["pixels"][: len(counts)] += counts[:kept]
            counts[[VOID, -1]] = 0
            row["invalid"] += bool(classes and counts[classes:].any())


def _count_numbers(data: bytes, leaf: Image) -> NDArray[np.int64]:
    """Count the pixels of each number. In colours, the brightest channel stands for it."""
    array = strict.decode(data, strict.checked_header(data), leaf.shape[2], leaf.dtype)
    numbers = (array[..., :3].max(axis=2) if array.shape[2] > 2 else array[..., 0]).ravel()
    counts = np.zeros(np.iinfo(leaf.dtype).max + 1, np.int64)
    for start in range(0, len(numbers), _PIXELS_AT_ONCE):
        # Masks are made of long runs, which are sooner counted than their pixels.
        part = numbers[start : start + _PIXELS_AT_ONCE]
        starts = np.append(0, np.flatnonzero(part[1:] != part[:-1]) + 1)
        np.add.at(counts, part[starts], np.diff(starts, append=len(part)))
    return counts
