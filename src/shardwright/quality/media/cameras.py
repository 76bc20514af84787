"""The measures of an episode's camera: those of its pictures, and how long they stay the same."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features import Image
from shardwright.quality.media import pictures

#: With the first step and the length of the longest stretch of frames that look the same.
MEASURES = np.dtype([*pictures.MEASURES.descr, ("still_from", "<u4"), ("still", "<u4")])

#: In levels of a thumbnail. H.264 at CRF 35 changes a repeated frame by up to 5.
#: A change here needs a new store.FORMAT_VERSION.
_UNCHANGED = 8


def measure(
    examples: Sequence[Sequence[bytes]], leaf: Image, into: NDArray[Any], tick: Callable[[], object]
) -> None:
    """Fill a row of measures for each episode, from its encoded frames."""
    for at, files in enumerate(examples):
        if files:
            frames = pictures.measure_each(files, leaf, pictures.WITH_THUMBNAIL, tick)
            pictures.combine(frames, into[at : at + 1])
            into["still_from"][at], into["still"][at] = _longest_still(frames)


def _longest_still(frames: NDArray[Any]) -> tuple[int, int]:
    """Compare each frame with the first of its stretch, so that a slow drift ends one too."""
    thumbnails, start, best = frames["thumbnail"].astype(np.int16), 0, (0, 0)
    for at, shows_nothing in enumerate((frames["blank"] | frames["undecodable"]).tolist()):
        if shows_nothing:
            start = at + 1
        elif np.abs(thumbnails[at] - thumbnails[start]).max() > _UNCHANGED:
            start = at
        if at + 1 - start > best[1]:
            best = start, at + 1 - start
    return best
