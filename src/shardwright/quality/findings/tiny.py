"""Icons and thumbnails among larger pictures. A dataset of small pictures has none."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import Flags, report_flags
from shardwright.quality.media.sizes import flag_sizes

COLUMNS = {"splits": ["tiny", "tiny_share"]}
REMEDIES = {"tiny": "Replace these pictures with larger ones, or remove them."}
FAULTS = {"tiny": ["tiny"]}

_LARGEST_SIDE = 64
_TIMES_SMALLER = 3


def find(inputs: Inputs) -> Result:
    """Count and name the examples that have such a picture."""
    flags = flag_sizes(inputs.profile, lambda heights, widths: np.sqrt(heights * widths), _is_tiny)
    return report_flags(inputs.profile, "Tiny pictures", "tiny", flags)


def _is_tiny(sides: NDArray[Any], sample: NDArray[Any]) -> Flags:
    usual = np.quantile(sample, 0.75)
    return np.asarray((sides <= _LARGEST_SIDE) & (sides * _TIMES_SMALLER < usual))
