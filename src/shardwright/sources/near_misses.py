"""Where a missing manual file may have been put instead."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice

from shardwright.errors import ShardwrightError
from shardwright.sources.source import Manual
from shardwright.stores import is_remote, store_for

_MOST_FOLDERS = 40
_MOST_NAMES = 200
_ALIKE = 0.93


def near_misses(manual: Manual, manual_dir: str) -> list[str]:
    """Files nearby with its name, a name like it, or its pinned size."""
    wanted = os.path.basename(manual.file_name.rstrip("/"))
    misses = []
    for folder in _nearby(manual_dir):
        for child in _children(folder):
            location = f"{folder}/{child}"
            sized = manual.size and not is_remote(folder) and _size(location) == manual.size
            if not child.startswith(".") and (sized or _alike(wanted, child.rstrip("/"))):
                misses.append(location)
    return list(dict.fromkeys(misses))[:3]


def _nearby(manual_dir: str) -> Iterator[str]:
    """The folder, two levels below it, and the one above with its other children."""
    below = _subfolders(manual_dir)
    yield manual_dir
    yield from below
    yield from islice((inner for folder in below for inner in _subfolders(folder)), _MOST_FOLDERS)
    parent = os.path.dirname(manual_dir)
    if parent not in ("/", "gs:"):
        yield parent
        yield from _subfolders(parent)


def _subfolders(folder: str) -> list[str]:
    names = (child[:-1] for child in _children(folder) if child.endswith("/") and child[0] != ".")
    return [f"{folder}/{name}" for name in islice(names, _MOST_FOLDERS)]


def _children(folder: str) -> list[str]:
    with suppress(OSError, ShardwrightError):
        if is_remote(folder):
            return store_for(folder).children(folder)[:_MOST_NAMES]
        with os.scandir(folder) as entries:
            return sorted(e.name + "/" * e.is_dir() for e in islice(entries, _MOST_NAMES))
    return []


def _size(location: str) -> int | None:
    with suppress(OSError):
        return os.path.getsize(location) if os.path.isfile(location) else None
    return None


def _alike(wanted: str, name: str) -> bool:
    stem, other = (re.sub(r"[\W_]", "", text.lower().partition(".")[0]) for text in (wanted, name))
    if stem == other or (len(stem) >= 6 and stem in other):
        return True
    matcher = SequenceMatcher(None, stem, other)
    return matcher.real_quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE
