"""Files that are reached through a link that leaves the input folder. The gate blocks them."""

import os

from shardwright.definition import Example
from shardwright.features.encoder import Noted
from shardwright.stores import is_remote

# Notes may be published, so this does not say where the link leads.
_REASON = "its file is reached through a link that leaves the input folder"


def leaves(folder: str, location: str) -> bool:
    """Tell whether a file really lies outside a folder, which may itself be a link."""
    if is_remote(location):
        return False
    return not f"{os.path.realpath(location)}/".startswith(
        os.path.join(os.path.realpath(folder), "")
    )


def noted_as_outside(example: Example) -> Example:
    """Give the example with a note of the kind "outside". It is still built."""
    return Noted(example, [("outside", "", _REASON)])
