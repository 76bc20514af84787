"""Which of the files that a layout skips are a loss, as opposed to a README or a spare folder."""

import re
from collections.abc import Container
from posixpath import dirname

from shardwright.formats.profile import MAY_BE_AN_EXAMPLE
from shardwright.layouts.listing import is_about_the_data

#: Datasets come with such folders, and leave them out of their annotations on purpose.
_is_in_spare_folder = re.compile(
    r"(?i)(?:^|[/_. -])(?:test(?:ing)?|unlabell?ed|unsup\w*|extra|panoptic|stuff|masks?"
    r"|thumb\w*|previews?)(?![a-z])[^/]*/"
).search


def with_doubt(name: str, reason: str, used_folders: Container[str]) -> str:
    """Add to the reason for skipping a file what makes the gate count it as a loss."""
    is_spare = _is_in_spare_folder(name) and dirname(name) not in used_folders
    return reason if is_spare or is_about_the_data(name) else reason + MAY_BE_AN_EXAMPLE
