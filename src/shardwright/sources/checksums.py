"""Check a source against its pins: size first, then SHA-256."""

import hashlib
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import BinaryIO

from shardwright.errors import SourceError
from shardwright.formats.documents import Json
from shardwright.progress import BYTES, Advance, Progress, silent
from shardwright.sources import cache
from shardwright.sources.archives import open_decompressed
from shardwright.sources.archives.folders import files_below, is_folder
from shardwright.sources.source import Download, Source, SourceDirs, SourceRecord, as_found
from shardwright.sources.urls import is_fetched, public_url
from shardwright.stores import is_remote, store_for
from shardwright.stores.cluster import cluster_for_source

OTHER_DATA = "To build from other data on purpose, give it a name of its own with --as NAME."
#: A file up to this size is hashed at once, even when its size already misses the pin.
SMALL = 64 << 20

#: Less than this is hashed here sooner than a cluster starts on it.
_WORTH_A_JOB = 1 << 20
_locks: dict[str, threading.Lock] = {}


class PinMismatchError(SourceError):
    """A file has other bytes than the pinned ones."""


def verify(
    source: Source,
    location: str,
    dirs: SourceDirs,
    progress: Progress,
    *,
    hash_unpinned: bool = False,
) -> SourceRecord:
    """Check a file against its pins, and describe it. A folder has no pins."""
    source = as_found(source, location)
    remote = isinstance(source, Download) and is_fetched(source.url)
    url = public_url(source.url) if isinstance(source, Download) and remote else None
    if is_folder(location):
        return SourceRecord(source.file_name, url)
    with _locked(location, progress):
        file = HashedFile(location, dirs, progress)
        if problem := mismatch(source, file):
            raise SourceError(
                f"{location} is not the {source.file_name} that the definition pins: {problem}. "
                f"It is damaged, or another release: get it again. {OTHER_DATA}"
            )
        hashed = hash_unpinned or source.sha256 or content_pin(source)
        return SourceRecord(source.file_name, url, file.size, file.sha256() if hashed else None)


def hash_on_cluster(
    found: Mapping[Source, str],
    dirs: SourceDirs,
    progress: Progress,
    *,
    hash_unpinned: bool = False,
) -> None:
    """Have a cluster, if there is one, find the hashes that `verify` will need of remote files."""
    sources = {at: as_found(source, at) for source, at in found.items() if cluster_for_source(at)}
    with ExitStack() as locks:
        files = []
        for location, source in sorted(sources.items()):
            if (hash_unpinned or source.sha256 or content_pin(source)) and not is_folder(location):
                locks.enter_context(_locked(location, progress))
                file = HashedFile(location, dirs)
                if "sha256" not in file.known and source.size in (None, file.size):
                    files.append(file)
        total = sum(file.size for file in files)
        if total <= _WORTH_A_JOB or not (cluster := cluster_for_source(files[0].location)):
            return
        with progress("Checking the sources", total, BYTES) as advance:
            calls = (partial(_sha256, file.location, content=False) for file in files)
            hashes = cluster.map("hashing a source", calls, advance)
            for sha256, file in zip(hashes, files, strict=True):
                file.remember(sha256=sha256)
                advance(file.size)


def stamp(location: str) -> str:
    """Give a token that changes when a file, or any file of a folder, does. Reads no content."""
    if found := store_for(location).stat(location):
        return f"{found.size}-{found.revision}"
    if not is_folder(location):
        raise _gone(location)
    digest = hashlib.sha256()
    for name, found in files_below(location):
        digest.update(
            f"{name}\0{found.size}\0{found.revision}\0".encode("utf-8", "surrogateescape")
        )
    return digest.hexdigest()[:32]


class HashedFile:
    """A file's hashes, computed on first use and remembered until the file changes."""

    def __init__(self, location: str, dirs: SourceDirs, progress: Progress = silent) -> None:
        found = store_for(location).stat(location)
        if found is None:
            raise _gone(location)
        self.location = location
        self.size = found.size
        self._progress = progress if self.size > SMALL else silent
        self._note = cache.hashes_location(dirs.download_dir, location)
        self._revision = self._current_revision()
        note = cache.read_note(self._note)
        self.known: Json = note.get("hashes", {}) if note.get("revision") == self._revision else {}

    def sha256(self, *, content: bool = False) -> str:
        """Give the SHA-256 of the file's bytes, or of its decompressed content."""
        key = "content_sha256" if content else "sha256"
        if key not in self.known:
            title = f"Checking {os.path.basename(self.location)}"
            call = partial(_sha256, self.location, content=content)
            with self._progress(title, None if content else self.size, BYTES) as advance:
                if self.size > _WORTH_A_JOB and (cluster := cluster_for_source(self.location)):
                    [found] = cluster.map("hashing a source", [call], advance)
                else:
                    found = call(advance)
            self.remember(**{key: found})
        return str(self.known[key])

    def remember(self, **hashes: str) -> None:
        """Save hashes for later runs."""
        if self._current_revision() != self._revision:
            raise SourceError(
                f"{self.location} changed while it was checked. Run again once it is whole."
            )
        self.known.update(hashes)
        with suppress(OSError):  # A read-only download dir costs time, and nothing else.
            cache.write_note(self._note, {"revision": self._revision, "hashes": self.known})

    def _current_revision(self) -> str:
        # A copy can keep the size and modification time of the file it replaces, but not this.
        changed = 0 if is_remote(self.location) else os.stat(self.location).st_ctime_ns
        return f"{stamp(self.location)}-{changed}"


def content_pin(source: Source) -> str | None:
    """Give the pinned hash of a source's decompressed content, if it has one."""
    return source.content_sha256 if isinstance(source, Download) else None


def mismatch(source: Source, file: HashedFile) -> str | None:
    """Say how a file misses its pins, or give None when it fits them."""
    content = content_pin(source)
    right_size = source.size in (None, file.size)
    if right_size and (file.sha256() == source.sha256 if source.sha256 else not content):
        return None
    with suppress(SourceError):  # What cannot be unpacked is no match.
        if content and file.sha256(content=True) == content:
            return None
    found = file.sha256() if file.size <= SMALL else file.known.get("sha256")
    return difference(source, file.size, found)


def difference(source: Source, size: int, sha256: str | None = None) -> str:
    """Word a source's pins beside the size and hash that were found."""
    content = content_pin(source)
    expected = _described(source.size, source.sha256)
    if content and not source.sha256:
        expected = f"content with SHA-256 {content}"
    return f"expected {expected}, found {_described(size, sha256)}"


def _described(size: int | None, sha256: str | None) -> str:
    parts = (size is not None and f"{size:,} bytes", sha256 and f"SHA-256 {sha256}")
    return " with ".join(part for part in parts if part)


@contextmanager
def _locked(location: str, progress: Progress) -> Iterator[None]:
    """Let one thread at a time check a file, so that the next finds its hashes."""
    lock = _locks.setdefault(location, threading.Lock())
    is_held = lock.acquire(timeout=0.5)
    try:
        if not is_held:
            title = f"Waiting for the check of {os.path.basename(location)}"
            with progress(title, 1, "files") as advance:
                while not (is_held := lock.acquire(timeout=0.2)):
                    advance(0)  # Lets a cancelled run stop.
                advance(1)
        yield
    finally:
        if is_held:
            lock.release()


def _sha256(location: str, advance: Advance = lambda amount: None, *, content: bool) -> str:
    with (open_decompressed if content else store_for(location).open)(location) as file:
        return _hash(file, advance)


def _hash(file: BinaryIO, advance: Advance) -> str:
    digest = hashlib.sha256()
    # Large pieces, because this thread must win the interpreter back after each one.
    while piece := file.read(4 << 20):
        digest.update(piece)
        advance(len(piece))
    return digest.hexdigest()


def _gone(location: str) -> SourceError:
    return SourceError(f"There is no file or folder {location}. Restore it and run again.")
