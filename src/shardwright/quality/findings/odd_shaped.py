"""Strips and banners among pictures of another shape. Lines of text are all long, and pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import Flags, report_flags
from shardwright.quality.media.sizes import flag_sizes

COLUMNS = {"splits": ["odd_shaped", "odd_shaped_share"]}
REMEDIES = {"odd_shaped": "Crop these pictures, or remove them."}
FAULTS = {"odd_shaped": ["odd_shaped"]}

_LEAST_ODD_RATIO = 3
_TIMES_THE_USUAL = 2


def find(inputs: Inputs) -> Result:
    """Count and name the examples that have such a picture."""
    flags = flag_sizes(inputs.profile, _longer_to_shorter, _is_odd)
    return report_flags(inputs.profile, "Odd-shaped pictures", "odd_shaped", flags)


def _longer_to_shorter(heights: NDArray[Any], widths: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.maximum(heights, widths) / np.minimum(heights, widths))


def _is_odd(ratios: NDArray[Any], sample: NDArray[Any]) -> Flags:
    return np.asarray(ratios > max(_LEAST_ODD_RATIO, _TIMES_THE_USUAL * np.median(sample)))
