"""What a user may state about their data, in a YAML definition or with --option."""

import codecs
import math
import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from shardwright.errors import brief
from shardwright.formats.splits import split_name_problem

MEDIA = ("image", "audio", "video")
TYPES = ("text", "int", "float", "float32", "bool", "label", *MEDIA, "json", "ignore")
LAYOUTS = ("split/label", "label", "split", "flat")

_SYNONYMS = {"str": "text", "string": "text", "integer": "int", "int64": "int", "float64": "float"}
_SYNONYMS |= {"boolean": "bool", "yes": "true", "on": "true", "no": "false", "off": "false"}
_MARKS = {"comma": ",", "point": ".", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class Choices:
    #: Fractions by split name, or the name of a column.
    splits: Mapping[str, float] | str | None = None
    classes: tuple[str, ...] | None = None
    layout: str | None = None
    root: str | None = None
    key: str | None = None
    group: str | None = None
    label: str | None = None
    #: For each column a type, or the names of its classes.
    columns: Mapping[str, str | tuple[str, ...]] = field(default_factory=dict)
    #: The header's line, or the columns' names for a file without one.
    header: int | tuple[str, ...] | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    quotes: bool | None = None
    tidy: bool = True


FOLDER_CHOICES = ("splits", "classes", "layout")
MANIFEST_CHOICES = tuple(name for name in Choices.__annotations__ if name != "layout")


def how_to_state(name: str, value: str) -> str:
    return f"--option {name}={value}"


def nfc(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def column_name(written: str) -> str:
    """`Sepal Length (cm)` becomes `sepal_length_cm`."""
    return re.sub(r"\W+", "_", nfc(written).lower()).strip("_")


def parse(name: str, value: Any, folder: Path) -> Any:
    """From text, or lists and dicts of text. The ValueError says what was expected."""
    if name == "root":
        return path_from(value, folder)
    return _PARSERS[name](value)


def path_from(value: Any, folder: Path) -> str:
    return os.path.abspath(folder / os.path.expanduser(text(value).replace("\\", "/")))


def text(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple) or not str(value).strip():
        raise ValueError(f"one value is needed, not {brief(value)}")
    return nfc(str(value).strip())


def split_name(value: Any) -> str:
    if problem := split_name_problem(name := text(value).lower()):
        raise ValueError(problem)
    return name


def _one_of(allowed: tuple[str, ...], value: Any) -> str:
    word = text(value).lower()
    if (word := _SYNONYMS.get(word, word)) not in allowed:
        raise ValueError(f"{brief(value)} is none of {', '.join(allowed)}")
    return word


def _truth(value: Any) -> bool:
    return _one_of(("true", "false"), value) == "true"


def _list(value: Any) -> tuple[str, ...]:
    items = tuple(map(text, value if isinstance(value, list | tuple) else text(value).split(",")))
    if not items or len(set(items)) < len(items):
        raise ValueError(f"{brief(value)} is empty, or holds a name twice")
    return items


def _pairs(value: Any, example: str) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    pairs = [re.fullmatch("(.+)[:=](.+)", item) for item in _list(value)]
    if not all(pairs):
        raise ValueError(f"pairs such as {example} are needed, not {brief(value)}")
    return {pair[1]: pair[2] for pair in pairs if pair}


def _columns(value: Any) -> dict[str, str | tuple[str, ...]]:
    return {
        column_name(text(name)): _list(kind) if isinstance(kind, list) else _one_of(TYPES, kind)
        for name, kind in _pairs(value, "zip:text,price:float").items()
    }


def _splits(value: Any) -> dict[str, float] | str:
    if isinstance(value, str) and not re.search("[:=,]", value):
        return _column(value)
    fractions = {}
    for name, share in _pairs(value, "train:0.8,test:0.2").items():
        match = re.fullmatch(r"(\d*[.,]?\d+(?:[eE][-+]?\d+)?)\s*(%?)", text(share))
        fraction = float(match[1].replace(",", ".")) / (100 if match[2] else 1) if match else 0
        if not 0 < fraction <= 1:
            raise ValueError(f"{brief(share)} is no fraction such as 0.8 or 80%")
        fractions[split_name(name)] = round(fraction, 12)
    if not math.isclose(total := sum(fractions.values()), 1, abs_tol=1e-6):
        raise ValueError(f"the fractions add up to {total:g}, not 1")
    return fractions


def _column(value: Any) -> str:
    return column_name(text(value))


def _header(value: Any) -> int | tuple[str, ...]:
    return int(value) if str(value).strip().isdecimal() else _list(value)


def _mark(allowed: str, value: Any) -> str:
    mark = _MARKS.get(str(value).strip().lower(), str(value))
    if len(mark) != 1 or mark not in allowed:
        raise ValueError(f"{brief(value)} is none of {' '.join(map(repr, allowed))}")
    return mark


def _encoding(value: Any) -> str:
    try:
        "a".encode(name := codecs.lookup(text(value)).name)
    except LookupError:
        raise ValueError(f"{brief(value)} is no encoding such as utf-8 or cp1251") from None
    return name


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "splits": _splits,
    "classes": _list,
    "layout": partial(_one_of, LAYOUTS),
    "key": _column,
    "group": _column,
    "label": _column,
    "columns": _columns,
    "header": _header,
    "separator": partial(_mark, ",;\t|: ^~"),
    "encoding": _encoding,
    "decimal": partial(_mark, ".,"),
    "quotes": _truth,
    "tidy": _truth,
}
