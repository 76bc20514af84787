"""Find the files that a manifest names, whichever system it was written on."""

import os
import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts import links
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import nfc
from shardwright.stores import is_remote, store_for
from shardwright.stores.span import Span

_is_absolute = re.compile(r"/|~[\w-]*/|[A-Za-z]+:/").match


class LocatedFile(NamedTuple):
    """A file that a row names. A missing one has no span."""

    #: What is stored: its path from the root, spelled as in the store. If it is named by an
    #: absolute path outside the root, only its own name.
    name: str
    #: What is hashed to place its row. Published datasets depend on it.
    identity: str = ""
    span: Span | None = None
    revision: int = 0
    #: It was named by an absolute path.
    is_absolute: bool = False
    #: It is reached through a link that leaves the input folder.
    is_outside: bool = False


class Locator:
    """Looks paths up below one folder. Stored names start with `prefix`.

    A link may lead anywhere in `home`, which is by default that folder.
    """

    def __init__(self, root: str, prefix: str = "", home: str | None = None) -> None:
        self._root, self._prefix = root, prefix
        self._folder_leaves = lru_cache(4096)(partial(_folder_leaves, home or root))
        self._listings: dict[str, dict[str, list[str]]] = {}

    def find(self, written: str) -> LocatedFile:
        """Find a file by its path, or else by one that differs in case or Unicode form."""
        if not (given := written.strip().replace("\\", "/")):
            return LocatedFile("")
        name = posixpath.normpath(given).removeprefix(f"{self._root}/")
        if not (found := self._stat(name)) and (found := self._stat(other := self._respell(name))):
            name = other
        span, revision = found or (None, 0)
        identity = stored = nfc(name)
        is_absolute = bool(_is_absolute(given))
        if is_absolute and _is_absolute(name):
            stored = posixpath.basename(stored)
        elif self._prefix:
            identity = stored = posixpath.normpath(self._prefix + stored)
        is_outside = span is not None and self._is_outside(span.location)
        return LocatedFile(stored, identity, span, revision, is_absolute, is_outside)

    def check_root(self, column: str, sample: list[str]) -> None:
        """Raise if no file of the sample is there: the root is then at fault, not each row."""
        if not sample or any(self.find(written).span for written in sample):
            return
        inner = [name for name in self._children(self._root) if name.endswith("/")]
        near = [posixpath.dirname(self._root), os.getcwd()]
        near += [f"{self._root}/{name[:-1]}" for name in inner]
        better = next((root for root in near if Locator(root).find(sample[0]).span), "FOLDER")
        raise SourceError(
            f"The column {column} names files such as {brief(sample[0])}, but they are not in "
            f"{self._root}. Say where the paths start with --option root={better}, or keep them "
            f"as text with --option columns={column}:text."
        )

    def _stat(self, name: str) -> tuple[Span, int] | None:
        location = posixpath.join(self._root, name)
        try:
            stat = store_for(location).stat(location)
        except PermissionError:
            raise
        except (OSError, ValueError):  # The cell is too long for a path, or holds a NUL.
            return None
        return stat and (Span(location, 0, stat.size), stat.revision)

    def _is_outside(self, location: str) -> bool:
        if is_remote(location):
            return False
        folder = location.rpartition("/")[0]
        home, leaves = self._folder_leaves(folder or "/")
        return links.leaves(home, location) if leaves or os.path.islink(location) else False

    def _respell(self, name: str) -> str:
        found = "/" if name.startswith("/") else ""
        for part in name.lstrip("/").split("/"):
            alike = self._listing(posixpath.join(self._root, found)).get(nfc(part).casefold(), [])
            same = [other for other in alike if nfc(other) == nfc(part)] or alike
            found = posixpath.join(found, same[0] if len(same) == 1 else part)
        return found

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for name in (child.removesuffix("/") for child in self._children(folder)):
                listing.setdefault(nfc(name).casefold(), []).append(name)
        return self._listings[folder]

    def _children(self, folder: str) -> list[str]:
        with suppress(OSError, ValueError):
            return store_for(folder).children(folder.rstrip("/") or "/")
        return []


def _folder_leaves(home: str, folder: str) -> tuple[str, bool]:
    """Give the folder that links must stay in, and say whether this one is outside it.

    A path that is written to leave `home`, as ../images is, widens it.
    """
    plain = posixpath.normpath(folder)
    home = plain if is_remote(home) else posixpath.commonpath([home, plain])
    return home, links.leaves(home, folder)


class TarFiles:
    """The files and folders of a plain tar, by their locations as if it were a folder."""

    def __init__(self, listing: Listing) -> None:
        self.spans: dict[str, tuple[Span, int]] = {}
        self.children: dict[str, set[str]] = defaultdict(set)
        for name, size, revision, offset, *_ in listing.files:
            location, mark = f"{listing.location}/{name}", ""
            self.spans[location] = Span(listing.location, offset, size), revision
            while location != listing.location:
                location, _, child = location.rpartition("/")
                self.children[location].add(child + mark)
                mark = "/"


class TarLocator(Locator):
    """Looks paths up below one folder of a plain tar."""

    def __init__(self, files: TarFiles, root: str, prefix: str) -> None:
        super().__init__(root, prefix)
        self._files = files

    def _stat(self, name: str) -> tuple[Span, int] | None:
        folder = self._root
        while name.startswith("../"):
            folder, name = posixpath.dirname(folder), name[3:]
        return self._files.spans.get(f"{folder}/{name}")

    def _is_outside(self, location: str) -> bool:
        return False

    def _children(self, folder: str) -> list[str]:
        return sorted(self._files.children.get(folder.rstrip("/"), ()))
