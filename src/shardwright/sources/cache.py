"""The download cache: a folder for each file, beside whatever TFDS keeps in the download dir."""

import base64
import glob
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from shardwright.errors import DamagedError, NotFoundError, UsageError
from shardwright.formats import documents
from shardwright.formats.documents import Json
from shardwright.sources.source import Download, SourceDirs
from shardwright.sources.urls import identity, is_fetched
from shardwright.stores import is_remote, store_for

FORMAT_VERSION = 1


@dataclass(frozen=True)
class CacheEntry:
    """One download's folder. The file gets its name only once it is whole and fits its pins."""

    folder: str
    name: str = ""

    @property
    def file(self) -> str:
        return f"{self.folder}/{self.name}"

    @property
    def partial(self) -> str:
        return f"{self.folder}/.partial"

    @property
    def state(self) -> str:
        return f"{self.folder}/.state.json"

    @contextmanager
    def locked(self) -> Iterator[bool]:
        """Lock the entry unless another run has, and tell whether this call did."""
        from filelock import FileLock, Timeout

        os.makedirs(os.path.dirname(self.folder), exist_ok=True)
        lock = FileLock(f"{self.folder}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=0)
        try:
            yield lock.is_locked
        finally:
            lock.release()


def entry_for(download: Download, dirs: SourceDirs) -> CacheEntry:
    """Give a download's entry, which is named after its hash or else its URLs."""
    if is_remote(dirs.download_dir):
        raise UsageError("The download cache must be on a local disk. Set --download-dir.")
    if pin := download.sha256 or download.content_sha256:
        key = f"sha256-{pin[:32]}"
    else:
        # Nothing says that two servers have the same bytes, so the mirrors are part of the key.
        urls = [identity(url) for url in (*dirs.mirrors, download.url) if is_fetched(url)]
        key = f"url-{digest(repr((urls, download.size)))}"
    name = stored_name(download.file_name)
    return CacheEntry(f"{_root(dirs.download_dir)}/files/{key}-{digest(name)[:8]}", name)


def stored_name(file_name: str) -> str:
    """Make a file name safe for any disk."""
    name = re.sub(r"[^\w.+-]", "_", os.path.basename(file_name), flags=re.ASCII)
    return name[-120:].lstrip(".") or "download"


def entries(download_dir: str) -> list[CacheEntry]:
    """List the cache's entries. An unfinished one has no name."""
    parent = f"{_root(download_dir)}/files"
    store = store_for(parent)
    found = []
    for child in store.children(parent):
        if child.endswith("/"):
            folder = f"{parent}/{child[:-1]}"
            names = (name for name in store.children(folder) if not name.startswith("."))
            found.append(CacheEntry(folder, next(names, "")))
    return found


def hashes_location(download_dir: str, location: str) -> str:
    """Give the path of the note that remembers a file's hashes."""
    return f"{_root(download_dir)}/hashes/{digest(location)}.json"


def fetched_by_tfds(download: Download, dirs: SourceDirs) -> list[str]:
    """Find TFDS's copies, whose names end with the SHA-256 of their bytes or of their URL."""
    hashes = [bytes.fromhex(download.sha256)] if download.sha256 else []
    if download.sha256 or not any(map(is_fetched, dirs.mirrors)):
        hashes.append(hashlib.sha256(download.url.encode("utf-8", "surrogateescape")).digest())
    root = glob.escape(dirs.download_dir)
    return [
        info.removesuffix(".INFO")
        for mark in (base64.urlsafe_b64encode(value).decode()[:-1] for value in hashes)
        for folder in (root, f"{root}/*")
        for info in sorted(glob.glob(f"{folder}/*{mark}*.INFO"))
    ]


def read_note(location: str) -> Json:
    """Read a note. It only saves work, so one that is absent or damaged counts as empty."""
    with (
        suppress(NotFoundError, DamagedError, OSError),
        documents.parsing(store_for(location).read(location), location) as note,
    ):
        return note if note.pop("format_version") == FORMAT_VERSION else {}
    return {}


def write_note(location: str, note: Json) -> None:
    """Write a note, without waiting for the disk."""
    data = documents.dump({"format_version": FORMAT_VERSION, **note})
    store_for(location).write(location, data, durable=False)


def digest(text: str) -> str:
    """Hash a text for use in a file name."""
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()[:32]


def _root(download_dir: str) -> str:
    return f"{download_dir}/.shardwright"
