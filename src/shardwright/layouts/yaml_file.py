"""A definition in YAML. Every value is read as text, so `no` and `1.10` stay what they are."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from shardwright.errors import DefinitionError, brief
from shardwright.layouts import options, tables
from shardwright.layouts.tables.text import read_text

_ABOUT = ("name", "version", "description", "homepage", "citation", "license")
_ENTRIES = ("data", *_ABOUT, "expectations", "format_version", *options.Choices.__annotations__)


def is_definition(path: Path) -> bool:
    return bool(re.search(rb"(?m)^(\xef\xbb\xbf)?data *:", path.read_bytes().replace(b"\0", b"")))


def read(path: Path) -> dict[str, Any]:
    """The attributes of the definition's class."""
    entries = _entries(path)
    if "data" not in entries:
        raise DefinitionError(
            f"{path} is no dataset definition: it has no `data` entry. Add one that names a "
            "folder, an archive or a manifest, as in `data: labels.csv`."
        )
    attributes: dict[str, Any] = {"stated": {}}
    for name in sorted(entries, key=lambda name: name != "data"):
        line, value = entries[name]
        try:
            _add(attributes, name, value, path.parent)
        except ValueError as error:
            raise DefinitionError(f"{path}, line {line}, in `{name}`: {error}.") from None
    return attributes


def _add(attributes: dict[str, Any], name: str, value: Any, folder: Path) -> None:
    if name not in _ENTRIES:
        near = get_close_matches(name, _ENTRIES, 1)
        hint = f"did you mean `{near[0]}`" if near else f"the entries are {', '.join(_ENTRIES)}"
        raise ValueError(f"there is no such entry; {hint}")
    if name == "data":
        given = value if isinstance(value, dict) and value else {None: value}
        attributes["data"] = {
            split and options.split_name(split): _existing(file, folder)
            for split, file in given.items()
        }
    elif value == "":
        return
    elif name == "format_version":
        if value != "1":
            raise ValueError(f"this release reads format 1, not {brief(value)}; upgrade it")
    elif name == "expectations":
        attributes[name] = str(_existing(value, folder))
    elif name in _ABOUT:
        attributes[name] = options.text(value)
    else:
        is_table = all(map(tables.is_table, attributes["data"].values()))
        if name not in (options.MANIFEST_CHOICES if is_table else options.FOLDER_CHOICES):
            raise ValueError(f"it does not apply to a {'manifest' if is_table else 'folder'}")
        attributes["stated"][name] = options.parse(name, value, folder)


def _existing(value: Any, folder: Path) -> Path:
    path = Path(options.path_from(value, folder))
    if not path.exists():
        raise ValueError(f"there is no {path}; a relative path starts at the definition's folder")
    return path


def _entries(path: Path) -> dict[str, tuple[int, Any]]:
    import yaml

    try:
        # Text from a web page may have no-break spaces where YAML needs plain ones.
        text = re.sub(r"(?m)(?:^|(?<=[:-]))[ \xa0]+", lambda m: " " * len(m[0]), read_text(path))
        documents = yaml.compose_all(text, yaml.BaseLoader)
        tops = [node for node in documents if node.value]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise DefinitionError(
            f"{where} is not valid YAML: {problem}. Indent with spaces, and put values that hold "
            "`: ` or start with a symbol in single quotes."
        ) from None
    if len(tops) != 1 or not isinstance(tops[0], yaml.MappingNode):
        raise DefinitionError(
            f"{path} is no dataset definition. It should be one document of entries such as "
            "`name: pets` and `data: labels.csv`."
        )
    values = _plain(tops[0], path, 0)
    return {
        key.value.strip().lower(): (key.start_mark.line + 1, values[key.value])
        for key, _ in tops[0].value
    }


def _plain(node: Any, path: Path, depth: int) -> Any:
    if node.id == "scalar":
        return "" if depth == 1 and not node.style and node.value in ("~", "null") else node.value
    if depth > 2:
        raise DefinitionError(f"{path}, line {node.start_mark.line + 1}: it is nested too deeply.")
    if node.id == "sequence":
        return [_plain(item, path, depth + 1) for item in node.value]
    found: dict[str, Any] = {}
    for key, value in node.value:
        if key.id != "scalar" or key.value.lower() in map(str.lower, found):
            raise DefinitionError(
                f"{path}, line {key.start_mark.line + 1}: this entry has no plain name, or is "
                "there twice. Keep one."
            )
        found[key.value] = _plain(value, path, depth + 1)
    return found
