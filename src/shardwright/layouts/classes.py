"""Class names, and the spellings that stand for them."""

import unicodedata
from collections.abc import Iterable, Sequence

from shardwright.layouts.options import nfc


def tidy(name: str) -> str:
    """Drop spare spaces from a name, and join its accents to their letters."""
    return nfc(" ".join(name.split()))


def in_order(names: Iterable[str]) -> list[str]:
    """Sort names as text, as TFDS and torchvision do, unless all are numbers."""
    found = sorted(set(names))
    is_number = all(name.isascii() and name.removeprefix("-").isdecimal() for name in found)
    return sorted(found, key=float) if is_number else found


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".,;") or name


def look_alikes(names: Iterable[str]) -> list[tuple[str, str]]:
    """Find pairs of names that differ only in case, width or a last full stop."""
    first: dict[str, str] = {}
    return [
        (first[_loosely(name)], name)
        for name in names
        if first.setdefault(_loosely(name), name) != name
    ]


def numbers_of(spellings: Iterable[str], classes: Sequence[str]) -> dict[str, int | None]:
    """Find the class of each spelling: the one it equals, else the only one that it looks like."""
    exact = {name: number for number, name in enumerate(classes)}
    loose = {_loosely(name): number for name, number in exact.items()}
    for name, _ in look_alikes(classes):
        loose.pop(_loosely(name), None)
    return {
        spelling: exact.get(name := tidy(spelling), loose.get(_loosely(name)))
        for spelling in spellings
    }
