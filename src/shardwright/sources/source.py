"""The sources that a definition can state."""

import os
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import ClassVar
from urllib.parse import unquote, urlsplit

from shardwright.errors import DefinitionError, brief


@dataclass(frozen=True)
class Download:
    """A file at an http(s), gs:// or file:// URL, or at a plain path."""

    url: str = field(repr=False)
    _: KW_ONLY
    size: int | None = None
    sha256: str | None = None
    #: For a gzip file, the hash of its content: the same data compressed again is accepted.
    content_sha256: str | None = None
    #: Other URLs of the same file, tried in order after `url`.
    mirrors: tuple[str, ...] = field(default=(), repr=False)
    #: The name to look for in mirror and manual folders; by default the URL's last part.
    file_name: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    #: Other paths in mirror and manual folders that will do. A folder's path ends in a slash.
    alternatives: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _normalise(self)
        object.__setattr__(self, "url", os.fspath(self.url))
        object.__setattr__(self, "mirrors", tuple(self.mirrors))
        if not self.file_name:
            path = unquote(urlsplit(self.url).path) if "://" in self.url else self.url
            object.__setattr__(self, "file_name", path.rstrip("/").rpartition("/")[2] or "download")


@dataclass(frozen=True)
class Manual:
    """A file or folder that the user must supply in the manual dir."""

    file_name: str
    _: KW_ONLY
    #: Where to get it.
    instructions: str = ""
    size: int | None = None
    sha256: str | None = None
    #: Other paths under the manual dir that will do. A folder's path ends in a slash.
    alternatives: tuple[str, ...] = ()
    #: The alternatives that users assemble themselves, and that therefore have no pins.
    unpinned_names: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        _normalise(self)


Source = Download | Manual


@dataclass(frozen=True)
class SourceRecord:
    """What is published about a source. `url` has no credentials; a folder has no hash."""

    name: str
    url: str | None = None
    size: int | None = None
    sha256: str | None = None


def as_found(source: Source, location: str) -> Source:
    """Give a source with only the pins that apply to the file found for it."""
    name = os.path.basename(location)
    if isinstance(source, Manual) and name in source.unpinned_names:
        return replace(source, file_name=name, size=None, sha256=None)
    return source


def _normalise(source: Source) -> None:
    object.__setattr__(source, "alternatives", tuple(source.alternatives))
    for name in ("sha256", "content_sha256"):
        if (pin := getattr(source, name, None)) is None:
            continue
        if not isinstance(pin, str) or not re.fullmatch("[0-9a-fA-F]{64}", pin):
            raise DefinitionError(
                f"{name}={brief(pin)} is no SHA-256, which has 64 hexadecimal digits. Correct it, "
                "or leave it out and build with --register-checksums."
            )
        object.__setattr__(source, name, pin.lower())


@dataclass(frozen=True)
class SourceDirs:
    """Where sources are looked for and kept."""

    download_dir: str
    manual_dir: str
    #: Base URLs or folders, searched by file name before a source's own URLs.
    mirrors: tuple[str, ...] = field(default=(), repr=False)
    offline: bool = False
