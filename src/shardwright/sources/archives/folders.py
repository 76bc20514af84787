"""List a folder as if it were an archive."""

import os
from collections.abc import Iterator

from shardwright.sources.archives.names import is_litter
from shardwright.stores import Stat, is_remote, store_for


def is_folder(location: str) -> bool:
    """Tell whether a location is a folder, or a prefix with objects below it."""
    if not is_remote(location):
        return os.path.isdir(location)
    store = store_for(location)
    return store.stat(location) is None and bool(store.children(location))


def children(folder: str) -> list[str]:
    """List a folder's own files and subfolders, without litter. A subfolder ends in a slash."""
    return [name for name in store_for(folder).children(folder) if not is_litter(name.rstrip("/"))]


def files_below(folder: str) -> Iterator[tuple[str, Stat]]:
    """List all files by sorted relative name, without litter. Links are followed."""
    if not is_remote(folder):
        return _walk(folder, "", ())
    found = store_for(folder).walk(folder)
    return (file for file in found if not any(map(is_litter, file[0].split("/"))))


def _walk(folder: str, prefix: str, above: tuple[object, ...]) -> Iterator[tuple[str, Stat]]:
    status = os.stat(folder)
    identity = (status.st_dev, status.st_ino)
    if identity in above:
        return
    for name in children(folder):
        if name.endswith("/"):
            yield from _walk(f"{folder}/{name[:-1]}", prefix + name, (*above, identity))
        elif found := store_for(folder).stat(f"{folder}/{name}"):
            yield prefix + name, found
