"""Finding finished versions in a data dir, or in a bucket's datasets/ or dataset_info/."""

from collections.abc import Iterator
from dataclasses import replace

from shardwright import settings
from shardwright.errors import NotFoundError, UsageError
from shardwright.formats import documents, names
from shardwright.formats.names import Reference
from shardwright.stores import store_for
from shardwright.versions.version import Version, is_finished


def finished_versions(parent: str, wanted: Reference) -> list[Reference]:
    """List the versions that `wanted` accepts, of exactly its config, newest first."""
    folder = f"{parent}/{Reference(wanted.name, wanted.config).path}"
    versions = [name for name in _folders(folder) if names.is_version(name)]
    return [
        Reference(wanted.name, wanted.config, version)
        for version in sorted(versions, key=names.version_order, reverse=True)
        if wanted.accepts(version) and is_finished(f"{folder}/{version}")
    ]


def find_version(parent: str, wanted: Reference) -> Version | None:
    """Find the newest finished version that fits, in the default config when none is named."""
    found = finished_versions(parent, wanted)[:1]
    if not found and not wanted.config:
        default = default_config(parent, wanted.name)
        for config in [default] if default else _configs(parent, wanted.name):
            found += finished_versions(parent, replace(wanted, config=config))[:1]
    if len(found) > 1:
        choices = ", ".join(f"{wanted.name}/{reference.config}" for reference in found)
        raise UsageError(f"{wanted.name} has no default config. Name one of: {choices}.")
    return Version(f"{parent}/{found[0].path}") if found else None


def version_at_path(text: str) -> Version | None:
    """Give the version whose folder or URL `text` is, if it is one."""
    return Version.at(settings.location(text)) if "/" in text else None


def all_versions(parent: str) -> Iterator[Reference]:
    """List the finished versions of every dataset."""
    for name in _folders(parent):
        yield from versions_of(parent, name)


def versions_of(parent: str, name: str) -> Iterator[Reference]:
    """List the finished versions of one dataset, in every config."""
    for config in (None, *_configs(parent, name)):
        yield from finished_versions(parent, Reference(name, config))


def default_config(parent: str, name: str) -> str | None:
    """Read which config a name stands for by itself, if one is recorded."""
    location = f"{parent}/{name}/{names.CONFIG_METADATA}"
    try:
        data = store_for(location).read(location)
    except NotFoundError:
        return None
    with documents.parsing(data, location) as document:
        return Reference.parse(f"{name}/{document['default_config_name']}").config


def set_default_config(parent: str, name: str, config: str) -> None:
    """Record which config a name stands for by itself."""
    location = f"{parent}/{name}/{names.CONFIG_METADATA}"
    store_for(location).write(location, documents.dump({"default_config_name": config}))


def _configs(parent: str, name: str) -> list[str]:
    return [child for child in _folders(f"{parent}/{name}") if not names.is_version(child)]


def _folders(folder: str) -> list[str]:
    children = store_for(folder).children(folder)
    return [child[:-1] for child in children if child.endswith("/") and not child.startswith(".")]
