"""The copies that a version keeps of the suites that were given to its last validation."""

import os
from collections.abc import Sequence

from shardwright.formats import names
from shardwright.settings import location
from shardwright.stores import store_for
from shardwright.stores.local import TEMPORARY_SUFFIX

FOLDER = f"{names.QUALITY}/given"


def keep(folder: str, suites: Sequence[str]) -> None:
    """Copy `suites` into the version, in place of the others. They may be its own copies."""
    copies = {
        f"{folder}/{FOLDER}/{number:03}/{os.path.basename(suite)}": store_for(suite).read(suite)
        for number, suite in enumerate(dict.fromkeys(map(location, suites)))
    }
    for copy, data in copies.items():
        store_for(folder).write(copy, data)
    for other in set(kept(folder)) - copies.keys():
        store_for(folder).delete(other)


def kept(folder: str) -> list[str]:
    """Give the locations of the copies, in the order in which they applied."""
    found = (name for name, _ in store_for(folder).walk(f"{folder}/{FOLDER}"))
    return sorted(f"{folder}/{FOLDER}/{n}" for n in found if not n.endswith(TEMPORARY_SUFFIX))
