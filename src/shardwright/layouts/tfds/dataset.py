"""The definition that stands for a TFDS builder."""

import base64
import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from shardwright.definition import BuildHooks, Dataset, Fetch, Files, Outline, Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import DefinitionError, NotFoundError, UsageError
from shardwright.features.stored import parse_features
from shardwright.formats.dataset_info import StoredInfo
from shardwright.formats.names import Reference, is_version
from shardwright.formats.splits import split_name_problem
from shardwright.layouts.tfds import descriptions
from shardwright.layouts.tfds.messages import BuilderSpec, Description
from shardwright.layouts.tfds.session import BuilderSession
from shardwright.sources.source import Source, SourceDirs

_INFO_CARRIED_OVER = ("configTags", "moduleName", "releaseNotes")
_ONE_CORE = "It is a TFDS builder: it runs on one core, and unpacks what it chooses."
_OWN_SHARDS = (
    "It is a TFDS builder that writes its own shards: it runs whole, and needs room for a copy "
    "of them in the download dir."
)


class BuilderDataset(Dataset, BuildHooks):
    """A TFDS builder as a definition. Methods that run the builder return a new copy."""

    outline: Outline

    def __init__(self, spec: BuilderSpec, options: Mapping[str, Any]) -> None:
        self._session = BuilderSession(spec)
        description = descriptions.load(spec) or self._session.describe()
        info = self._copy_attributes(description)
        self.name, self.version, self.config = info.name, info.version, info.config_name
        self.options, self.official = dict(options), True
        self.outline = Outline(str(info.reference), _decoded(description.files))

    def features(self) -> Any:
        def read(name: str) -> bytes:
            if name not in self.outline.files:
                raise NotFoundError(name)
            return self.outline.files[name]

        return parse_features(read, self.name)

    def sources(self, split: str) -> Mapping[str, Source]:
        return {str(number): each for number, each in enumerate(self.outline.downloads)}

    def units(self, split: str, files: Files) -> list[Unit]:
        stamp = digest(descriptions.tfds_release(), self.outline.manual_stamp, self.outline.files)
        return [Unit(split, partial(self._session.records, split), sequential=True, stamp=stamp)]

    def with_outline(self, outline: Outline, assumed_splits: Sequence[str] = ()) -> Self:
        new = copy.copy(self)
        new.outline = outline
        new.splits = dict.fromkeys([*(outline.splits or ["train"]), *assumed_splits], Split())
        return new

    def discover(self, source_dirs: SourceDirs, fetch: Fetch, cap: int | None) -> Self:
        started = self._session.start(source_dirs, fetch, cap, self.official)
        builder, files = self.outline.builder, _decoded(started.description.files)
        outline = Outline(builder, files, started.splits, started.downloads, started.manual_names)
        new = self.with_outline(outline)
        reference = new._copy_attributes(started.description).reference
        if str(reference) != builder:
            self._session.describe()  # The cached description is out of date.
            self._session.close()
            raise DefinitionError(f"The builder was {builder} and is now {reference}. Run again.")
        for split in started.splits:
            if problem := split_name_problem(split):
                raise DefinitionError(f"In the builder {builder}, {problem}. Rename it.")
        return new

    def finish(self) -> Self:
        return self.with_outline(replace(self.outline, files=_decoded(self._session.finish())))

    def close(self) -> None:
        self._session.close()

    def _copy_attributes(self, description: Description) -> StoredInfo:
        """Set the attributes of a new definition from what the builder states."""
        info = StoredInfo.parse(description.info.encode(), "The builder's info")
        self.description, self.homepage = info.description, info.homepage
        self.citation, self.license = info.citation, info.license
        self.supervised_keys, self.disable_shuffling = info.supervised_keys, info.disable_shuffling
        self.keys_are_positions = description.writes_own_shards
        self.extra_info = {key: info.other[key] for key in _INFO_CARRIED_OVER if key in info.other}
        self.configs = {
            name: text
            for name, text in description.configs.items()
            if name == info.config_name or _can_name_config(name)
        }
        self.code_files = [Path(file) for file in description.code_files]
        self.remarks = [_OWN_SHARDS if description.writes_own_shards else _ONE_CORE]
        if instructions := " ".join(description.manual_instructions.split()):
            self.remarks.append(f"It may need files in the manual dir: {instructions}")
        return info


def _decoded(files: Mapping[str, str]) -> dict[str, bytes]:
    return {name: base64.b64decode(text) for name, text in files.items()}


def _can_name_config(name: str) -> bool:
    try:
        return Reference.parse(f"any/{name}").config == name and not is_version(name)
    except UsageError:
        return False
