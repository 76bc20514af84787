"""File names for a builder's URLs, by which mirrors and the manual dir are searched."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from shardwright.errors import SourceError
from shardwright.sources.source import Download
from shardwright.sources.urls import is_fetched, public_url


def disambiguate(downloads: Sequence[Download], *, trust_pins: bool) -> list[Download]:
    """Add the URL's folder to file names that collide, as in train/data.zip.

    A file with a trusted pin keeps its short name too, since its hash identifies it.
    """
    urls: dict[str, set[str]] = {}
    for download in downloads:
        urls.setdefault(download.file_name, set()).add(download.url)
    return [
        _with_folder(download, keep_name=trust_pins and bool(download.sha256))
        if len(urls[download.file_name]) > 1 and is_fetched(download.url)
        else download
        for download in downloads
    ]


def check_distinct(located: dict[Download, str], *, trust_pins: bool) -> None:
    """Refuse one local file that was found for two URLs, unless both are pinned."""
    first: dict[str, Download] = {}
    for download, location in located.items():
        other = first.setdefault(location, download)
        both_pinned = trust_pins and download.sha256 and other.sha256
        if other.url != download.url and is_fetched(download.url) and not both_pinned:
            raise SourceError(
                f"{location} would stand for both {public_url(other.url)} and "
                f"{public_url(download.url)}. Move it away, so that each is fetched from its URL."
            )


def _with_folder(download: Download, *, keep_name: bool) -> Download:
    folders = unquote(urlsplit(download.url).path).split("/")[:-1]
    if not folders or folders[-1] in ("", ".", ".."):
        return download
    longer = f"{folders[-1]}/{download.file_name}"
    if keep_name:
        return replace(download, alternatives=(longer,))
    return replace(download, file_name=longer)
