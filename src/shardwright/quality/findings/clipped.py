"""Recordings that were too loud, so that their peaks are cut off flat."""

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import report_flags
from shardwright.quality.media.sound import loudness

COLUMNS = {"splits": ["clipped", "clipped_share"]}
REMEDIES = {"clipped": "Export these recordings again at a lower level, or remove them."}
FAULTS = {"clipped": ["clipped"]}

_TITLE = "Clipped sound"
_FLAT_SHARE = 0.005
#: The peaks of a quiet, low tone are flat by rounding alone.
_LOUD = 0.25


def find(inputs: Inputs) -> Result:
    """Count and name the examples that have such a recording."""
    if not (measures := inputs.measures):
        return Result(_TITLE)
    flags = (
        (measures.column(medium, "flat_share") >= _FLAT_SHARE)
        & (loudness(measures.column(medium, "swing"), medium.slot.leaf) >= _LOUD)
        for medium in measures.of_kind("sound")
    )
    return report_flags(inputs.profile, _TITLE, "clipped", flags)
