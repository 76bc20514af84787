"""A dataset definition in YAML."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pydantic

from shardwright.errors import DefinitionError
from shardwright.formats import yaml_file
from shardwright.layouts import options, patterns
from shardwright.layouts.derived import options as derived
from shardwright.layouts.own_data import parse_option
from shardwright.options import NONE, dated_acceptances
from shardwright.stores import is_remote

_ABOUT = ("name", "version", "description", "homepage", "citation", "license", "expectations")
#: These stand for the flags of the same names.
_FLAGS = ("accept", "drop", "exclude", "quick")
_SHARED = (*_ABOUT, *_FLAGS, "format_version")
ENTRIES = ("data", *_SHARED, *options.OPTION_NAMES)
DERIVED_ENTRIES = ("from", *_SHARED, *derived.Options._fields)


def read_definition(path: Path) -> dict[str, Any]:
    """Read the attributes of the definition's class."""
    document = yaml_file.read(path, error=DefinitionError)
    given = set(map(str.lower, document.value)) if isinstance(document.value, dict) else set()
    if not given & {"data", "from"}:
        raise DefinitionError(
            f"{path} is no dataset definition: it has no `data` entry. Add one that names a "
            "folder, an archive or a manifest, as in `data: labels.csv`; or name another dataset "
            "to derive it from, as in `from: pets`."
        )
    if given >= {"data", "from"}:
        raise document.error("a dataset has `data` or is derived, not both. Keep one.", "from")
    is_derived = "from" in given
    model = document.validate(_Derived if is_derived else _Definition, context=str(path.parent))
    entries = {name: value for name, value in model if value is not None}
    names = derived.Options._fields if is_derived else options.OPTION_NAMES
    return {name: entries[name] for name in (*_ABOUT, *_FLAGS) if name in entries} | {
        **({"wanted": entries["from"]} if is_derived else {"paths": entries["data"]}),
        "stated": {name: entries[name] for name in names if name in entries},
        "document": document,
    }


def _parse_derived(name: str, value: Any, info: pydantic.ValidationInfo) -> Any:
    if name == "from":
        return derived.parse_parents(value, str(info.context))
    if name in _SHARED or value in (None, ""):
        return _parse(name, value, info)
    return derived.parse(name, value, str(info.context))


def _parse(name: str, value: Any, info: pydantic.ValidationInfo) -> Any:
    folder = str(info.context)
    if name == "data":
        given = value if isinstance(value, dict) and value else {None: value or ""}
        return {s and options.split_name(s): _data(path, folder) for s, path in given.items()}
    if value in (None, ""):
        return None
    if name == "accept":
        return dated_acceptances(value)
    if name == "drop":
        return [options.text(each) for each in (value if isinstance(value, list) else [value])] or [
            NONE
        ]
    if name in ("expectations", "exclude"):
        return value if (name, value) == ("exclude", NONE) else _existing(value, folder)
    return options.text(value) if name in _ABOUT else parse_option(name, value, folder)


def _data(value: Any, folder: str) -> str | tuple[str, ...]:
    if isinstance(value, list) and value:
        return tuple(_existing(each, folder) for each in value)
    return _existing(value, folder)


def _existing(value: Any, folder: str) -> str:
    path = options.location(value, folder)
    if not (is_remote(path) or Path(path).exists() or patterns.is_pattern(path)):
        raise ValueError(f"there is no {path}; a relative path starts at the definition's folder")
    return path


def _model(names: tuple[str, ...], parse: Callable[..., Any]) -> type[yaml_file.Model]:
    fields: dict[str, Any] = {
        name: (Annotated[Any, pydantic.AfterValidator(partial(parse, name))], None)
        for name in names
    } | {"format_version": (yaml_file.FormatVersion | None, None), "quick": (bool | None, None)}
    return pydantic.create_model("Definition", __base__=yaml_file.Model, **fields)


_Definition, _Derived = _model(ENTRIES, _parse), _model(DERIVED_ENTRIES, _parse_derived)
