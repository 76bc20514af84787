"""Pictures without a sharp edge, where the others of their feature have some."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import Flags, report_flags, unless_usual

COLUMNS = {"splits": ["blurred", "blurred_share"]}
REMEDIES = {"blurred": "Look at these pictures, and remove those that show too little."}
FAULTS = {"blurred": ["blurred"]}

_TITLE = "Blurred pictures"
#: In the softness of `media.pictures`. Between the two, the feature's other pictures decide:
#: what a microscope gives at its best would be blurred among snapshots.
_ALWAYS_SHARP, _ALWAYS_BLURRED = 3.6, 7.2
_TIMES_THE_USUAL = 1.45


def find(inputs: Inputs) -> Result:
    """Count and name the examples that have such a picture, or a sequence mostly of them."""
    if not (measures := inputs.measures):
        return Result(_TITLE)
    flags = (_is_blurred(measures.column(each, "softness")) for each in measures.of_kind("picture"))
    return report_flags(inputs.profile, _TITLE, "blurred", flags)


def _is_blurred(softness: NDArray[Any]) -> Flags:
    others = softness[(softness > 0) & (softness < _ALWAYS_BLURRED)]
    usual = np.quantile(others, 0.75) if others.size else _ALWAYS_BLURRED
    limit = np.clip(_TIMES_THE_USUAL * usual, _ALWAYS_SHARP, _ALWAYS_BLURRED)
    return unless_usual(softness > limit, softness > 0)
