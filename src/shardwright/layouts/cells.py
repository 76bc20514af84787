"""Turning a block's cells into the values of examples. This runs in the workers."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from shardwright.layouts import numbers
from shardwright.layouts.options import nfc
from shardwright.layouts.tables.blocks import Block


class Column(NamedTuple):
    name: str
    #: One of the types that can be stated, or "nested".
    kind: str
    feature: Any
    #: Without it, the cells are the values.
    convert: Callable[[list[Any]], list[Any]] | None = None
    #: The cells are made text first.
    from_text: bool = True
    #: The cells name files.
    names_files: bool = False
    #: For the user to see.
    detail: str = ""

    def values(self, block: Block) -> list[Any]:
        cells = texts(block, self.name) if self.from_text else block.column(self.name)
        return self.convert(cells) if self.convert else cells


def texts(block: Block, name: str) -> list[str]:
    if block.is_text and name in block.columns:
        return block.columns[name]
    cells = block.column(name)
    types = set(map(type, cells))
    if types == {str}:
        return cells
    return list(map(str if types == {int} else text_of, cells))


def names(block: Block, name: str) -> list[str]:
    """Cells as keys: the same whatever spaces surround them, and in either Unicode form."""
    cells = list(map(str.strip, texts(block, name)))
    joined = "\n".join([*cells, ""])
    if ".0\n" in joined or ",0\n" in joined:
        cells = list(map(whole, cells))
    return cells if joined.isascii() else list(map(nfc, cells))


def whole(text: str) -> str:
    """pandas writes 7 as 7.0 once its column has a gap."""
    is_whole = text.endswith((".0", ",0")) and text[:-2].removeprefix("-").isdecimal()
    return text[:-2] if is_whole else text


def text_of(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else _json(cell)


def _json(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False, default=_as_text)


def _as_text(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def as_json(cells: list[Any]) -> list[str]:
    return list(map(_json, cells))


def looked_up(table: Mapping[str, Any], cells: list[str]) -> list[Any]:
    return list(map(table.__getitem__, cells))


def with_nan(cells: list[float | None]) -> list[float]:
    return [math.nan if cell is None else cell for cell in cells]


def truths(cells: list[str]) -> list[bool | None]:
    return [numbers.TRUTH.get(cell.strip().lower()) for cell in cells]


def file_contents(cells: list[Any]) -> list[bytes]:
    """Hugging Face's Parquet files hold each file as a dict of its bytes and its path."""
    return [(cell["bytes"] if isinstance(cell, dict) else cell) or b"" for cell in cells]
