"""Finding a builder's class, and making the builder."""

import importlib
import importlib.util
import inspect
import os
import re
import sys
import tempfile
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType
from typing import Any

import tensorflow_datasets as tfds
from tensorflow_datasets.core import registered

from shardwright.errors import DefinitionError, NotFoundError, UsageError
from shardwright.layouts.tfds.messages import BuilderSpec

_LIBRARIES = ("tensorflow_datasets", "abc", "builtins", "typing")
_MOST_CONFIGS_SHOWN = 20

_AT_START = set(sys.modules)
_from_files: dict[str, Any] = {}


def builder_class(spec: BuilderSpec) -> Any:
    """Import the builder's class."""
    if spec.runs_own_code:
        sys.dont_write_bytecode = True  # A plan leaves nothing in the user's folders.
        _append_to_path(os.getcwd())
    for module in spec.imports:
        importlib.import_module(module)
    if spec.file and spec.file not in _from_files:
        _from_files[spec.file] = _class_in(Path(spec.file))
    return _from_files[spec.file] if spec.file else _class_named(spec.name)


def writes_own_shards(cls: Any) -> bool:
    """Tell whether a builder does more than give examples to TFDS's own writer."""
    usual = tfds.core.GeneratorBasedBuilder
    steps = ("download_and_prepare", "_download_and_prepare", "_generate_splits")
    return not issubclass(cls, usual) or any(getattr(cls, m) != getattr(usual, m) for m in steps)


def make_builder(cls: Any, spec: BuilderSpec, data_dir: str | None = None) -> Any:
    """Make the builder with an empty data dir, from which its files are collected later."""
    configs = list(dict.fromkeys(config.name for config in cls.BUILDER_CONFIGS))
    if spec.config and spec.config not in configs:
        shown = get_close_matches(spec.config, configs, _MOST_CONFIGS_SHOWN, 0)
        more = f" and {len(configs) - len(shown):,} more" * (len(configs) > len(shown))
        choices = f"Choose from: {', '.join(shown)}{more}" if configs else "It has none"
        raise UsageError(f"{cls.name} has no config {spec.config!r}. {choices}.")
    chosen = {"config": spec.config, "version": spec.version}
    arguments = {name: value for name, value in chosen.items() if value} | spec.arguments
    try:
        builder = cls(data_dir=data_dir or tempfile.mkdtemp(), **arguments)
    except TypeError as error:
        if unknown := [name for name in spec.arguments if f"argument '{name}'" in str(error)]:
            raise UsageError(
                f"{cls.name} has no option {unknown[0]!r}. A builder's options are `imports` and "
                "the arguments of its constructor."
            ) from None
        raise
    except AssertionError as error:
        if "cannot be loaded at version" in str(error):
            raise NotFoundError(f"{error} Leave the version out.") from None
        raise
    builder.data_path.mkdir(parents=True, exist_ok=True)
    return builder


def check_buildable(builder: Any) -> None:
    """Refuse a version that the builder blocks, or can only read."""
    builder.assert_is_not_blocked()
    current = {str(builder.canonical_version), str(max(builder.versions))}
    if builder.version.tfds_version_to_prepare or str(builder.version) not in current:
        raise NotFoundError(
            f"This builder can read {builder.name}:{builder.version}, but no longer makes it. "
            f"Build version {builder.canonical_version}."
        )


def code_files(cls: Any) -> list[str]:
    """List the user's source files: of the builder's classes, and imported from its folder."""
    modules = [base.__module__ for base in cls.__mro__]
    own = [_file_of(name) for name in modules if name.partition(".")[0] not in _LIBRARIES]
    if not any(own):
        return []
    folder = os.path.dirname(next(filter(None, own))) + os.sep
    is_installed = folder.startswith(sys.prefix + os.sep)
    beside = sorted(
        file
        for name in sys.modules.keys() - _AT_START
        if (file := _file_of(name)).startswith(folder)
        and "site-packages" not in file.removeprefix(folder)
        and not is_installed
        and not name.startswith("shardwright.")
    )
    return [file for file in dict.fromkeys([*own, *beside]) if os.path.isfile(file)]


def _file_of(module: str) -> str:
    # Lazy modules import themselves when asked for an attribute.
    found = sys.modules.get(module)
    return (vars(found).get("__file__") or "") if isinstance(found, ModuleType) else ""


def _class_named(name: str) -> Any:
    try:
        return registered.imported_builder_cls(name)
    except registered.DatasetNotFoundError:
        near = get_close_matches(name.lower(), registered.list_imported_builders(), 3)
        hint = f" Did you mean {' or '.join(f'tfds:{each}' for each in near)}?" if near else ""
        raise NotFoundError(
            f"TFDS has no builder named {name}.{hint} For one of your own, give its file, or name "
            "its module with --imports."
        ) from None


def _class_in(path: Path) -> Any:
    """Import the builder in a file. Its folder becomes a package, as under `tfds build`."""
    package = re.sub(r"\W", "_", path.parent.name)
    if not package or package in sys.modules or _is_other_package(package, path.parent):
        package = f"{package}_builders"
    for folder in (path.parent, path.parent.parent):
        _append_to_path(str(folder))
    name = f"{package}.{path.stem.replace('.', '_')}"
    with registered.skip_registration():
        _run_module(package, path.parent / "__init__.py")
        module = sys.modules.get(name) or _run_module(name, path)
    classes: list[Any] = [
        value
        for value in dict.fromkeys(filter(inspect.isclass, vars(module).values()))
        if issubclass(value, tfds.core.DatasetBuilder) and value.__module__ == name
    ]
    concrete = [cls for cls in classes if not inspect.isabstract(cls)]
    chosen = [cls for cls in concrete if cls.name == path.stem] or concrete
    if len(chosen) > 1:
        raise DefinitionError(
            f"{path} defines several builders: {', '.join(cls.name for cls in chosen)}. Choose "
            f"one by name, as in tfds:{chosen[0].name} --option imports=ITS_MODULE."
        )
    if not chosen:
        lacking = sorted(
            method for cls in classes for method in getattr(cls, "__abstractmethods__", ())
        )
        fix = f"Give it {', '.join(lacking)}" if lacking else "Subclass GeneratorBasedBuilder there"
        raise DefinitionError(f"{path} defines no complete TFDS builder. {fix}.")
    return chosen[0]


def _is_other_package(package: str, folder: Path) -> bool:
    found = importlib.util.find_spec(package)
    locations = [*(found.submodule_search_locations or ()), found.origin or ""] if found else []
    return bool(found) and not any(folder in (Path(each), Path(each).parent) for each in locations)


def _run_module(name: str, file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if file.exists():
        spec.loader.exec_module(module)
    return module


def _append_to_path(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)
