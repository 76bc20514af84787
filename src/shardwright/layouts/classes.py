"""Class names, and the spellings that stand for them."""

import unicodedata
from collections.abc import Iterable, Sequence

from shardwright.layouts.options import nfc


def tidy(name: str) -> str:
    return nfc(" ".join(name.split()))


def in_order(names: Iterable[str]) -> list[str]:
    """Sorted as text, as TFDS and torchvision do, unless all are numbers."""
    found = sorted(set(names))
    is_number = all(name.isascii() and name.removeprefix("-").isdecimal() for name in found)
    return sorted(found, key=float) if is_number else found


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".,;") or name


def look_alikes(names: Iterable[str]) -> list[tuple[str, str]]:
    first: dict[str, str] = {}
    return [
        (first[_loosely(name)], name)
        for name in names
        if first.setdefault(_loosely(name), name) != name
    ]


def numbers_of(spellings: Iterable[str], classes: Sequence[str]) -> dict[str, int | None]:
    """Case, width and a last full stop count only where two classes differ in nothing else."""
    exact = {name: number for number, name in enumerate(classes)}
    loose = {_loosely(name): number for name, number in exact.items()}
    for name, _ in look_alikes(classes):
        loose.pop(_loosely(name), None)
    return {
        spelling: exact.get(name := tidy(spelling), loose.get(_loosely(name)))
        for spelling in spellings
    }
