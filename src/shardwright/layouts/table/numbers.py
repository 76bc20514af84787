"""Recognise and cast numbers as people write them: 1234.5, 1,234.5, 1.234,5 and 1 234,5."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from shardwright.layouts.table.blocks import Block, to_arrow


class NumberFormat(NamedTuple):
    """A way to write a value."""

    #: The type that it has for each decimal mark that it can be read with. Empty for no number.
    types: tuple[tuple[str, str], ...]
    pattern: str

    def read_with(self, mark: str) -> str | None:
        """Give "int", "long" (too large for a float to keep), "float" or None."""
        return dict(self.types).get(mark)


def _format(pattern: str, point: str = "", comma: str = "") -> NumberFormat:
    types = tuple((mark, kind) for mark, kind in ((".", point), (",", comma)) if kind)
    return NumberFormat(types, f"^(?:{pattern})$")


#: What stands for a missing value among numbers, in lower case.
ABSENT_WORDS = ("na", "n/a", "#n/a", "<na>", "null", "none", "\\n", "-", "?")

_GAPS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_SIGN = "[-+\N{MINUS SIGN}]?"
_EXPONENT = r"[eE][-+]?\d+"
_ABSENT = "(?i:" + "|".join(rf"\Q{word}\E" for word in ABSENT_WORDS) + ")"


def _grouped(mark: str) -> str:
    return rf"[1-9]\d{{0,2}}(?:[{mark}{_GAPS}]\d{{3}})+"


def _fraction(mark: str, group: str) -> str:
    return rf"{_SIGN}(?:(?:\d*|{_grouped(group)})[{mark}]\d+|\d+[{mark}])(?:{_EXPONENT})?"


EMPTY = _format("")
ABSENT = _format(_ABSENT)
#: Digits that a number would not keep: 007, a phone number, or too many of them.
CODE = _format(rf"{_SIGN}\d+")
BOOL = _format("(?i:true|false)")
WORD = _format("(?s:.*)")
_SPECIAL = _format("(?i:nan|[-+]?inf(?:inity)?)", "float", "float")
#: A value has the first format that it matches. The commonest come first, to save passes.
_FORMATS = (
    _format(
        rf"[-\x{{2212}}]?(?:0|[1-9]\d*)|\+(?:0|[1-9]\d{{0,5}})|{_SIGN}{_grouped('')}", "int", "int"
    ),
    _format(rf"{_SIGN}[1-9]\d{{0,2}}\.\d{{3}}", "float", "int"),
    _format(_fraction(".", ","), point="float"),
    EMPTY,
    _format(rf"{_SIGN}[1-9]\d{{0,2}},\d{{3}}", "int", "float"),
    _format(_fraction(",", "."), comma="float"),
    _format(_SIGN + _grouped(","), point="int"),
    _format(_SIGN + _grouped("."), comma="int"),
    _format(rf"{_SIGN}\d+{_EXPONENT}", "float", "float"),
    *(_SPECIAL, ABSENT, CODE, BOOL, WORD),
)
#: No format tells these digits apart.
_AS_ONES = bytes.maketrans(b"23456789", b"1" * 8)


def count_formats(strings: Any) -> Iterator[tuple[NumberFormat, int, str]]:
    """Give each format that occurs, how many values have it, and one of them."""
    shapes = _shapes(strings)
    is_left = pc.is_valid(shapes.dictionary)
    for format in _FORMATS:
        if not is_left.true_count:
            return
        matches = pc.and_(is_left, pc.match_substring_regex(shapes.dictionary, format.pattern))
        if matches.true_count:
            is_left = pc.and_not(is_left, matches)
            for each, values in _by_size(format, strings.filter(matches.take(shapes.indices))):
                if len(values):
                    yield each, len(values), values[0].as_py()


def _shapes(strings: Any) -> Any:
    """Dictionary-encode strings with 1 for each digit but 0, so that few are left to match."""
    validity, offsets, data = strings.buffers()
    buffers = [validity, offsets, pa.py_buffer(bytes(data or b"").translate(_AS_ONES))]
    alike = pa.Array.from_buffers(strings.type, len(strings), buffers, offset=strings.offset)
    return alike.dictionary_encode()


def _by_size(format: NumberFormat, found: Any) -> Iterator[tuple[NumberFormat, Any]]:
    """Give other formats to the numbers that are too large for theirs."""
    if format.types and format != _SPECIAL:
        mark, kind = format.types[0]
        long = format._replace(types=tuple((each, "long") for each, _ in format.types))
        limits = {CODE: 2.0**63 - 1024, long: 2.0**53} if kind == "int" else {CODE: math.inf}
        sizes = pc.abs(_cast(found, mark, "float"))
        for other, limit in zip(limits, to_arrow([*limits.values()], "float64"), strict=True):
            if (fits := pc.less(sizes, limit)).false_count:
                yield other, found.filter(pc.invert(fits))
                found, sizes = found.filter(fits), sizes.filter(fits)
    yield format, found


def cells_of(block: Block, name: str, stated: object) -> Any:
    """Give a column's trimmed cells. If it is stated as numbers, 007 is 7; for int, 7.0 too."""
    strings = pc.utf8_trim_whitespace(block.strings(name))
    if stated in ("int", "float", "float32"):
        strings = pc.replace_substring_regex(strings, r"^(?:\+0*|(-?)0+)(\d)", r"\1\2")
    if stated == "int":
        strings = pc.replace_substring_regex(strings, r"(\d)[.,]00?$", r"\1")
    return strings


def read_numbers(kind: str, mark: str, stated: str | None, block: Block, name: str) -> list[Any]:
    """Cast a column to "int" or "float". A missing int is None, and a missing float NaN."""
    values: list[Any] = _cast(cells_of(block, name, stated), mark, kind).to_pylist()
    return values


def _cast(strings: Any, mark: str, kind: str) -> Any:
    target = pa.int64() if kind == "int" else pa.float64()
    if mark == ".":
        with suppress(pa.ArrowInvalid):  # Most columns need no rewriting.
            return strings.cast(target)
    missing = f"^{_ABSENT}?$"
    if kind == "int":
        is_missing = pc.match_substring_regex(strings, missing)
        strings = pc.if_else(is_missing, pa.nulls(len(strings), pa.string()), strings)
    else:
        strings = pc.replace_substring_regex(strings, missing, "nan")
    thousands = "," if mark == "." else "."
    strings = pc.replace_substring_regex(strings, f"[+{thousands}{_GAPS}]", "")
    strings = pc.replace_substring(strings, "\N{MINUS SIGN}", "-")
    return pc.replace_substring(strings, ",", ".").cast(target)
