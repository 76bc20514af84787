"""What a user may ask of a derived dataset, in YAML or with --option.

Each parser takes text, or lists and dicts of text. Its ValueError says what was expected.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from shardwright.errors import UsageError, brief
from shardwright.formats import splits as split_strings
from shardwright.layouts import options
from shardwright.layouts.options import text

#: A class that is kept, and the classes that it is made of, as they were written.
ClassEntry = tuple[str, tuple[str, ...]]


class Wanted(NamedTuple):
    """A parent as it was written, and where it lies if that is a path or a URL."""

    text: str
    location: str


class Function(NamedTuple):
    """A function in a Python file."""

    file: str
    name: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.name}"


class Options(NamedTuple):
    """The options, in the order in which they apply."""

    #: By the name of each split: a split string, or a fraction of all examples.
    splits: Mapping[str, str | float] | None = None
    where: str | None = None
    classes: tuple[ClassEntry, ...] | None = None
    resize: int | None = None
    map: Function | None = None


def parse(name: str, value: Any, folder: str) -> Any:
    """Parse the value of an option. A path starts at `folder`."""
    if name == "map":
        return _function(value, folder)
    return {"splits": _splits, "where": text, "classes": _classes, "resize": _side}[name](value)


def parse_parents(value: Any, folder: str) -> tuple[Wanted, ...]:
    """Parse one parent or several."""
    written = [text(each).removeprefix("from:") for each in _items(value)]
    if not written:
        raise ValueError("at least one parent is needed")
    return tuple(Wanted(each, options.location(each, folder)) for each in written)


def _items(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    return [part for part in text(value).split(",") if part.strip()]


def _entries(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield a name and its value, or None, from text, a dict, or a list of both."""
    for item in [value] if isinstance(value, Mapping) else _items(value):
        if isinstance(item, Mapping):
            yield from ((text(name), inner) for name, inner in item.items())
        else:
            yield text(item), None


def _side(value: Any) -> int:
    found = re.fullmatch(r"0*([1-9]\d{0,5})(?:\.0*)? ?(?:px)?", text(value))
    if not found:
        raise ValueError(
            f"{brief(value)} is no length of the shorter side in pixels, such as 224. For a fixed "
            "shape, also crop with `map`"
        )
    return int(found[1])


def _classes(value: Any) -> tuple[ClassEntry, ...]:
    entries = tuple(
        (name, tuple(map(text, made_of if isinstance(made_of, list | tuple) else [made_of])))
        if made_of not in (None, "")
        else (name, ())
        for name, made_of in _entries(value)
    )
    if not entries:
        raise ValueError("at least one class is needed")
    return entries


def _splits(value: Any) -> dict[str, str | float]:
    found: dict[str, Any] = {}
    for name, spec in _entries(value):
        if spec in (None, ""):
            named = re.fullmatch(r"([^\[=:]+)[=:](.+)", name)
            name, spec = named.groups() if named else (name.partition("[")[0], name)
        if "+" in name:
            raise ValueError(f"{brief(spec)} needs a name, as in train={spec}")
        if (name := options.split_name(name)) in found:
            raise ValueError(f"the split {name} is there twice")
        found[name] = "+".join(map(text, spec)) if isinstance(spec, list | tuple) else text(spec)
    if found and all(re.fullmatch(r"\d*[.,]\d+|[\d.,]+ ?%|1", spec) for spec in found.values()):
        return dict(options.parse("splits", found, ""))
    try:
        for spec in found.values() or [""]:
            split_strings.parse(spec)
    except UsageError as error:
        raise ValueError(str(error).rstrip(".")) from None
    return {name: "".join(spec.split()) for name, spec in found.items()}


def _function(value: Any, folder: str) -> Function:
    file, _, name = text(value).rpartition(":")
    if not file.strip().endswith(".py") or not name.strip().isidentifier():
        raise ValueError(f"{brief(value)} is no function in a file, such as steps.py:crop")
    if not os.path.isfile(path := options.location(file, folder)):
        raise ValueError(f"there is no file {path}")
    return Function(path, name.strip())
