"""The mean and the standard deviation of each channel of each picture feature, for normalising."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.formats.channel_stats import ChannelStats
from shardwright.quality.media import pictures
from shardwright.quality.media.measures import Measures

_PART = np.dtype([("pixels", "<f8"), ("mean", "<f8", 4), ("variance", "<f8", 4)])


def channel_stats(measures: Measures) -> dict[str, dict[str, ChannelStats]]:
    """Pool all pixels, by split and feature. Masks hold class numbers, and are left out."""
    found: dict[str, dict[str, ChannelStats]] = {}
    for medium in measures.of_kind("picture", "frames"):
        for split in measures.sizes:
            parts, channels = [], 0
            for block in measures.blocks(medium, split):
                parts.append(pictures.pooled(block))
                channels = max(channels, int(block["channels"].max()))
            pixels, mean, variance = pictures.pooled(np.array(parts, _PART))
            if pixels:
                stats = (_rounded(each[:channels]) for each in (mean, np.sqrt(variance)))
                found.setdefault(split, {})[medium.path] = ChannelStats(*stats)
    return found


def _rounded(values: NDArray[Any]) -> tuple[float, ...]:
    """Keep six digits, so that the order of the sums does not show."""
    return tuple(float(f"{value:.6g}") for value in values)
