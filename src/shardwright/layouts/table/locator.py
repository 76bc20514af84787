"""Find the files that a manifest names, whichever system it was written on."""

import os
import posixpath
from contextlib import suppress
from typing import NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts.options import nfc
from shardwright.stores import store_for
from shardwright.stores.span import Span


class LocatedFile(NamedTuple):
    """A file that a row names. A missing one has no span."""

    #: Relative to the root where it lies below it, and spelled as in the store.
    name: str
    span: Span | None = None
    revision: int = 0


class Locator:
    """Looks paths up below one folder."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._listings: dict[str, dict[str, list[str]]] = {}

    def find(self, written: str) -> LocatedFile:
        """Find a file by its path, or else by one that differs in case or Unicode form."""
        if not (name := written.strip().replace("\\", "/")):
            return LocatedFile("")
        name = posixpath.normpath(name).removeprefix(f"{self._root}/")
        return self._stat(name) or self._stat(self._respell(name)) or LocatedFile(nfc(name))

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

    def _stat(self, name: str) -> LocatedFile | None:
        location = posixpath.join(self._root, name)
        try:
            stat = store_for(location).stat(location)
        except PermissionError:
            raise
        except (OSError, ValueError):  # The cell is too long for a path, or holds a NUL.
            return None
        return stat and LocatedFile(nfc(name), Span(location, 0, stat.size), stat.revision)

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
