"""From what a user types to a version that is already stored."""

import os
from pathlib import Path

from shardwright import settings
from shardwright.catalog import registry
from shardwright.catalog.resolver import is_url_or_pattern, resolve
from shardwright.definition import Dataset
from shardwright.errors import NotFoundError, UsageError
from shardwright.formats.names import Reference, is_definition_file
from shardwright.versions.bucket import Bucket
from shardwright.versions.finder import find_version, version_at_path
from shardwright.versions.version import Version


def find_built(dataset: str, data_dir: str, as_name: str | None = None) -> Version:
    """Find a version in a data dir, given its name, its definition or its folder."""
    is_location = "://" in dataset or os.path.isdir(dataset)
    if is_location and (found := Version.at(settings.location(dataset))):
        return found
    wanted = _named(dataset, as_name)
    if wanted and (found := find_version(data_dir, wanted)):
        return found
    try:
        wanted = resolve(dataset, as_name=as_name).reference
    except NotFoundError:
        is_file = os.sep in dataset and "." in os.path.basename(dataset.partition(":")[0])
        if is_file or is_url_or_pattern(dataset):
            raise
        wanted = Reference.parse(dataset)
    if found := find_version(data_dir, wanted):
        return found
    raise NotFoundError(
        f"{wanted} is not built in {data_dir}. Build it with `shardwright build`, or name "
        "another --data-dir; `shardwright list` shows what is there."
    )


def find_published(dataset: str, bucket: Bucket, as_name: str | None = None) -> Version:
    """Find a version in a bucket, given its name or its folder."""
    if found := version_at_path(dataset):
        return found
    wanted = Reference.parse(dataset).renamed(as_name)
    if found := find_version(bucket.datasets, wanted):
        return found
    raise NotFoundError(
        f"{wanted} is not published in {bucket}. `shardwright list --bucket ROOT` shows what is."
    )


def definition_of(dataset: str, version: Version) -> Dataset | None:
    """Find the version's definition, if the argument or the manifest leads to it."""
    if (manifest := version.manifest) is None:
        return None
    if is_definition_file(dataset) or registry.definition_in(Path(dataset)):
        return resolve(dataset, as_name=manifest.name)
    if not registry.find(manifest.definition):
        return None
    # A namesake of the file that was built must not take that one's suite away.
    found = resolve(manifest.definition, as_name=manifest.name)
    return found if found.expectations else None


def _named(dataset: str, as_name: str | None) -> Reference | None:
    """Give the name that `dataset` is stored under, or None where only its definition can tell."""
    if is_definition_file(dataset):
        return None
    name = dataset.partition(":")[0].partition("/")[0]
    # Unless `data` is a known dataset, `data/photos` is a path, and not a name with a config.
    if as_name and not (name == "tfds" or (name.isidentifier() and registry.find(name))):
        return Reference.parse(as_name)
    try:
        return Reference.parse(dataset.removeprefix("tfds:")).renamed(as_name)
    except UsageError:
        if os.path.exists(dataset.partition(":")[0]) or is_url_or_pattern(dataset):
            return None
        raise
