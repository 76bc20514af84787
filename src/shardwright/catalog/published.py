"""The definition of a dataset that is known only from a version in the bucket."""

from collections.abc import Iterable, Mapping
from typing import Any

from shardwright.definition import BuildHooks, Dataset, Files, Split, Unit
from shardwright.errors import NotFoundError
from shardwright.versions.version import Version


class PublishedDataset(Dataset, BuildHooks):
    """States what a published version holds, so that a build can pull it, whole or in part."""

    has_input = False

    def __init__(self, version: Version) -> None:
        info, manifest = version.info, version.manifest
        if manifest is None:
            raise NotFoundError(f"{version.folder} was not published by Shardwright.")
        self._version = version
        self._files = {name: version.read(name) for name in manifest.files}
        self.name, self.version = info.name, info.version
        self.configs = {info.config_name: info.config_description} if info.config_name else {}
        super().__init__()
        self.options = manifest.settings.get("options", {})
        self.public_options = tuple(self.options)  # They are as they were published.
        self.description, self.homepage = info.description, info.homepage
        self.citation, self.license = info.citation, info.license
        self.supervised_keys, self.disable_shuffling = info.supervised_keys, info.disable_shuffling
        self.splits = dict.fromkeys(info.splits, Split())

    def features(self) -> Any:
        return self._version.features

    def stated_files(self) -> Mapping[str, bytes]:
        return self._files

    def units(self, split: str, files: Files) -> Iterable[Unit]:
        raise NotFoundError(
            f"{self.reference} can only be copied from the bucket as it is, since its input is not "
            "known here. Leave out the other options, or name its folder or definition."
        )
