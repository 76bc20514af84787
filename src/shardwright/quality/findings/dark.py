"""Pictures in which even the highlights are dark."""

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import report_flags, unless_usual

COLUMNS = {"splits": ["dark", "dark_share"]}
REMEDIES = {"dark": "Look at these pictures, and remove those that show too little."}
FAULTS = {"dark": ["dark"]}

_TITLE = "Dark pictures"


def find(inputs: Inputs) -> Result:
    """Count and name the examples that have such a picture."""
    if not (measures := inputs.measures):
        return Result(_TITLE)
    flags = (
        unless_usual(measures.has(medium, "dark"), measures.is_usable(medium))
        for medium in measures.of_kind("picture")
    )
    return report_flags(inputs.profile, _TITLE, "dark", flags)
