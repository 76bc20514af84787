"""Find the files that a glob pattern or a brace range names, in any store."""

import glob
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase

from shardwright.errors import NotFoundError, UsageError
from shardwright.sources.archives.folders import files_below
from shardwright.stores import Stat, is_remote, store_for

MOST_NAMES = 1_000_000

_BRACES = re.compile(r"\{(?:(\d{1,18})\.\.(\d{1,18})|([^{}]*,[^{}]*))\}")
_WILDCARD = re.compile(r"[*?]|\[[^/]+\]")
_THREADS = 16


def is_pattern(location: str) -> bool:
    """Tell whether a location is a pattern. A file or folder of that very name comes first."""
    if not (_BRACES.search(location) or _WILDCARD.search(location)):
        return False
    return bool(_split(location)[1])


def stem(location: str) -> str:
    """Give what stays the same in a pattern's file names, or else its folder."""
    if not is_pattern(location):
        return location
    folder, parts = _split(location)
    start = re.split(r"[*?\[{]", parts[0])[0].rstrip("-_. 0123456789")
    return folder if start.lower() in ("", "train", "data", "part", "shard") else start


def expand(pattern: str) -> dict[str, Stat]:
    """List a pattern's files. Each name or pattern that its braces stand for must have some."""
    folder, parts = _split(pattern)
    names = _without_braces("/".join(parts))
    with ThreadPoolExecutor(_THREADS) as pool:
        each = pool.map if is_remote(pattern) else map
        found = {}
        # In batches, so that a range that is far too long fails at its first gap.
        for start in range(0, len(names), 16 * _THREADS):
            batch = names[start : start + 16 * _THREADS]
            for files in each(lambda name: _matching(folder, name), batch):
                found.update(files)
    return found


def _split(location: str) -> tuple[str, list[str]]:
    """Part a location into the folder that is meant literally, and the rest."""
    parts = location.split("/")
    first = 3 if is_remote(location) else 1
    for index, part in enumerate(parts[first:], first):
        is_special = "{" in part or _WILDCARD.search(part)
        if is_special and not _exists("/".join(parts[: index + 1])):
            return "/".join(parts[:index]), parts[index:]
    return location, []


def _exists(location: str) -> bool:
    if not is_remote(location):
        return os.path.lexists(location)
    store = store_for(location)
    return bool(store.stat(location) or store.children(location))


def _without_braces(pattern: str) -> list[str]:
    names = [pattern]
    while match := _BRACES.search(names[0]):
        first, last, listed = match.groups()
        count = listed.count(",") + 1 if listed else abs(int(last) - int(first)) + 1
        if count * len(names) > MOST_NAMES:
            raise UsageError(f"{pattern} stands for more than {MOST_NAMES:,} files. Narrow it.")
        if listed:
            choices = listed.split(",")
        else:
            low, high = sorted((int(first), int(last)))
            width = max(len(end) if end != "0" and end[0] == "0" else 0 for end in (first, last))
            choices = [str(number).zfill(width) for number in range(low, high + 1)]
        names = [name.replace(match[0], choice, 1) for name in names for choice in choices]
    return names


def _matching(folder: str, pattern: str) -> dict[str, Stat]:
    store, location = store_for(f"{folder}/"), f"{folder}/{pattern}"
    if not _WILDCARD.search(pattern):
        if stat := store.stat(location):
            return {location: stat}
        raise NotFoundError(f"There is no file {location}. Check what the braces stand for.")
    if is_remote(location) or "**" in pattern:  # `glob` would follow links in circles.
        below = files_below(folder) if _exists(folder) else ()
        found = {name: stat for name, stat in below if _fits(name.split("/"), pattern.split("/"))}
    else:
        names = glob.glob(pattern, root_dir=f"{folder}/")
        found = {name: stat for name in names if (stat := store.stat(f"{folder}/{name}"))}
    if not found:
        raise NotFoundError(f"No file matches {location}. Check the pattern, or name the folder.")
    return {f"{folder}/{name}": found[name] for name in sorted(found)}


def _fits(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Match a path as a shell does: `**` is any number of folders, and hidden names are missed."""
    if not parts or not pattern:
        return not parts and list(pattern) in ([], ["**"])
    if pattern[0] == "**":
        return _fits(parts, pattern[1:]) or (parts[0][0] != "." and _fits(parts[1:], pattern))
    is_hidden = parts[0].startswith(".") and not pattern[0].startswith(".")
    return not is_hidden and fnmatchcase(parts[0], pattern[0]) and _fits(parts[1:], pattern[1:])
