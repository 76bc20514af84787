"""Mistakes in a definition, found before any work starts."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from shardwright.catalog.python_files import errors_as_lines_of, file_of
from shardwright.definition import Dataset, Split, hooks_of
from shardwright.errors import DefinitionError, UsageError, brief
from shardwright.features.containers import as_feature
from shardwright.formats.names import Reference, is_version
from shardwright.formats.splits import split_name_problem


def check(dataset: Dataset) -> None:
    """Raise DefinitionError for a mistake in a definition, and make its suite's path absolute."""
    file = file_of(type(dataset))
    if not _parses_as(Reference(dataset.name)):
        raise DefinitionError(
            f"{brief(dataset.name)} cannot name a dataset. Set `name` to letters, digits and "
            "underscores, starting with a letter."
        )
    check_version(dataset)
    if not isinstance(dataset.configs, Mapping):
        raise DefinitionError(f"The configs of {dataset.name} must be a dict of descriptions.")
    for config in dataset.configs:
        if not _parses_as(Reference("any", config)) or is_version(config):
            raise DefinitionError(
                f"{brief(config)} cannot name a config of {dataset.name}. Use letters, digits and "
                "any of _ . + = -, and nothing that reads as a version."
            )
    with errors_as_lines_of(file):
        if not hooks_of(dataset).needs_parents:
            _check_splits(dataset)
            _check_supervised_keys(dataset)
    if dataset.expectations:
        suite = os.path.join(os.path.dirname(file), os.path.expanduser(dataset.expectations))
        dataset.expectations = os.path.abspath(suite)


def check_version(dataset: Dataset) -> None:
    """Raise DefinitionError unless the version is three numbers."""
    if not isinstance(dataset.version, str) or not is_version(dataset.version):
        raise DefinitionError(
            f"The version of {dataset.name} is {brief(dataset.version)}. Write three numbers as "
            'text, such as "1.0.0".'
        )


def _parses_as(reference: Reference) -> bool:
    try:
        return Reference.parse(str(reference)) == reference
    except (UsageError, TypeError):
        return False


def _check_splits(dataset: Dataset) -> None:
    splits = dataset.splits
    is_dict = isinstance(splits, Mapping) and all(isinstance(s, Split) for s in splits.values())
    if not splits or not is_dict:
        raise DefinitionError(
            f"The splits of {dataset.name} are {brief(splits)}. Write a dict such as "
            '{"train": Split(), "test": Split()}.'
        )
    for name in splits:
        if problem := split_name_problem(name):
            raise DefinitionError(f"In {dataset.name}, {problem}. Rename it.")


def _check_supervised_keys(dataset: Dataset) -> None:
    features = as_feature(dataset.features())
    keys = dataset.supervised_keys
    if keys is None:
        return
    if not isinstance(keys, tuple | list) or len(keys) not in (2, 3):
        raise DefinitionError(
            f"The supervised_keys of {dataset.name} are {brief(keys)}. Write a pair of feature "
            'names, such as ("image", "label").'
        )
    paths = [slot.path for slot in features.slots()]
    for name in _names(keys):
        if not any(f"{path}/".startswith(f"{name}/") for path in paths):
            raise DefinitionError(
                f"The supervised_keys of {dataset.name} name {brief(name)}, which is none of its "
                f"features ({', '.join(paths)})."
            )


def _names(keys: Any) -> Iterator[Any]:
    if isinstance(keys, Mapping | tuple | list):
        for inner in keys.values() if isinstance(keys, Mapping) else keys:
            yield from _names(inner)
    elif keys is not None:
        yield keys
