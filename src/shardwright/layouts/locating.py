"""Finding the files that a manifest names, whichever system it was written on."""

import os
import posixpath
import stat
from contextlib import suppress
from typing import NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts.options import how_to_state, nfc
from shardwright.stores.span import Span


class Found(NamedTuple):
    #: Relative to the root where it lies below it, and spelled as on the disk.
    name: str
    span: Span | None = None
    mtime: int = 0


class Locator:
    def __init__(self, root: str) -> None:
        self.root = root
        self._listings: dict[str, dict[str, list[str]]] = {}

    def find(self, written: str) -> Found:
        if not (name := written.strip().replace("\\", "/")):
            return Found("")
        name = posixpath.normpath(name).removeprefix(f"{self.root}/")
        return self._at(name) or self._at(self._respelled(name)) or Found(nfc(name))

    def check_root(self, column: str, sample: list[str]) -> None:
        """When no file at all is there, the fault is the root's and not each row's."""
        if not sample or any(self.find(written).span for written in sample):
            return
        near = [os.path.dirname(self.root), os.getcwd()]
        with suppress(OSError):
            near += sorted(entry.path for entry in os.scandir(self.root) if entry.is_dir())
        better = next((root for root in near if Locator(root).find(sample[0]).span), "FOLDER")
        raise SourceError(
            f"The column {column} names files such as {brief(sample[0])}, but they are not in "
            f"{self.root}. Say where the paths start with {how_to_state('root', better)}, or "
            f"keep them as text with {how_to_state('columns', f'{column}:text')}."
        )

    def _at(self, name: str) -> Found | None:
        path = posixpath.join(self.root, name)
        try:
            status = os.stat(path)
        except PermissionError:
            raise
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        return Found(nfc(name), Span(path, 0, status.st_size), status.st_mtime_ns)

    def _respelled(self, name: str) -> str:
        """Windows and macOS find a file whatever its letter case and Unicode form."""
        found = "/" if name.startswith("/") else ""
        for part in name.lstrip("/").split("/"):
            alike = self._listing(posixpath.join(self.root, found)).get(_folded(part), [])
            same = [other for other in alike if nfc(other) == nfc(part)] or alike
            found = posixpath.join(found, same[0] if len(same) == 1 else part)
        return found

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            with suppress(OSError, ValueError):
                for name in os.listdir(folder):
                    listing.setdefault(_folded(name), []).append(name)
        return self._listings[folder]


def _folded(name: str) -> str:
    return nfc(name).casefold()
