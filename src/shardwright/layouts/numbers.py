"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 and 1 234,5."""

import math
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple


class Look(NamedTuple):
    """What a value can be: "int", "float" or "", read with a decimal point and with a comma."""

    with_point: str = ""
    with_comma: str = ""
    #: `int` or `float` reads it as it stands.
    is_plain: bool = False
    #: For what is no number: empty, absent (as NA), code (as 007), bool or word.
    other: str = ""

    def read_with(self, decimal: str) -> str:
        return self.with_point if decimal == "." else self.with_comma


EMPTY, ABSENT, CODE, BOOL, WORD = (
    Look(other=other) for other in ("empty", "absent", "code", "bool", "word")
)
TRUTH = {"true": True, "yes": True, "y": True, "t": True, "1": True}
TRUTH |= {"false": False, "no": False, "n": False, "f": False, "0": False}

_ABSENT = frozenset(("", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n", "-", "?"))
_GAPS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_MINUS = "\N{MINUS SIGN}"


def _reading(point: str, group: str) -> Any:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}{_GAPS}]\d{{3}})+"
    fraction = rf"(?:(?:{whole})?[{point}]\d+|\d+[{point}]?)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[-+{_MINUS}]?(?:({whole})|{fraction})", re.ASCII).fullmatch


_READINGS = (_reading(".", ","), _reading(",", "."))
_CLEANERS = {
    ".": str.maketrans({_MINUS: "-"} | dict.fromkeys(f",{_GAPS}")),
    ",": str.maketrans({_MINUS: "-", ",": "."} | dict.fromkeys(f".{_GAPS}")),
}
_is_code = re.compile(r"-?0\d+|\+\d{7,}").fullmatch
_LEADING_ZEROS = re.compile(r"(?m)^(?:\+|(-?)0+)(?=\d)")
_ZERO_FRACTION = re.compile(r"(?m)(?<=\d)[.,]00?$")
_is_special = re.compile(r"(?i)nan|[-+]?inf(inity)?").fullmatch

# Whole columns are matched at once: value by value takes ten times as long.
_WHOLE = r"-?+(?:[1-9][0-9]{0,14}+|0)"
_all_whole = re.compile(rf"(?:(?:{_WHOLE})?+\n)*+").fullmatch
_all_pointed = re.compile(
    rf"(?:(?:{_WHOLE}(?:\.[0-9]++(?:[eE][-+]?[0-9][0-9]?+)?+)?+)?+\n)*+"
).fullmatch
_find_sure_point = re.compile(r"\.(?![0-9]{3}\n)|\n-?(?:0|[0-9]{4,})\.").search
_WHOLE_LOOK = Look("int", "int", True)


def look_of(value: str) -> Look:
    if not value:
        return EMPTY
    point, comma = (reading(value) for reading in _READINGS)
    if not point and not comma:
        word = value.lower()
        if word in _ABSENT:
            return ABSENT
        if _is_special(value):
            return Look("float", "float", True)
        return BOOL if word in ("true", "false") else WORD
    kinds = [("int" if match[1] else "float") if match else "" for match in (point, comma)]
    cleaned = value.translate(_CLEANERS["." if point else ","])
    size = abs(float(cleaned))
    too_large = math.isinf(size) or ("int" in kinds and size >= 2**63 - 1024)
    if _is_code(value) or too_large:
        return CODE
    if "int" in kinds and size >= 2**53:
        return Look("long", "long", cleaned == value)
    return Look(kinds[0], kinds[1], bool(point) and cleaned == value)


def looks_of(values: list[str]) -> dict[Look, tuple[int, str]]:
    """How many values have each look, and the first of them."""
    joined = "\n".join(values) + "\n"
    if joined.count("\n") == len(values) and (_all_whole(joined) or _all_pointed(joined)):
        empty = values.count("")
        found = {EMPTY: (empty, "")} if empty else {}
        if (at := joined.find(".")) < 0:
            first = next(filter(None, values), "")
            return found | ({_WHOLE_LOOK: (len(values) - empty, first)} if first else {})
        sure = _find_sure_point(f"\n{joined}")
        first = values[joined.count("\n", 0, sure.end() - 2 if sure else at)]
        return found | {Look("float", "" if sure else "int", True): (len(values) - empty, first)}
    looks: dict[Look, tuple[int, str]] = {}
    for value, count in Counter(values).items():
        before, first = looks.get(look := look_of(value.strip()), (0, value))
        looks[look] = before + count, first
    return looks


def as_stated(kind: str, values: list[str]) -> list[str]:
    """Once a column is said to hold numbers, 007 is 7; and so is 7.0, if they are to be whole."""
    joined = "\n".join(values)
    if joined.count("\n") != len(values) - 1:
        return values
    joined = _LEADING_ZEROS.sub(r"\1", joined)
    return (_ZERO_FRACTION.sub("", joined) if kind == "int" else joined).split("\n")


def read_stated(kind: str, read: Callable[[list[str]], list[Any]], values: list[str]) -> list[Any]:
    return read(as_stated(kind, values))


def read_all(kind: type, decimal: str, is_plain: bool, values: list[str]) -> list[Any]:
    if is_plain:
        return list(map(kind, values))
    cleaner = _CLEANERS[decimal]
    missing = math.nan if kind is float else None
    return [
        missing if value.strip().lower() in _ABSENT else kind(value.translate(cleaner))
        for value in values
    ]
