"""Pictures of one shade all over, as a failed capture or export leaves them."""

import numpy as np

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import Flags, add_limit, report_flags
from shardwright.quality.media.kinds import Medium
from shardwright.quality.media.measures import Measures
from shardwright.quality.media.pictures import BLANK_SPREAD

COLUMNS = {"splits": ["blank_pictures", "blank_pictures_share", "only_blank_share"]}
REMEDIES = dict.fromkeys(
    ("blank_pictures", "only_blank"), "Export these pictures again, or remove them."
)
FAULTS = {"blank": ["blank_pictures", "only_blank"]}

_TITLE = "Blank pictures"


def find(inputs: Inputs) -> Result:
    """Name the examples with a blank picture. Those with no other count towards the limit."""
    measures = inputs.measures
    if not measures or not (media := measures.of_kind("picture")):
        return Result(_TITLE)
    flags = (_has_blank(measures, medium) for medium in media)
    result = report_flags(inputs.profile, _TITLE, "blank", flags, "blank_pictures")
    if any(medium.is_camera for medium in media):
        return result
    blanks = [measures.column(medium, "blank") for medium in media]
    items = np.sum([measures.column(medium, "items") for medium in media], 0)
    only_blank = (np.sum(blanks, 0) == items) & (items > 0)
    if only_blank[items > 0].all():
        # Swatches of colour are made on purpose, unless they are all black or white.
        low, high = (measures.column(media[0], end)[only_blank] for end in ("low", "high"))
        only_blank &= ((high <= BLANK_SPREAD) | (low >= 255 - BLANK_SPREAD)).all()
    add_limit(result, inputs.profile, "only_blank_share", only_blank)
    return result


def _has_blank(measures: Measures, medium: Medium) -> Flags:
    """Leave a camera that is mostly blank to the finding on cameras, which knows of padding."""
    flags = measures.column(medium, "blank") > 0
    return flags & ~measures.is_mostly(medium, "blank") if medium.is_camera else flags
