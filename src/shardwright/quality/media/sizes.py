"""The sizes of pictures, which the profile has without any decoding."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.media.kinds import media_of
from shardwright.quality.profile import Profile, flatten

_SAMPLE = 100_000

#: Gives a number for each picture, from the heights and the widths.
Measure = Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]


def flag_sizes(profile: Profile, measure: Measure, is_odd: Measure) -> Iterator[NDArray[np.bool_]]:
    """Flag, for each picture feature, the examples that have a picture of an odd size.

    `is_odd` is given the measures of some pictures, and those of a sample of the whole feature.
    """
    total = sum(profile.sizes.values())
    for medium in media_of(profile.features):
        if medium.kind == "picture":
            step = total // _SAMPLE + 1
            parts = [
                values[::step].copy() for values, _ in _measured(profile, medium.path, measure)
            ]
            sample, flags = np.concatenate([np.empty(0), *parts]), np.zeros(total, bool)
            for values, places in _measured(profile, medium.path, measure) if sample.size else ():
                flags[places[is_odd(values, sample)]] = True
            yield flags


def _measured(profile: Profile, path: str, measure: Measure) -> Iterator[tuple[NDArray[Any], ...]]:
    """Yield the measures of a batch of pictures, and the places of their examples."""
    start = 0
    for split, size in profile.sizes.items():
        for first, table in profile.batches(split, [f"{path}:height", f"{path}:width"]):
            (heights, rows), (widths, _) = map(flatten, table.columns)
            yield measure(heights.to_numpy() * 1.0, widths.to_numpy() * 1.0), start + first + rows
        start += size
