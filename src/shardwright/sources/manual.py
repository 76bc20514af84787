"""Find and check the files that the user must supply."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice

from shardwright.errors import SourceError
from shardwright.sources.archives import members, tar
from shardwright.sources.archives.compression import kind_of
from shardwright.sources.archives.names import is_litter
from shardwright.sources.checksums import OTHER_DATA
from shardwright.sources.near_misses import near_misses
from shardwright.sources.source import Manual, Source, SourceDirs
from shardwright.stores import is_remote, store_for
from shardwright.stores.span import Span, keeping_files_open

_HEADERS_CHECKED = 2000
_HEADERS_CHECKED_IN_BUCKET = 8


def locate_manual(manuals: Iterable[Manual], dirs: SourceDirs) -> dict[Manual, str]:
    """Give the location of each manual file that is present. No file is opened."""
    found = {manual: next(copies_in(dirs.manual_dir, manual), None) for manual in manuals}
    return {manual: location for manual, location in found.items() if location}


def require_manual(manuals: Iterable[Manual], dirs: SourceDirs) -> dict[Manual, str]:
    """Locate all manual files, or raise one error that says everything that is wrong."""
    wanted = list(dict.fromkeys(manuals))
    found = locate_manual(wanted, dirs)
    problems = {
        manual: _problem(manual, found[manual]) if manual in found else _missing(manual, dirs)
        for manual in wanted
    }
    if not (failed := [manual for manual in wanted if problems[manual]]):
        return found
    lines = ["Some files must be supplied by hand, and are not ready:"]
    lines += (f"- {problems[manual]}" for manual in failed)
    lines += dict.fromkeys(manual.instructions.strip() for manual in failed if manual.instructions)
    which = "them" if found.keys().isdisjoint(failed) else "the right ones"
    lines.append(f"Put {which} in {dirs.manual_dir}, or name their folder with --manual-dir.")
    if any(manual in found and manual.size is not None for manual in failed):
        lines.append(OTHER_DATA)
    raise SourceError("\n".join(lines))


def copies_in(folder: str, source: Source) -> Iterator[str]:
    """List what a folder has under a source's names, best first. Empty folders do not count."""
    for name in (source.file_name, *source.alternatives):
        location = os.path.join(folder, name.rstrip("/"))
        store = store_for(location)
        if (not name.endswith("/") and store.stat(location)) or _has_content(location):
            yield location


def _has_content(folder: str) -> bool:
    if is_remote(folder):
        return bool(store_for(folder).children(folder))
    if not os.path.isdir(folder):
        return False
    with os.scandir(folder) as entries:
        return any(not is_litter(entry.name) for entry in entries)


def _missing(manual: Manual, dirs: SourceDirs) -> str:
    folder = dirs.manual_dir
    text = f"{manual.file_name} is missing. Looked for {os.path.join(folder, manual.file_name)}"
    if manual.alternatives:
        text += f", and in the same folder for {', '.join(manual.alternatives)}"
    misses = "".join(
        f"\n  Is it {miss}? Then move or rename it." for miss in near_misses(manual, folder)
    )
    return f"{text}.{misses}"


def _problem(manual: Manual, location: str) -> str | None:
    found = store_for(location).stat(location)
    if found is None or found.size == manual.size:
        return None
    damage = f"{location} is empty: it has 0 bytes." if not found.size else _tar_damage(location)
    if manual.size is None:
        return damage
    cause = damage or f"{location} has the wrong size."
    return f"{cause} Expected {manual.size:,} bytes, found {found.size:,}."


def _tar_damage(location: str) -> str | None:
    """Check a tar's first headers, or all of them if its end marker is missing."""
    span = Span.of(location)
    kind = kind_of(span.read(0, tar.BLOCK))
    if kind != "tar" and (kind or not location.endswith(".tar")):
        return None
    most = _HEADERS_CHECKED_IN_BUCKET if is_remote(location) else _HEADERS_CHECKED
    ends_well = span.length % tar.BLOCK == 0 and span.read(span.length - tar.BLOCK) == tar.END
    try:
        with keeping_files_open():
            for _ in islice(members(location), most if ends_well else None):
                pass
    except SourceError as error:
        return str(error)
    return None
