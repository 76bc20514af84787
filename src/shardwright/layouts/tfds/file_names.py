"""File names for a builder's URLs, by which mirrors and the manual dir are searched."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from shardwright.errors import SourceError
from shardwright.sources.source import Download
from shardwright.sources.urls import is_fetched, public_url


def told_apart(downloads: Sequence[Download], *, pins_hold: bool) -> list[Download]:
    """URLs that end alike get their folder too, as in train/data.zip, unless a pin tells them."""
    urls: dict[str, set[str]] = {}
    for download in downloads:
        urls.setdefault(download.file_name, set()).add(download.url)
    return [
        _with_folder(download, plain_will_do=pins_hold and bool(download.sha256))
        if len(urls[download.file_name]) > 1 and is_fetched(download.url)
        else download
        for download in downloads
    ]


def check_distinct(located: dict[Download, str], *, pins_hold: bool) -> None:
    """One file of a mirror must not pass for two URLs when nothing says that they are the same."""
    first: dict[str, Download] = {}
    for download, location in located.items():
        other = first.setdefault(location, download)
        is_proved = pins_hold and download.sha256 and other.sha256
        if other.url != download.url and is_fetched(download.url) and not is_proved:
            raise SourceError(
                f"{location} would stand for both {public_url(other.url)} and "
                f"{public_url(download.url)}. Move it away, so that each is fetched from its URL."
            )


def _with_folder(download: Download, *, plain_will_do: bool) -> Download:
    folders = unquote(urlsplit(download.url).path).split("/")[:-1]
    if not folders or folders[-1] in ("", ".", ".."):
        return download
    longer = f"{folders[-1]}/{download.file_name}"
    if plain_will_do:
        return replace(download, alternatives=(longer,))
    return replace(download, file_name=longer)
