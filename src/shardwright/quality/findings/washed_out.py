"""Pictures that are pale all over, overexposed, or without contrast."""

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import report_flags, unless_usual

COLUMNS = {"splits": ["washed_out", "washed_out_share"]}
REMEDIES = {"washed_out": "Look at these pictures, and remove those that show too little."}
FAULTS = {"washed_out": ["washed_out"]}

_TITLE = "Washed-out pictures"


def find(inputs: Inputs) -> Result:
    """Count and name the examples that have such a picture."""
    if not (measures := inputs.measures):
        return Result(_TITLE)
    flags = (
        unless_usual(measures.has(medium, "washed_out"), measures.is_usable(medium))
        for medium in measures.of_kind("picture")
    )
    return report_flags(inputs.profile, _TITLE, "washed_out", flags)
