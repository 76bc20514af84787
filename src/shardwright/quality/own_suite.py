"""The copy of its definition's suite that a version keeps, to be validated without it."""

import os
from contextlib import suppress

from shardwright.errors import NotFoundError, UsageError
from shardwright.formats import names
from shardwright.stores import store_for
from shardwright.stores.local import TEMPORARY_SUFFIX

FOLDER = f"{names.QUALITY}/suite"


def keep(folder: str, suite: str | None) -> None:
    """Copy `suite` into the version, in place of any other. An unreadable one is kept empty."""
    store = store_for(folder)
    name = os.path.basename(suite or "")
    if suite:
        store.write(f"{folder}/{FOLDER}/{name}", _read(suite) or b"")
    for other in set(store.children(f"{folder}/{FOLDER}")) - {name}:
        store.delete(f"{folder}/{FOLDER}/{other}")


def differs(folder: str, suite: str) -> bool:
    """Tell whether `suite` can be read, and differs from the version's copy."""
    return _read(suite) not in (None, _read(f"{folder}/{FOLDER}/{os.path.basename(suite)}"))


def _read(location: str) -> bytes | None:
    with suppress(NotFoundError, OSError):
        return store_for(location).read(location)
    return None


def kept(folder: str) -> list[str]:
    """Give the location of the version's copy, in a list that is empty if it has none."""
    found = []
    for name, file in store_for(folder).walk(f"{folder}/{FOLDER}"):
        if name.endswith(TEMPORARY_SUFFIX):
            continue
        if not file.size:
            raise UsageError(
                f"The definition of {folder} names the suite {name}, which was missing or empty "
                "when it was last read. Restore it, and give `validate` the definition's file."
            )
        found.append(f"{folder}/{FOLDER}/{name}")
    return found
