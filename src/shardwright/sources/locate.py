"""List the locations and URLs where a download may be found, in the order they are tried."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from shardwright import settings
from shardwright.sources import cache, checksums
from shardwright.sources.archives.folders import is_folder
from shardwright.sources.manual import copies_in
from shardwright.sources.source import Download, SourceDirs
from shardwright.sources.urls import is_fetched, public_url
from shardwright.stores import has_store, is_remote, store_for


class DownloadStatus(NamedTuple):
    """Where a download is, or how much of it is left to fetch."""

    #: None when the file has yet to be fetched.
    location: str | None
    #: Bytes still to fetch, or None when the size is not known.
    remaining: int | None
    #: Where it is, or will be asked for first. It holds no credentials.
    origin: str


def locate_download(download: Download, dirs: SourceDirs) -> DownloadStatus:
    """Find a download without writing, hashing or opening a connection."""
    for location in copies(download, dirs, in_buckets=False):
        if is_folder(location) or may_fit(download, checksums.HashedFile(location, dirs)):
            return DownloadStatus(location, 0, location)
    entry = cache.entry_for(download, dirs)
    partial = store_for(entry.partial).stat(entry.partial)
    size = download.size if download.size is not None else cache.read_note(entry.state).get("total")
    remaining = None if size is None else max(size - (partial.size if partial else 0), 0)
    return DownloadStatus(None, remaining, public_url([*urls(download, dirs), download.url][0]))


def copies(download: Download, dirs: SourceDirs, *, in_buckets: bool) -> Iterator[str]:
    """List the copies that need no fetching. They may miss the pins."""
    for mirror in dirs.mirrors:
        if not is_fetched(mirror):
            yield from copies_in(settings.location(mirror), download)
    own = [settings.location(u) for u in (download.url, *download.mirrors) if not is_fetched(u)]
    yield from (path for path in own if store_for(path).stat(path) or is_folder(path))
    if in_buckets or not is_remote(dirs.manual_dir):
        yield from copies_in(dirs.manual_dir, download)
    # What was fetched before it had pins need not be fetched again once it has.
    unpinned = replace(download, size=None, sha256=None, content_sha256=None)
    cached = [cache.entry_for(each, dirs).file for each in dict.fromkeys((download, unpinned))]
    cached += cache.fetched_by_tfds(download, dirs)
    yield from filter(os.path.isfile, cached)


def urls(download: Download, dirs: SourceDirs) -> list[str]:
    """List the URLs to fetch from: the user's mirrors, then the download's own."""
    mirrored = (_under(mirror, download.file_name) for mirror in dirs.mirrors)
    return list(dict.fromkeys(filter(is_fetched, (*mirrored, download.url, *download.mirrors))))


def may_fit(download: Download, file: checksums.HashedFile) -> bool:
    """Tell whether a file may fit the pins, by its size and its remembered hashes."""
    content = download.content_sha256
    if content and file.known.get("content_sha256", content) == content:
        return True
    right_hash = download.sha256 in (None, file.known.get("sha256", download.sha256))
    return (
        right_hash and download.size in (None, file.size) and bool(download.sha256 or not content)
    )


def _under(base: str, name: str) -> str:
    if has_store(base):
        return f"{base.rstrip('/')}/{name}"
    place, mark, query = base.partition("?")
    return f"{place.rstrip('/')}/{quote(name, errors='surrogateescape')}{mark}{query}"
