"""The files of a folder or archive that are neither its tables nor named by them."""

import posixpath
from collections.abc import Iterable, Sequence

from shardwright.errors import Skip
from shardwright.layouts import media
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import nfc
from shardwright.layouts.skips import with_doubt
from shardwright.layouts.table.blocks import Table
from shardwright.layouts.table.files import split_in
from shardwright.layouts.table.stats import LeftOut
from shardwright.stores.span import Span


class OtherFiles:
    """The listed files that nothing has used so far."""

    def __init__(self, listing: Listing, tables: Sequence[Table]) -> None:
        self._is_tar = listing.form == "tar"
        self._splits = {table.file.split for table in tables}
        used = {table.file.name for table in tables}
        self._used_folders: set[str] = set()
        self._names: dict[object, str] = {}
        for file in listing.files if listing.form != "files" else ():
            if (name := nfc(file.name)) not in used:
                span = Span(f"{listing.location}/{file.name}", file.offset, file.size)
                self._names[self._identity(span)] = name

    def use(self, spans: Iterable[Span | None]) -> None:
        """Note the files that rows name."""
        for span in filter(None, spans) if self._names else ():
            if name := self._names.pop(self._identity(span), None):
                self._used_folders.add(posixpath.dirname(name))

    def skipped(self) -> list[LeftOut]:
        """Account for each unused file, in the split that its folder names."""
        homes = ((split_in(posixpath.dirname(name)), name) for name in self._names.values())
        return [
            LeftOut(s if s in self._splits else None, name, self._why(name)) for s, name in homes
        ]

    def _why(self, name: str) -> Skip:
        reason = "it is not among the tables, and no row names it"
        is_like_the_used = self._used_folders and media.kind_of(name)
        return Skip(with_doubt(name, reason, self._used_folders) if is_like_the_used else reason)

    def _identity(self, span: Span) -> object:
        return span.offset if self._is_tar else posixpath.normpath(span.location)
