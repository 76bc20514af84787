"""Recordings in which nothing can be heard."""

import numpy as np

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import add_limit, report_flags
from shardwright.quality.media.sound import loudness

COLUMNS = {"splits": ["silent", "silent_share", "only_silent_share"]}
REMEDIES = dict.fromkeys(("silent", "only_silent"), "Record or export these again, or remove them.")
FAULTS = {"silent": ["silent", "only_silent"]}

_TITLE = "Silent sound"
#: 60 dB below full scale.
_AUDIBLE = 0.001


def find(inputs: Inputs) -> Result:
    """Name the examples with a silent feature. Those with no other count towards the limit."""
    measures = inputs.measures
    if not measures or not (media := measures.of_kind("sound")):
        return Result(_TITLE)
    heard = [loudness(measures.column(each, "swing"), each.slot.leaf) >= _AUDIBLE for each in media]
    flags = [
        measures.is_usable(each) & ~is_heard for each, is_heard in zip(media, heard, strict=True)
    ]
    result = report_flags(inputs.profile, _TITLE, "silent", flags)
    add_limit(result, inputs.profile, "only_silent_share", np.any(flags, 0) & ~np.any(heard, 0))
    return result
