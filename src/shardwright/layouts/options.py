"""What a user may state about their data, in a YAML definition or with --option.

Each parser takes text, or lists and dicts of text. Its ValueError says what was expected.
"""

import codecs
import math
import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from shardwright.errors import brief
from shardwright.formats.splits import split_name_problem
from shardwright.stores import is_remote

MEDIA = ("image", "audio", "video")
TYPES = ("text", "int", "float", "float32", "bool", "label", "labels", *MEDIA, "json", "ignore")

_SYNONYMS = {"str": "text", "string": "text", "integer": "int", "int64": "int", "float64": "float"}
_SYNONYMS |= {"boolean": "bool", "yes": "true", "on": "true", "no": "false", "off": "false"}
_MARKS = {"comma": ",", "point": ".", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
#: Other options are in a stamp only when they are stated, so that a new one changes no stamp.
_ALWAYS_STAMPED = {"splits", "classes", "layout", "root", "key", "group", "label", "columns"}
_ALWAYS_STAMPED |= {"header", "separator", "encoding", "decimal", "quotes", "tidy"}


def nfc(text: str) -> str:
    """Join accents to their letters."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def column_name(written: str) -> str:
    """Turn a heading such as `Sepal Length (cm)` into a name, `sepal_length_cm`."""
    return re.sub(r"\W+", "_", nfc(written).lower()).strip("_")


def text(value: Any) -> str:
    """Parse one value that is not empty."""
    if value is None or isinstance(value, Mapping | list | tuple) or not str(value).strip():
        raise ValueError(f"one value is needed, not {brief(value or '')}")
    return nfc(str(value).strip())


def location(value: Any, folder: str) -> str:
    """Parse a URL, or a path that starts at `folder`."""
    if is_remote(path := text(value)):
        return path.rstrip("/")
    return os.path.abspath(os.path.join(folder, os.path.expanduser(path.replace("\\", "/"))))


def split_name(value: Any) -> str:
    """Parse the name of a split, which is made lower case."""
    if problem := split_name_problem(name := text(value).lower()):
        raise ValueError(problem)
    return name


def one_of(allowed: tuple[str, ...], value: Any) -> str:
    """Parse one of some words."""
    word = text(value).lower()
    if (word := _SYNONYMS.get(word, word)) not in allowed:
        raise ValueError(f"{brief(value)} is none of {', '.join(allowed)}")
    return word


def _truth(value: Any) -> bool:
    return one_of(("true", "false"), value) == "true"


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


def _column(value: Any) -> str:
    return column_name(text(value))


def _columns(value: Any) -> dict[str, str | tuple[str, ...]]:
    pairs = _pairs(value, "zip:text,price:float")
    types = {
        _column(name): _list(kind) if isinstance(kind, list) else one_of(TYPES, kind)
        for name, kind in pairs.items()
    }
    if len(types) < len(pairs):
        raise ValueError("a column is there twice, in two spellings")
    return types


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


def _option(parser: Callable[[Any], Any], default: Any = None) -> Any:
    return field(default=default, metadata={"parser": parser})


@dataclass(frozen=True, kw_only=True, repr=False)
class Options:
    """Every option of every layout, each with its parser."""

    #: Fractions by split name, or the name of a column.
    splits: Mapping[str, float] | str | None = _option(_splits)
    classes: tuple[str, ...] | None = _option(_list)
    layout: str | None = _option(text)
    root: str | None = _option(text)
    key: str | None = _option(_column)
    group: str | None = _option(_column)
    label: str | None = _option(_column)
    #: For each column a type, or the names of its classes.
    columns: Mapping[str, Any] = field(default_factory=dict, metadata={"parser": _columns})
    #: The header's line, or the columns' names for a file without one.
    header: int | tuple[str, ...] | None = _option(_header)
    separator: str | None = _option(partial(_mark, ",;\t|: ^~"))
    sheet: str | None = _option(text)
    encoding: str | None = _option(_encoding)
    decimal: str | None = _option(partial(_mark, ".,"))
    quotes: bool | None = _option(_truth)
    tidy: bool = _option(_truth, True)
    keep_location: bool = _option(_truth, False)
    #: The annotation files to read, as names or patterns.
    annotations: tuple[str, ...] | None = _option(_list)
    #: What annotations were drawn on, for a photo with an EXIF orientation.
    drawn_on: str | None = _option(partial(one_of, ("stored", "upright")))

    def __repr__(self) -> str:
        # Stored stamps hash this text. If it changes, each manifest is built again and compared.
        shown = (
            f"{option.name}={getattr(self, option.name)!r}"
            for option in fields(self)
            if option.name in _ALWAYS_STAMPED or getattr(self, option.name) != option.default
        )
        return f"Choices({', '.join(shown)})"


_PARSERS = {option.name: option.metadata["parser"] for option in fields(Options)}
OPTION_NAMES = tuple(_PARSERS)


def parse(name: str, value: Any, folder: str) -> Any:
    """Parse the value of an option. A path starts at `folder`."""
    return location(value, folder) if name == "root" else _PARSERS[name](value)
