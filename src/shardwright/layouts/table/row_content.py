"""What is hashed to place a row that has no key.

Each value is read by itself, never by its column's type, which a later row can change. Published
datasets depend on these texts: they must never change.
"""

import re
from collections.abc import Iterable
from typing import Any

from shardwright.layouts.options import nfc
from shardwright.layouts.table.blocks import Block, text_of

_NOTHING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "?"))
_as_number = re.compile(
    r"(?:([-\u2212])|\+)?([.,]?[0-9][0-9., '\xa0\u2009\u2019\u202f]*)(?:[eE][-+]?[0-9]+)?"
).fullmatch
_NO_DIGIT = re.compile(r"[^0-9]")


def content_of_rows(block: Block, names: Iterable[str]) -> list[str]:
    """Give the text to hash for each row, from the named columns."""
    parts = []
    for name in sorted(names):
        cells = block.values(name)
        if block.is_text:
            known = {cell: _named(name, cell) for cell in set(cells)}
            parts.append(list(map(known.__getitem__, cells)))
        else:
            parts.append([_named(name, cell) for cell in cells])
    return list(map("".join, zip(*parts, strict=True)))


def _named(name: str, cell: Any) -> str:
    """Write one value with its name. A missing one adds nothing, so a new field moves no row."""
    content = _content(cell)
    return content and f"{name}={content}\0"


def _content(cell: Any) -> str:
    if isinstance(cell, dict):
        return "".join(_named(name, cell[name]) for name in sorted(cell))
    if isinstance(cell, list | tuple):
        return ",".join(map(_content, cell))
    text = nfc(text_of(cell).strip())
    if number := _as_number(text):
        # 1.200,50 and 1200.5 have the same sign and digits, whichever mark is the decimal one.
        digits = _NO_DIGIT.sub("", number[2]).strip("0")
        return "-" * bool(number[1]) + digits if digits else "0"
    word = text.lower()
    return "" if word in _NOTHING else word if word in ("true", "false") else text
