"""What a layout is: a module that recognises a listing and reads it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from shardwright.definition import Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import brief
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import Options
from shardwright.sources.source import SourceRecord
from shardwright.versions.version import Version


class Contents(NamedTuple):
    """The dataset that a layout found in its input."""

    features: Mapping[str, Any]
    splits: Mapping[str, Split]
    units: Mapping[str, Sequence[Unit]]
    #: What the examples depend on besides their units' stamps.
    settings: object
    #: Gives the location of each file that is read, and its revision when it was listed.
    revisions: Callable[[], Iterable[tuple[str, int]]]
    supervised_keys: tuple[str, str] | None
    uses_spans: bool
    #: For the user: rows of a name, a type and a detail, then notes on what was passed over.
    summary: Sequence[tuple[str, str, str]]
    notes: Sequence[str]
    #: Where splits come from fractions: gives these contents with each example that an earlier
    #: version has in the split that it had there, or None if none would move.
    keeping_splits_of: Callable[[Version], "Contents | None"] | None = None
    #: Kept among the version's options, for `keeping_splits_of` of the next one.
    remembered: Mapping[str, Any] = {}
    #: Gives what is published about the files that a split was read from.
    source_records: Callable[[str], list[SourceRecord]] = lambda split: []
    #: For a tar: gives a split's examples in other units, each of which reads one stretch of it.
    units_in_stored_order: Callable[[str], Iterable[Unit]] | None = None

    def stamp(self) -> str:
        """Give a text that changes when the input does."""
        units = [(split, unit.stamp) for split in self.splits for unit in self.units[split]]
        return digest(self.settings, units)


class Layout(Protocol):
    """The names that a layout's module has. Importing it must load no heavy library."""

    #: What its input is called in messages, as in "a manifest".
    INPUT: str
    #: The values of the `layout` option that choose it.
    NAMES: tuple[str, ...]
    #: The options that apply to it.
    OPTIONS: tuple[str, ...]

    def claims(self, listing: Listing, options: Options) -> bool:
        """Say whether this layout can explain the listed files."""

    def read(self, listing: Listing, options: Options) -> Contents:
        """Work out the features, splits and units, or raise SourceError."""


class UnexplainedError(Exception):
    """A layout would drop or misread some of the input. It has a cause and a piece of advice."""


def quoted(names: Sequence[str], most: int = 3) -> str:
    """Quote the first few names for a message, and count the others."""
    shown = ", ".join(map(brief, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def some(names: Sequence[str], most: int = 5) -> str:
    """Join the first few names for a message."""
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")
