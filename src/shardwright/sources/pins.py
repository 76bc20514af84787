"""Read and write checksums.tsv, in TFDS's layout: URL, size, SHA-256 and file name."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from shardwright.errors import DefinitionError, brief
from shardwright.settings import Pathish
from shardwright.sources.source import Download, Manual, SourceRecord
from shardwright.sources.urls import is_fetched, public_url
from shardwright.stores import read_if_exists, store_for

FILE_NAME = "checksums.tsv"
#: Size and SHA-256 by URL and file name. A file with no URL has its name in that place too.
Pins = dict[tuple[str, str], tuple[int, str]]

_Source = TypeVar("_Source", bound=Download | Manual)
_LINE = re.compile(r"([^\t]+?)[\t ](\d+)[\t ]([0-9a-fA-F]{64})(?:\t([^\t]*))?")


def read_pins(path: Pathish) -> Pins:
    """Read a table of pins. An absent file holds none."""
    location = os.path.abspath(path)
    if (data := read_if_exists(location)) is None:
        return {}
    text = data.decode("utf-8-sig", "surrogateescape")
    pins: Pins = {}
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        if match := _LINE.fullmatch(line):
            url, size, sha256, name = match.groups()
            pins[url, name or url.rpartition("/")[2]] = int(size), sha256.lower()
        elif line and not line.startswith("#"):
            raise DefinitionError(
                f"Line {number} of {location} is not a URL, a size, a SHA-256 and a file name "
                "with tabs between them. Correct it, or delete it and use --register-checksums."
            )
    return pins


def pinned(source: _Source, pins: Pins) -> _Source:
    """Give a source its pins from the table, unless its definition states a hash."""
    if source.sha256 or not pins:
        return source
    name = source.file_name
    if isinstance(source, Download) and is_fetched(source.url):
        exact = pins.get((public_url(source.url), name))
        pin = exact or next((pin for (url, _), pin in pins.items() if url == source.url), None)
    else:
        pin = pins.get((name, name))
        if not pin and isinstance(source, Manual):
            pin = next((pin for (_, file), pin in pins.items() if file == name), None)
    return replace(source, size=pin[0], sha256=pin[1]) if pin else source


def write_pins(path: Pathish, records: Iterable[SourceRecord]) -> None:
    """Add the records that have a hash to a table. Its other pins are kept."""
    added: Pins = {}
    for record in records:
        if record.size is None or record.sha256 is None:
            continue
        key, pin = (record.url or record.name, record.name), (record.size, record.sha256)
        if added.setdefault(key, pin) != pin or re.search(r"[\t\r\n]", "".join(key)):
            raise DefinitionError(
                f"{brief(record.name)} cannot be pinned under that name. Give each source a "
                "file_name of its own, with no tab or line break in it."
            )
    rows = sorted({**read_pins(path), **added}.items())
    text = "".join(f"{url}\t{size}\t{sha256}\t{name}\n" for (url, name), (size, sha256) in rows)
    location = os.path.abspath(path)
    store_for(location).write(location, text.encode("utf-8", "surrogateescape"))
