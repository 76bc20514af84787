"""The definition of a user's own data: it lists the input, and has a layout read it."""

import copy
import logging
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from shardwright.definition import BuildHooks, Dataset, Files, Unit
from shardwright.errors import UsageError
from shardwright.layouts import image_features, patterns, registry
from shardwright.layouts.base import Contents
from shardwright.layouts.class_numbers import keep_class_numbers
from shardwright.layouts.listing import Paths, list_input
from shardwright.layouts.options import OPTION_NAMES, Options, one_of, parse
from shardwright.sources.source import SourceRecord
from shardwright.stores import is_remote, store_for
from shardwright.stores.cluster import cluster_for_source
from shardwright.versions.version import Version

if TYPE_CHECKING:
    from shardwright.formats.yaml_file import Document


class OwnData(Dataset, BuildHooks):
    """The base of the classes that `definition_for` makes."""

    default_options: ClassVar[Mapping[str, Any]] = dict.fromkeys(OPTION_NAMES)
    public_options: Collection[str] = tuple(name for name in OPTION_NAMES if name != "root")
    #: Locations by split name, or by None when one holds all splits.
    paths: ClassVar[Paths]
    #: The options that a YAML definition states. Those of the command go on top of them.
    stated: ClassVar[Mapping[str, Any]] = {}
    #: The YAML definition, if there is one.
    document: ClassVar["Document | None"] = None

    def __init__(self, config: str | None = None, **options: Any) -> None:
        if self.document is None:
            self.name = name_from(patterns.stem(str(self.paths[None])))
        super().__init__(config, **options)
        self.takes_next_version = "version" not in vars(type(self))
        # Its counts are observed, not stated: a file that is set aside must not fail them.
        self.official = False
        given = {name: _parse(name, value) for name, value in options.items() if value is not None}
        columns = {**self.stated.get("columns", {}), **given.get("columns", {})}
        self._options = chosen = Options(**{**self.stated, **given, "columns": columns})
        # Stored, so that splits built apart cannot overlap. Other options show in the content.
        splits = chosen.splits
        splits = dict(sorted(splits.items())) if isinstance(splits, Mapping) else splits
        self.options = {"splits": splits, "group": chosen.group}

        listing = list_input(self.paths)
        self._inputs = [f.name for f in listing.files] if listing.by_split else [listing.location]
        is_remote_folder = listing.form == "folder" and is_remote(listing.location)
        self._remote_folder = listing.location if is_remote_folder else None
        layout = registry.find_layout(listing, chosen)
        for name in (*given, *self.stated):
            if name not in (*layout.OPTIONS, "keep_location"):
                if name not in given and self.document:
                    raise self.document.error(f"it does not apply to {layout.INPUT}", name)
                raise UsageError(
                    f"The option {name} does not apply to {layout.INPUT}. Its options: "
                    f"{', '.join(layout.OPTIONS)}."
                )
        #: As the input gives them. What follows an earlier version starts from these.
        self._found = layout.read(listing, chosen)
        self.layout = registry.name_of(layout, self._found)
        if chosen.keep_location:
            image_features.keep_locations(self._found.features)
            self.options = {**self.options, "keep_location": True}
        self._own_options = self.options
        self._continued: dict[tuple[str, bytes | None], Contents] = {}
        self._take(self._found)
        _log_once(_describe(listing.where, self._found))

    def _take(self, contents: Contents) -> None:
        self._contents = contents
        self.options = {**self._own_options, **contents.remembered}
        self.public_options = (*OwnData.public_options, *contents.remembered)
        self.splits = contents.splits
        self.supervised_keys = contents.supervised_keys
        self.uses_spans = contents.uses_spans

    def following(self, predecessor: Version | None) -> Self:
        new = copy.copy(self)
        new._take(self._continue(predecessor) if predecessor else self._found)
        return new

    def _continue(self, predecessor: Version) -> Contents:
        """Give the contents with the splits and the class numbers of an earlier version."""
        key = predecessor.folder, predecessor.manifest_bytes
        if key not in self._continued:
            found, options = self._found, self._options
            contents = (found.keeping_splits_of and found.keeping_splits_of(predecessor)) or found
            stated = [options.classes or (), *options.columns.values()]
            features = keep_class_numbers(contents.features, predecessor.features, stated)
            self._continued[key] = contents._replace(features=features)
        return self._continued[key]

    def features(self) -> Mapping[str, Any]:
        return self._contents.features

    def stamp(self) -> str:
        return self._found.stamp()

    def units(self, split: str, files: Files) -> Iterable[Unit]:
        in_order = self._contents.units_in_stored_order
        if in_order and split in self._contents.units and cluster_for_source(self._inputs[0]):
            return in_order(split)
        return self._contents.units.get(split, ())

    def input_paths(self) -> Iterable[str]:
        paths = (*self._inputs, self._options.root)
        return [path for path in paths if path and not is_remote(path)]

    def source_records(self, split: str) -> list[SourceRecord]:
        return self._contents.source_records(split)

    def changed_file(self) -> str | None:
        folder = self._remote_folder
        # In a bucket, one request lists a thousand files.
        listed = dict(store_for(folder).walk(folder)) if folder else {}
        for location, revision in self._contents.revisions():
            found = listed.get(location.removeprefix(f"{folder}/")) if listed else None
            found = found or store_for(location).stat(location)
            if found is None or found.revision != revision:
                return location
        return None


def name_from(location: str) -> str:
    """Make a dataset's name from that of its file or folder."""
    stem = os.path.basename(location).partition(".")[0]
    letters = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore")
    name = re.sub(r"[^a-z0-9]+", "_", letters.decode().lower()).strip("_")
    return name if name[:1].isalpha() else f"data_{name}".rstrip("_")


def parse_option(name: str, value: Any, folder: str) -> Any:
    """Parse any option, also `layout`, whose values only the registry knows."""
    return one_of(registry.names(), value) if name == "layout" else parse(name, value, folder)


def _parse(name: str, value: Any) -> Any:
    try:
        return parse_option(name, value, os.getcwd())
    except ValueError as error:
        raise UsageError(f"The option {name} is wrong: {error}.") from None


def _describe(where: str, contents: Contents) -> str:
    widths = [max(len(row[index]) for row in contents.summary) for index in range(2)]
    lines = [f"Read {where} as:"]
    lines += [f"  {a:{widths[0]}}  {b:{widths[1]}}  {c}".rstrip() for a, b, c in contents.summary]
    lines += [f"  Note: {note}." for note in dict.fromkeys(contents.notes)]
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


@lru_cache(maxsize=1)  # Each step of a flow looks the dataset up again.
def _log_once(text: str) -> None:
    logging.getLogger("shardwright").info("%s", text)
