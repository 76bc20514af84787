"""The measures of an example's videos: whether they decode, and whether they show anything."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError
from shardwright.features.base import Leaf
from shardwright.features.video import StoredVideo, checked_frames
from shardwright.quality.media.pictures import BLANK_SPREAD

#: How many of one example's videos in one feature there are, and how many have each fault.
MEASURES = np.dtype([("items", "<u4"), ("undecodable", "<u4"), ("blank", "<u4")])

_SIDE = 64


def measure(
    examples: Sequence[Sequence[Any]], leaf: Leaf, into: NDArray[Any], tick: Callable[[], object]
) -> None:
    """Fill a row of measures for each example, from the stored entries of its videos."""
    for row, videos in zip(into, examples, strict=True):
        for entries in videos:
            row["items"] += 1
            try:
                row["blank"] += _is_blank(leaf.decode(*entries.values()), tick)
            except DamagedError:
                row["undecodable"] += 1


def _is_blank(video: StoredVideo, tick: Callable[[], object]) -> bool:
    """Decode every frame, and tell whether all are of one and the same shade."""
    from av.video.reformatter import VideoReformatter

    converter, low, high = VideoReformatter(), 255, 0
    for frame in checked_frames(video):
        tick()
        if high - low <= BLANK_SPREAD:
            grey = converter.reformat(
                frame, _SIDE, _SIDE, "gray", interpolation="AREA"
            ).to_ndarray()
            low, high = min(low, int(grey.min())), max(high, int(grey.max()))
    return high - low <= BLANK_SPREAD
