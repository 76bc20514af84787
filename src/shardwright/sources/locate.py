"""Every place where a download may be found, in the order of trying."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from shardwright import settings
from shardwright.sources import cache, checksums
from shardwright.sources.archives.folders import is_folder
from shardwright.sources.manual import present
from shardwright.sources.source import Download, SourceDirs
from shardwright.sources.urls import is_fetched, public_url
from shardwright.stores import is_remote, store_for


class Locations(NamedTuple):
    #: None when the file has yet to be fetched.
    location: str | None
    #: Bytes still to fetch, or None when the size is not known.
    remaining: int | None
    #: Where it is, or will be asked for first. It holds no credentials.
    origin: str


def locate_download(download: Download, places: SourceDirs) -> Locations:
    """Changes nothing, hashes nothing and opens no connection."""
    for location in copies(download, places, in_buckets=False):
        if is_folder(location) or may_fit(download, checksums.HashedFile(location, places)):
            return Locations(location, 0, location)
    entry = cache.entry_for(download, places)
    partial = store_for(entry.partial).stat(entry.partial)
    size = download.size if download.size is not None else cache.read_note(entry.state).get("total")
    remaining = None if size is None else max(size - (partial.size if partial else 0), 0)
    return Locations(None, remaining, public_url([*urls(download, places), download.url][0]))


def copies(download: Download, places: SourceDirs, *, in_buckets: bool) -> Iterator[str]:
    """Files and folders that need no fetching. They may miss the pins."""
    for mirror in places.mirrors:
        if not is_fetched(mirror):
            yield from present(download, settings.location(mirror))
    own = [settings.location(u) for u in (download.url, *download.mirrors) if not is_fetched(u)]
    yield from (path for path in own if store_for(path).stat(path) or is_folder(path))
    if in_buckets or not is_remote(places.manual_dir):
        yield from present(download, places.manual_dir)
    # What was fetched before it had pins need not be fetched again once it has.
    unpinned = replace(download, size=None, sha256=None, content_sha256=None)
    for known_as in dict.fromkeys((download, unpinned)):
        cached = cache.entry_for(known_as, places).file
        if store_for(cached).stat(cached):
            yield cached
    yield from (
        path for path in cache.fetched_by_tfds(download, places) if store_for(path).stat(path)
    )


def urls(download: Download, places: SourceDirs) -> list[str]:
    mirrored = (_under(mirror, download.file_name) for mirror in places.mirrors)
    return list(dict.fromkeys(filter(is_fetched, (*mirrored, download.url, *download.mirrors))))


def may_fit(download: Download, file: checksums.HashedFile) -> bool:
    """By its size and the hashes that are remembered."""
    content = download.content_sha256
    if content and file.known.get("content_sha256", content) == content:
        return True
    right_hash = download.sha256 in (None, file.known.get("sha256", download.sha256))
    return (
        right_hash and download.size in (None, file.size) and bool(download.sha256 or not content)
    )


def _under(base: str, name: str) -> str:
    if base.startswith("gs://"):
        return f"{base.rstrip('/')}/{name}"
    place, mark, query = base.partition("?")
    return f"{place.rstrip('/')}/{quote(name, errors='surrogateescape')}{mark}{query}"
