"""Pictures, sound and video that pass a build's quick check, but do not decode whole."""

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import report_flags

COLUMNS = {"splits": ["undecodable", "undecodable_share"]}
REMEDIES = {"undecodable": "Replace or remove the damaged files, and build again."}
FAULTS = {"undecodable": ["undecodable"]}

_TITLE = "Media that do not decode"


def find(inputs: Inputs) -> Result:
    """Count and name the examples that have such a file, anywhere in them."""
    if not (measures := inputs.measures):
        return Result(_TITLE)
    flags = (measures.column(medium, "undecodable") > 0 for medium in measures.media)
    return report_flags(inputs.profile, _TITLE, "undecodable", flags)
