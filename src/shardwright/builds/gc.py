"""Finding, and freeing, what builds leave behind. Only folders of our own making are looked at."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Literal, NamedTuple

from shardwright.errors import ShardwrightError
from shardwright.sources import cache
from shardwright.sources.cache_guard import claiming
from shardwright.stores import store_for
from shardwright.versions import finder
from shardwright.versions.bucket import Bucket, is_published
from shardwright.versions.data_dir import (
    BuildLock,
    build_id,
    partial_builds,
    partial_folder,
    unfinished_builds,
    work_folder,
)
from shardwright.versions.files import delete_version
from shardwright.versions.manifest import Manifest
from shardwright.versions.verdict import is_refused
from shardwright.versions.version import Version, is_finished

Kind = Literal["work", "slice", "download", "version"]


class Leftover(NamedTuple):
    """A folder that a build or a download left, and whether it is still needed."""

    kind: Kind
    name: str
    location: str
    size: int
    #: Whether it goes when freeing is asked for.
    unneeded: bool
    reason: str


def collect(
    data_dir: str, download_dir: str, *, free: bool = False, everything: bool = False
) -> list[Leftover]:
    """List the leftovers, and with `free` delete the unneeded ones.

    With `everything`, what may still be of use counts as unneeded. What a run is using never does.
    """
    built = list(_finished(data_dir))
    found: list[Leftover] = []

    def judge(kind: Kind, name: str, folder: str, unneeded: bool, reason: str) -> None:
        """Record a leftover, and free it if asked. The caller holds the folder's lock."""
        found.append(Leftover(kind, name, folder, _size(folder), unneeded, reason))
        if free and unneeded:
            store_for(folder).delete_tree(folder)

    in_use = False
    for build in unfinished_builds(data_dir):
        folder = work_folder(data_dir, build)
        with _claimed(data_dir, build) as idle:
            if not idle:
                verdict = False, "its build is running"
            else:
                verdict = True, "its build stopped, and would resume from here"
            in_use |= not verdict[0]
            judge("work", build.replace("@", "/"), folder, *verdict)
    for build in partial_builds(data_dir):
        folder = partial_folder(data_dir, build)
        with _claimed(data_dir, build) as idle:
            if not idle:
                verdict = False, "its build is running"
            elif whole := _whole_of(folder, built):
                verdict = True, f"{whole.reference} is built, with these splits whole"
            else:
                verdict = everything, "the whole splits are not built"
            judge("slice", build.replace("@", "/"), folder, *verdict)
    users = _users_of_sources(built)
    for entry in cache.entries(download_dir):
        note = cache.read_note(entry.state)
        with claiming(download_dir) as unused, entry.locked() as idle:
            if in_use or not (unused and idle):
                verdict = False, "a running build may need it"
            elif not entry.name:
                verdict = True, "it is unfinished, and would resume from here"
            elif user := users.get(note.get("sha256")) or users.get((note.get("url"), entry.name)):
                verdict = True, f"{user} is built from it"
            else:
                verdict = everything, "no finished dataset here is built from it yet"
            judge("download", note.get("url") or entry.name, entry.folder, *verdict)
    return found


def old_versions(
    data_dir: str, bucket: Bucket, keep: int, *, free: bool = False, name: str | None = None
) -> list[Leftover]:
    """List each dataset's versions but for its newest `keep`, or those of the dataset `name`.

    With `free`, those are deleted whose very content the bucket holds, whole and not withdrawn.
    """
    references = finder.versions_of(data_dir, name) if name else finder.all_versions(data_dir)
    found = []
    for _, newest_first in groupby(references, lambda each: (each.name, each.config)):
        versions = [(each, Version(f"{data_dir}/{each.path}")) for each in newest_first]
        standing = [pair for pair in versions if _stands(pair[1])]
        for reference, version in standing[keep:]:
            with _claimed(data_dir, build_id(reference)) as idle:
                is_safe = idle and _is_in_bucket(version, Version(bucket.folder(reference)))
                reason = f"it is published in {bucket}" if is_safe else "this may be its only copy"
                size = _size(version.folder)
                found.append(
                    Leftover("version", str(reference), version.folder, size, is_safe, reason)
                )
                if free and is_safe:
                    delete_version(version.folder)
    return found


def _stands(version: Version) -> bool:
    with suppress(ShardwrightError):
        return not (version.withdrawal or is_refused(version))
    return False


def _is_in_bucket(version: Version, published: Version) -> bool:
    if not is_finished(published.folder) or is_published(version.folder, version.reference):
        return False
    if os.path.realpath(version.folder) == os.path.realpath(published.folder):
        return False  # A link makes one copy look like two.
    here, there = _manifest(version.folder), _manifest(published.folder)
    if not (here and there) or here.fingerprint() != there.fingerprint() or not _stands(published):
        return False
    sizes = {name: found.size for name, found in store_for(published.folder).walk(published.folder)}
    return all(sizes.get(name) == record.size for name, record in there.all_files().items())


@contextmanager
def _claimed(data_dir: str, build: str) -> Iterator[bool]:
    lock = BuildLock(data_dir, build)
    try:
        yield lock.acquire()
    finally:
        lock.release()


def _finished(data_dir: str) -> Iterator[Manifest]:
    for reference in finder.all_versions(data_dir):
        if manifest := _manifest(f"{data_dir}/{reference.path}"):
            yield manifest


def _manifest(folder: str) -> Manifest | None:
    with suppress(ShardwrightError):  # One that cannot be read is no ground for freeing anything.
        return Version(folder).manifest
    return None


def _whole_of(folder: str, built: list[Manifest]) -> Manifest | None:
    part = _manifest(folder)
    for whole in built:
        if part and whole.reference == part.reference and part.splits.keys() <= whole.splits.keys():
            return whole
    return None


def _users_of_sources(built: list[Manifest]) -> dict[object, str]:
    """Name a version built from each source, by the source's hash or else its URL and name."""
    return {
        source.sha256 or (source.url, cache.stored_name(source.name)): str(manifest.reference)
        for manifest in built
        for split in manifest.splits.values()
        for source in split.sources
    }


def _size(folder: str) -> int:
    return sum(found.size for _, found in store_for(folder).walk(folder))
