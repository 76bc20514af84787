"""Videos that show one shade from their first frame to their last."""

import numpy as np

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import Flags, add_limit, report_flags
from shardwright.quality.media.kinds import Medium
from shardwright.quality.media.measures import Measures
from shardwright.quality.media.pictures import BLANK_SPREAD

COLUMNS = {"splits": ["blank_videos", "blank_videos_share", "only_blank_video_share"]}
REMEDIES = dict.fromkeys(
    ("blank_videos", "only_blank_video"), "Export these videos again, or remove them."
)
FAULTS = {"blank": ["blank_videos", "only_blank_video"]}

_TITLE = "Blank videos"


def find(inputs: Inputs) -> Result:
    """Name the examples with a blank video. Those with no other count towards the limit."""
    measures = inputs.measures
    if not measures or not (media := measures.of_kind("video", "frames")):
        return Result(_TITLE)
    flags = [_is_blank(measures, medium) for medium in media]
    result = report_flags(inputs.profile, _TITLE, "blank", flags, "blank_videos")
    shows = [
        measures.column(medium, "items") > measures.column(medium, "blank")
        if medium.kind == "video"
        else (measures.column(medium, "items") > 0) & ~blank
        for medium, blank in zip(media, flags, strict=True)
    ]
    add_limit(
        result, inputs.profile, "only_blank_video_share", np.any(flags, 0) & ~np.any(shows, 0)
    )
    return result


def _is_blank(measures: Measures, medium: Medium) -> Flags:
    blank = measures.column(medium, "blank")
    if medium.kind == "video":
        return blank > 0
    items, low, high = (measures.column(medium, name) for name in ("items", "low", "high"))
    return np.asarray((blank > 0) & (blank == items) & (high - low <= BLANK_SPREAD))
