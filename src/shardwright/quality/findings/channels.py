"""Each channel's mean and standard deviation, for normalising."""

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.media.channels import channel_stats
from shardwright.quality.media.kinds import media_of
from shardwright.quality.report.blocks import Table, Text

COLUMNS: dict[str, list[str]] = {}
REMEDIES: dict[str, str] = {}
FAULTS: dict[str, list[str]] = {}

_QUICK = (
    "This was a quick check: pictures, sound and video were not decoded, but for the sample that "
    "the build checks. Validate with --deep to find those that are damaged, blank or nearly the "
    "same, and to measure the channels."
)


def find(inputs: Inputs) -> Result:
    """Show them for each picture feature and split, or say that nothing was decoded."""
    if not inputs.measures:
        is_quick = not inputs.deep and media_of(inputs.profile.features)
        return Result("Quick check", [Text(_QUICK)] if is_quick else [])
    found = [
        (path, split, stats)
        for split, by_feature in channel_stats(inputs.measures).items()
        for path, stats in by_feature.items()
    ]
    cells = [
        [path, split, *(", ".join(f"{value:.4g}" for value in moment) for moment in stats)]
        for path, split, stats in found
    ]
    return Result("Channels", [Table(("Feature", "Split", "Mean", "Standard deviation"), cells)])
