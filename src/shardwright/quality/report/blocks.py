"""What a report is made of. All text in a block is plain, and each format escapes it."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_SHARES = ("share", "_shift", "_drift", "mostly")


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str
    #: Backticks in it mark code. Otherwise they are text like any other.
    has_code: bool = False

    def pieces(self) -> list[tuple[str, bool]]:
        """Divide it into pieces, each with whether it is code."""
        pieces = self.text.split("`") if self.has_code else [self.text]
        return [(piece, bool(at % 2)) for at, piece in enumerate(pieces) if piece]


@dataclass(frozen=True)
class Code:
    """Something to copy: a snippet of Python, or a command."""

    text: str
    language: str = "python"


@dataclass(frozen=True)
class Table:
    """A table of text."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: The columns that hold numbers, and are aligned to the right.
    right: Sequence[int] = ()
    #: If given, the table is folded away under this caption.
    fold: str = ""


@dataclass(frozen=True)
class Chart:
    """A chart, as SVG panels that each fit a phone. A wider page puts them side by side."""

    title: str
    panels: Sequence[str] = field(repr=False)


class Card(NamedTuple):
    """One example, as a gallery shows it."""

    split: str
    key: str
    #: Its classes.
    label: str = ""
    #: The size of its picture, or the length of its recording.
    facts: str = ""
    #: Its other features, each with its value in a few words.
    fields: Sequence[tuple[str, str]] = ()
    jpeg: bytes = b""
    #: A WAV file.
    sound: bytes = b""
    #: Of a twin: whether it "stays" or "goes" when its fault is dropped.
    fate: str = ""
    #: Its picture is an episode's strip of frames, which needs the room of two cards.
    is_wide: bool = False


class Group(NamedTuple):
    """One example, or twins, with the number of further twins that are not shown."""

    cards: Sequence[Card]
    more: int = 0


@dataclass(frozen=True)
class Gallery:
    """Examples to look at."""

    groups: Sequence[Group] = field(repr=False)

    @property
    def cards(self) -> list[Card]:
        return [card for group in self.groups for card in group.cards]

    @property
    def has_twins(self) -> bool:
        return any(len(group.cards) > 1 for group in self.groups)

    @property
    def is_wide(self) -> bool:
        return any(card.is_wide for card in self.cards)

    @property
    def has_pictures(self) -> bool:
        return any(card.jpeg for card in self.cards)


Block = Text | Code | Table | Chart | Gallery


@dataclass(frozen=True)
class Section:
    """Blocks under a heading."""

    title: str
    blocks: list[Block]


def data_uri(content: bytes | str, media_type: str = "image/svg+xml") -> str:
    """Give a file as an address that holds it."""
    data = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def one_line(text: str, most: int = 400) -> str:
    """Cut text to one line of bounded length, with control characters spelled out."""
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def plural(count: int, noun: str) -> str:
    """Write a count with its noun, as in "2 warnings"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def join_first(names: Sequence[str], most: int) -> str:
    """Join the first names, with an ellipsis if there are more."""
    return ", ".join(names[:most]) + ", …" * (len(names) > most)


def join_offenders(names: Sequence[str], most: int) -> str:
    """Join the first of some "split: key" names, without the split if all share it."""
    splits = {name.partition(": ")[0] for name in names}
    if len(splits) == 1:
        names = [name.partition(": ")[2] or name for name in names]
    return join_first(names, most)


def format_value(value: Any, column: str = "") -> str:
    """Write a number, list or dict briefly. A column of shares is written in percent."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | set):
        return join_first([format_value(item, column) for item in list(value)[:9]], 8)
    if isinstance(value, dict):
        return "; ".join(f"{key} {format_value(item)}" for key, item in value.items())
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        return "none" if value is None else str(value)
    if column.endswith(_SHARES) and ":" not in column:
        return f"{value * 100:.3g}%"
    if abs(value) < 1e15 and (value == int(value) or abs(value) >= 10_000):
        return f"{value:,.0f}"
    return f"{value:,.5g}"


def format_range(low: float, high: float) -> str:
    """Write "low to high", or one number if they are equal."""
    return format_value(low) if low == high else f"{format_value(low)} to {format_value(high)}"
