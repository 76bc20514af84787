"""A folder, read as if it were an archive."""

import os
from collections.abc import Iterator

from shardwright.sources.archives.names import is_litter
from shardwright.stores import Stat, is_remote, store_for


def is_folder(location: str) -> bool:
    if not is_remote(location):
        return os.path.isdir(location)
    store = store_for(location)
    return store.stat(location) is None and bool(store.children(location))


def files_below(folder: str) -> Iterator[tuple[str, Stat]]:
    """Sorted by relative name, without litter. Links to files and to folders are followed."""
    if not is_remote(folder):
        return _walk(folder, "", ())
    found = store_for(folder).walk(folder)
    return (file for file in found if not any(map(is_litter, file[0].split("/"))))


def _walk(folder: str, prefix: str, above: tuple[object, ...]) -> Iterator[tuple[str, Stat]]:
    status = os.stat(folder)
    identity = (status.st_dev, status.st_ino)
    if identity in above:
        return
    store = store_for(folder)
    for child in store.children(folder):
        name = child.rstrip("/")
        if is_litter(name):
            continue
        if name != child:
            yield from _walk(f"{folder}/{name}", prefix + child, (*above, identity))
        elif found := store.stat(f"{folder}/{name}"):
            yield prefix + name, found
