"""Telling a version's own files from those that a user has put beside them."""

import os
import re
from contextlib import suppress

from shardwright.formats import names
from shardwright.stores import is_remote, store_for
from shardwright.stores.local import TEMPORARY_SUFFIX

_METADATA = (names.DATASET_INFO, names.MANIFEST, names.FEATURES, "features.tfds.json", "LICENSE")
_OWN = re.compile(
    rf"({names.QUALITY}|{names.ASSETS})/.*"
    r"|[^/]+-\d{5,}-of-\d{5,}"  # Shards and their indexes.
    r"|[^/]+\.labels\.txt|metadata\.json"
    rf"|.*{re.escape(TEMPORARY_SUFFIX)}"
)


def is_own_file(name: str) -> bool:
    """Tell whether a file in a version's folder is of a kind that a build writes."""
    return name in _METADATA or bool(_OWN.fullmatch(name))


def delete_version(folder: str) -> None:
    """Delete a version, and its folder unless files of the user's are left in it."""
    store = store_for(folder)
    store.delete(f"{folder}/{names.DATASET_INFO}")  # First, so that no reader finds half of it.
    for name, _ in list(store.walk(folder)):
        if is_own_file(name):
            store.delete(f"{folder}/{name}")
    for inner, _, _ in () if is_remote(folder) else os.walk(folder, topdown=False):
        with suppress(OSError):  # It is not empty.
            os.rmdir(inner)
