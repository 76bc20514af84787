"""Where definitions are kept: built in, in SHARDWRIGHT_DEFINITIONS, and at entry points."""

import importlib
import logging
import os
import pkgutil
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from shardwright import datasets
from shardwright.catalog import python_files
from shardwright.definition import Dataset
from shardwright.errors import DefinitionError, ShardwrightError, UsageError
from shardwright.layouts import definition_for, is_definition

_SUFFIXES = (".py", ".yaml", ".yml")

#: The name that a place suggests, and a function that loads what is there.
_Filed = tuple[str, Callable[[], list[type[Dataset]]]]

log = logging.getLogger("shardwright")


def available() -> dict[str, type[Dataset]]:
    """Load every definition that is known by name. A broken one is logged and left out."""
    found: dict[str, type[Dataset]] = {}
    for place, load in _entries():
        try:
            definitions = load()
        except (ShardwrightError, OSError) as error:
            log.warning("The definition %s is left out: %s", place, error)
            continue
        for definition in definitions:
            if definition.name in found:
                log.warning("%s is defined twice. The first is used; rename one.", definition.name)
            elif definition.name:
                found[definition.name] = definition
    return dict(sorted(found.items()))


def names() -> list[str]:
    """List the names that definitions are filed under, without loading any."""
    return [name for name, _ in _entries()]


def find(name: str) -> type[Dataset] | None:
    """Load the definition of this name, trying first the file that is named after it."""
    for place, load in _entries():
        for definition in load() if place == name else ():
            if definition.name == name:
                return definition
    return available().get(name) if set(names()) - set(built_in_names()) else None


def definition_in(folder: Path) -> Path | None:
    """Find the definition in a folder of its own name, as `new` here and in TFDS lay it out."""
    files = (folder / f"{folder.name}{end}" for end in (*_SUFFIXES, "_dataset_builder.py"))
    found = (file for file in files if file.is_file())
    return next((file for file in found if file.suffix == ".py" or _may_define(file)), None)


def _may_define(file: Path) -> bool:
    """Tell a definition from the scripts, suites and other YAML files that may lie beside it."""
    if file.suffix == ".py":
        return bool(python_files.classes_in(file))
    return is_definition(file)


def from_path(path: Path) -> type[Dataset]:
    """Load the definition that a Python file, a YAML file or the user's own data stands for."""
    if path.suffix != ".py" or path.is_dir():
        return definition_for(path)
    found = python_files.definitions_of(python_files.load(path))
    chosen = [definition for definition in found if definition.name == path.stem] or found
    if not chosen:
        raise DefinitionError(
            f"{path} defines no dataset. Write a subclass of shardwright.Dataset in it; "
            "`shardwright new NAME` makes one to start from."
        )
    if len(chosen) > 1:
        raise DefinitionError(
            f"{path} defines {', '.join(each.name or each.__name__ for each in chosen)}. Name the "
            "file after one of them, or put its folder in SHARDWRIGHT_DEFINITIONS and ask by name."
        )
    return chosen[0]


def _entries() -> Iterator[_Filed]:
    for name in built_in_names():
        yield name, partial(_built_in, name)
    for folder in filter(None, os.environ.get("SHARDWRIGHT_DEFINITIONS", "").split(os.pathsep)):
        for path in _files_in(Path(os.path.abspath(os.path.expanduser(folder)))):
            yield path.stem, partial(_in_file, path)
    for entry in entry_points(group="shardwright.datasets"):
        yield entry.name, partial(_at_entry_point, entry)


def built_in_names() -> list[str]:
    """List the datasets that come with Shardwright."""
    return [m.name for m in pkgutil.iter_modules(datasets.__path__) if not m.name.startswith("_")]


def _built_in(name: str) -> list[type[Dataset]]:
    return python_files.definitions_of(importlib.import_module(f"shardwright.datasets.{name}"))


def _files_in(folder: Path) -> Iterator[Path]:
    if not folder.is_dir():
        raise UsageError(
            f"SHARDWRIGHT_DEFINITIONS names {folder}, which is no folder. Correct or unset it."
        )
    for child in sorted(folder.iterdir()):
        if child.name.startswith((".", "_", "test_", "conftest.")):
            continue
        if path := definition_in(child) or (child if child.suffix in _SUFFIXES else None):
            yield path


def _in_file(path: Path) -> list[type[Dataset]]:
    if not _may_define(path):
        return []
    if path.suffix != ".py":
        return [from_path(path)]
    if python_files.defines_tfds_builder(path):
        return []
    return python_files.definitions_of(python_files.load(path))


def _at_entry_point(entry: EntryPoint) -> list[type[Dataset]]:
    with python_files.errors_as_lines_of(f"The entry point {entry.name} = {entry.value}"):
        target = entry.load()
    if isinstance(target, type) and issubclass(target, Dataset):
        return [target]
    if isinstance(target, type(os)):
        return python_files.definitions_of(target)
    raise DefinitionError(
        f"The entry point {entry.name} = {entry.value} is neither a Dataset subclass nor a module."
    )
