"""Find where a missing manual file may have been put instead."""

import os
import re
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice

from shardwright.errors import ShardwrightError
from shardwright.sources.source import Manual
from shardwright.stores import is_remote, store_for

_MOST_FOLDERS = 40
_MOST_NAMES = 200


def near_misses(manual: Manual, manual_dir: str) -> list[str]:
    """Find up to three files nearby that have a similar name, or the pinned size."""
    below = _subfolders([manual_dir])
    parent = os.path.dirname(manual_dir)
    # Neither a disk's root nor the list of all buckets is searched.
    above = [parent] if "/" in parent.removesuffix("/") else []
    folders = [manual_dir, *below, *_subfolders(below), *above, *_subfolders(above)]
    nearby = (path for folder in dict.fromkeys(folders) for path in _children(folder))
    return list(islice((path for path in nearby if _resembles(manual, path)), 3))


def _subfolders(folders: list[str]) -> list[str]:
    found = (path[:-1] for folder in folders for path in _children(folder) if path.endswith("/"))
    return list(islice(found, _MOST_FOLDERS))


def _children(folder: str) -> list[str]:
    names = []
    with suppress(OSError, ShardwrightError):
        if is_remote(folder):
            names = store_for(folder).children(folder)[:_MOST_NAMES]
        else:  # The folder may be huge, so its listing is cut short.
            with os.scandir(folder) as entries:
                names = sorted(e.name + "/" * e.is_dir() for e in islice(entries, _MOST_NAMES))
    return [f"{folder}/{name}" for name in names if not name.startswith(".")]


def _resembles(manual: Manual, path: str) -> bool:
    wanted, found = _stem(manual.file_name), _stem(path)
    if (len(wanted) >= 6 and wanted in found) or get_close_matches(wanted, [found], cutoff=0.93):
        return True
    is_file = not is_remote(path) and os.path.isfile(path)
    return is_file and os.path.getsize(path) == manual.size


def _stem(path: str) -> str:
    name = os.path.basename(path.rstrip("/"))
    return re.sub(r"[\W_]", "", name.lower().partition(".")[0])
