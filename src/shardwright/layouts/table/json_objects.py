"""The rows of a JSON file that is one object, in the shapes that people and pandas write."""

from itertools import chain
from typing import Any

from shardwright.errors import SourceError, brief
from shardwright.layouts import media
from shardwright.layouts.base import some
from shardwright.layouts.table.files import split_in


def rows_in(document: Any, where: str, notes: list[str]) -> list[Any]:
    """Find the rows of an object, and add a note on any entry that is left out."""
    if not isinstance(document, dict) or not document:
        return [document]
    tables = [name for name, value in document.items() if _is_list_of(value, dict)]
    by_split = all(split_in(name) == name.lower() for name in tables)
    is_table = len(tables) == 1 or (bool(tables) and by_split)
    if is_table and not all(map(media.kind_of, tables)):
        if others := [brief(name) for name in document if name not in tables]:
            notes.append(f"the rows are those of {some(tables)}; left out: {some(others)}")
        if by_split:
            return [{"split": name} | row for name in tables for row in document[name]]
        return list(document[tables[0]])
    rows = None if tables else _rows_of_columns(document)
    rows = rows or _rows_by_name(document)
    if rows:
        return rows
    if not tables and not any(isinstance(value, dict) for value in document.values()):
        return [document]
    raise SourceError(
        f"{where} is one JSON object, and it is not plain which of its entries are the rows "
        f"({some([brief(name) for name in (tables or document)][:6])}). Save the rows as a JSON "
        "array, or as JSON Lines."
    )


def _is_list_of(value: Any, kind: type) -> bool:
    return type(value) is list and set(map(type, value)) == {kind}


def _rows_of_columns(document: dict[str, Any]) -> list[Any] | None:
    """Read {"columns": ..., "data": ...}, {"a": [1, 2]} and {"a": {"0": 1, "1": 2}}."""
    names, data, columns = document.get("columns"), document.get("data"), list(document.values())
    if names and data and _is_list_of(names, str) and _is_list_of(data, list):
        is_even = set(map(len, data)) == {len(set(names))} == {len(names)}
        return [dict(zip(names, row, strict=True)) for row in data] if is_even else None
    if any(map(media.kind_of, document)) or all(map(str.isdecimal, document)):
        return None
    if _is_list_of(columns, list) and len(set(map(len, columns))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    if _is_list_of(columns, dict) and all(map(str.isdecimal, chain(*columns))):
        numbers = dict.fromkeys(chain(*columns))
        return [{name: cells.get(n) for name, cells in document.items()} for n in numbers]
    return None


def _rows_by_name(document: dict[str, Any]) -> list[Any] | None:
    """Read {"a.jpg": "cat"}, and {"a": {"x": 1}, "b": {"x": 2}}."""
    values = list(document.values())
    names_files = all(map(media.kind_of, document))
    if not _is_list_of(values, dict):
        items = chain.from_iterable(v if type(v) is list else [v] for v in values)
        are_classes = _is_list_of(values, int) or set(map(type, items)) == {str}
        name = "label" if are_classes else "value"
        return [{"file": f, name: v} for f, v in document.items()] if names_files else None
    fields = set(chain(*values))
    column = "file" if names_files else "key"
    are_rows = names_files or len(fields) < len(values) or all(map(str.isdecimal, document))
    if not are_rows or column in fields:
        return None
    return [{column: name} | row for name, row in document.items()]
