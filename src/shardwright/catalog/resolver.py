"""What a DATASET argument stands for: a name, a definition file, or the user's own data."""

import copy
import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from shardwright import settings
from shardwright.catalog import checks, python_files, registry
from shardwright.catalog.option_values import converted
from shardwright.definition import BuildHooks, Dataset
from shardwright.errors import NotFoundError, UsageError, brief
from shardwright.formats.names import Reference, is_definition_file, is_version
from shardwright.layouts import definition_for, derived_from, patterns, tfds
from shardwright.layouts.listing import refuse_special_file
from shardwright.stores import has_store

_FILE_WITH_CHOICES = re.compile(r"(.+\.(?:py|ya?ml))((?:/[^/:]+)?(?::[^/:]+)?)", re.IGNORECASE)


def resolve(
    dataset: str | type[Dataset] | Dataset,
    *,
    as_name: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Dataset:
    """Make the definition of `name[/config][:version]`, a file, a class, or the user's data."""
    renamed = _new_name(as_name) if as_name else None
    if isinstance(dataset, Dataset):
        if options:
            raise UsageError("An instance of a definition has its options. Give them to its class.")
        found = copy.copy(dataset)
    elif isinstance(dataset, type):
        found = _instance(dataset, Reference("any"), options or {})
    else:
        found = _find(os.fspath(dataset), options or {})
        if os.fspath(dataset).startswith("from:") and not renamed:
            raise UsageError(
                "A derived dataset needs a name of its own. Give it, as in --as small."
            )
    if renamed:
        found.name = renamed.name
        found.version = renamed.version or found.version
        found.official = False
        if renamed.version and isinstance(found, BuildHooks):
            found.takes_next_version = False
    elif not found.official and found.name in registry.built_in_names():
        raise UsageError(
            f"{dataset} would be named {found.name}, as a built-in dataset is. Give it a name "
            f"of its own, as in --as my_{found.name}."
        )
    checks.check(found)
    return found


def _find(text: str, options: Mapping[str, Any]) -> Dataset:
    if text.startswith("tfds:"):
        return tfds.resolve(text, options)
    if text.startswith("from:"):
        return _instance(derived_from(text), Reference("any"), options)
    try:
        reference = Reference.parse(text)
    except UsageError:
        reference = None
    if reference and (definition := registry.find(reference.name)):
        return _instance(definition, reference, options)
    if is_url_or_pattern(text):
        return _instance(definition_for(settings.location(text)), Reference("any"), options)
    location, choices = text, ""
    if not os.path.exists(text) and (match := _FILE_WITH_CHOICES.fullmatch(text)):
        location, choices = match.groups()
    path = Path(os.path.abspath(os.path.expanduser(location)))
    if not text or not path.exists():
        raise _not_found(text, path, reference)
    refuse_special_file(str(path))
    path = registry.definition_in(path) or path
    if path.suffix == ".py" and python_files.defines_tfds_builder(path):
        return tfds.resolve(f"{path}{choices}", options)
    return _instance(registry.from_path(path), Reference.parse(f"any{choices}"), options)


def is_url_or_pattern(text: str) -> bool:
    """Tell whether a text is a pattern or a bucket's address, which can only be the user's data."""
    if is_definition_file(text):
        return False
    # The stars of `name:1.*.*` belong to its version.
    is_path = "://" not in text and not re.search(r":[\d*]+(\.[\d*]+)*$", text)
    return has_store(text) or (is_path and patterns.is_pattern(settings.location(text)))


def _instance(definition: type[Dataset], wanted: Reference, options: Mapping[str, Any]) -> Dataset:
    with python_files.errors_as_lines_of(python_files.file_of(definition)):
        dataset = definition(wanted.config, **converted(options, definition.default_options))
    checks.check_version(dataset)
    if wanted.is_exact and isinstance(dataset, BuildHooks) and dataset.takes_next_version:
        dataset.version, dataset.takes_next_version = str(wanted.version), False
    if not wanted.accepts(dataset.version):
        raise NotFoundError(
            f"The definition of {dataset.name} makes version {dataset.version}, not "
            f"{wanted.version}. Leave the version out, or build under another with "
            f"--as {dataset.name}:VERSION."
        )
    return dataset


def _new_name(as_name: str) -> Reference:
    reference = Reference.parse(as_name)
    if reference.config or not is_version(reference.version or "1.0.0"):
        raise UsageError(
            f"--as takes name[:version], as in pets or pets:1.1.0; {brief(as_name)} is not that."
        )
    return reference


def _not_found(text: str, path: Path, reference: Reference | None) -> NotFoundError:
    if has_store(text):
        return NotFoundError(f"{text} is a definition, which must be on this machine. Copy it.")
    if "://" in text:
        return NotFoundError(
            f"{text} is not on this machine. Copy or mount it, or name it as a source in a "
            "definition (see `shardwright new`)."
        )
    neighbours = sorted(os.listdir(path.parent)) if path.parent.is_dir() else []
    near = [
        os.path.join(os.path.dirname(text), name)
        for name in get_close_matches(path.name, neighbours, 2, 0.75)
    ]
    if reference:
        near = get_close_matches(reference.name.lower(), registry.names(), 3) + near
    hint = f" Did you mean {' or '.join(near)}?" if near else ""
    if not reference:
        return NotFoundError(f"There is no file or folder {path}.{hint or ' Check the path.'}")
    return NotFoundError(
        f"There is no dataset, file or folder named {text}.{hint} `shardwright list` shows the "
        f"known datasets; for one from TFDS's catalogue, write tfds:{text}."
    )
