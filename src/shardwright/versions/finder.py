"""Finding finished versions in a data dir, or in a bucket's datasets/ or dataset_info/."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from shardwright import settings
from shardwright.errors import UsageError
from shardwright.formats import documents, names
from shardwright.formats.names import Reference
from shardwright.stores import read_if_exists, store_for
from shardwright.versions import withdrawal
from shardwright.versions.data_dir import incomplete_dir
from shardwright.versions.version import Version, is_finished


def finished_versions(
    parent: str, wanted: Reference, *, with_withdrawn: bool = False
) -> list[Reference]:
    """List the versions that `wanted` accepts, of exactly its config, newest first.

    A withdrawn version is listed only when it is asked for by its exact number.
    """
    folder = f"{parent}/{replace(wanted, version=None).path}"
    children = store_for(folder).children(folder)
    numbers = {name[:-1] for name in children if name[-1] == "/" and names.is_version(name[:-1])}
    if f"{withdrawal.FOLDER}/" in children and not (with_withdrawn or wanted.is_exact):
        numbers -= withdrawal.withdrawn_numbers(parent, wanted)
    return [
        replace(wanted, version=number)
        for number in sorted(numbers, key=names.version_order, reverse=True)
        if wanted.accepts(number) and is_finished(f"{folder}/{number}")
    ]


def find_version(
    parent: str, wanted: Reference, accept: Callable[[Version], bool] = lambda version: True
) -> Version | None:
    """Find the newest finished version that fits, in the default config when none is named.

    One that lacks a required split is taken only when there is no whole one.
    """

    def newest(within: str, reference: Reference) -> list[Version]:
        found = (Version(f"{within}/{each.path}") for each in finished_versions(within, reference))
        return list(islice(filter(accept, found), 1))

    for within in (parent, incomplete_dir(parent)):
        found = newest(within, wanted)
        if not found and not wanted.config:
            default = default_config(parent, wanted.name)
            for config in [default] if default else _configs(within, wanted.name):
                found += newest(within, replace(wanted, config=config))
        if len(found) > 1:
            choices = ", ".join(f"{wanted.name}/{each.reference.config}" for each in found)
            raise UsageError(f"{wanted.name} has no default config. Name one of: {choices}.")
        if found:
            return found[0]
    return None


def version_at_path(text: str) -> Version | None:
    """Give the version whose folder or URL `text` is, if it is one."""
    return Version.at(settings.location(text)) if "/" in text else None


def all_versions(parent: str) -> Iterator[Reference]:
    """List the finished versions of every dataset."""
    for name in _folders(parent):
        yield from versions_of(parent, name)


def versions_of(parent: str, name: str) -> Iterator[Reference]:
    """List the finished versions of one dataset, in every config, the withdrawn ones too."""
    for config in (None, *_configs(parent, name)):
        yield from finished_versions(parent, Reference(name, config), with_withdrawn=True)


def default_config(parent: str, name: str) -> str | None:
    """Read which config a name stands for by itself, if one is recorded."""
    location = f"{parent}/{name}/{names.CONFIG_METADATA}"
    if (data := read_if_exists(location)) is None:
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
