"""A gallery as SVG, for the Prefect UI: its Markdown can neither size nor arrange pictures."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate

from shardwright.quality.report.blocks import Card, Chart, Gallery, Group, data_uri, one_line
from shardwright.quality.report.svg import INK, WIDTH, panel, text

_PADDING, _PICTURE_HEIGHT, _LINE = 6, 112, 15
_CARD = (WIDTH - 3 * _PADDING) / 2
_TEXT = "#344054"
_FATES = {"stays": "#15803d", "goes": "#c81e1e"}


def contact_sheet(gallery: Gallery) -> Chart:
    """Draw two cards to a row, twins side by side, and divide the rows between two panels."""
    groups: Sequence[Group] = gallery.groups
    if gallery.is_wide:  # A card fills a row, and its twin is in the other panel.
        groups = [Group([card]) for group in groups for card in group.cards[:2]]
    elif not gallery.has_twins:
        cards = gallery.cards
        groups = [Group(cards[at : at + 2]) for at in range(0, len(cards), 2)]
    rows = [_row(group) for group in groups]
    # Rows that may stand side by side are equally high.
    heights = [max(height for height, _ in rows[at : at + 2]) for at in range(0, len(rows), 2)]
    tops, panels = list(accumulate(heights, initial=0)), []
    for column in range(min(len(rows), 2)):
        parts = [
            f'<g transform="translate(0 {tops[at // 2]})">'
            f"{_frame(heights[at // 2], groups[at])}{rows[at][1]}</g>"
            for at in range(column, len(rows), 2)
        ]
        panels.append(panel(tops[len(parts)], parts))
    return Chart("Examples", panels)


def _row(group: Group) -> tuple[int, str]:
    parts, bottom = [], 0
    for column, card in enumerate(group.cards[:2]):
        x, y = _PADDING + column * (_CARD + _PADDING), _PADDING + _PICTURE_HEIGHT + 2
        box = f'x="{x:.0f}" y="{_PADDING}" width="{_room(card):.0f}" height="{_PICTURE_HEIGHT}"'
        parts.append(f'<rect {box} rx="4" fill="{INK}" opacity=".14"/>')
        if card.jpeg:
            parts.append(f'<image {box} href="{data_uri(card.jpeg, "image/jpeg")}"/>')
        if card.fate:
            tag = f'x="{x + 4:.0f}" y="{_PADDING + 4}" width="48" height="18" rx="9"'
            parts.append(f'<rect {tag} fill="{_FATES[card.fate]}"/>')
            parts.append(text(x + 28, _PADDING + 17, card.fate, "middle", 600, "#fff"))
        for line, weight in _caption(card):
            parts.append(text(x, y := y + _LINE, line, weight=weight, colour=_TEXT))
        bottom = max(bottom, y)
    if group.more:
        parts.append(
            text(_PADDING, bottom := bottom + _LINE, f"and {group.more:,} more", colour=_TEXT)
        )
    return bottom + 18, "".join(parts)


def _frame(height: int, group: Group) -> str:
    """Draw the paper that a row lies on, so that its captions read on a dark page too."""
    width = sum(_room(card) + _PADDING for card in group.cards[:2]) + _PADDING - 1
    size = f'x=".5" y=".5" width="{width:.0f}" height="{height - 10}" rx="7"'
    return f'<rect {size} fill="#fff" stroke="#d0d5dd"/>'


def _room(card: Card) -> float:
    return 2 * _CARD + _PADDING if card.is_wide else _CARD


def _caption(card: Card) -> Iterator[tuple[str, int]]:
    about = " · ".join(filter(None, (card.split, card.facts)))
    for words, most, weight in ((card.label, 2, 600), (about, 2, 400), (card.key, 4, 400)):
        yield from ((line, weight) for line in _wrap(words, most, _room(card)))


def _wrap(words: str, most: int, room: float) -> list[str]:
    """Break text into lines that fit a card. Too long a text loses its middle."""
    lines = [""]
    for piece in re.findall(r"[^ /_]*[ /_]|[^ /_]+", one_line(words)):
        for part in [piece] if _width(piece) <= room else piece:
            if _width((lines[-1] + part).rstrip()) > room:
                lines.append("")
            lines[-1] += part
    if len(lines) > most:
        lines[most - 2 : -1] = [f"{lines[most - 2][:-2]}…"]
    return lines if words else []


def _width(words: str) -> float:
    """Estimate the width in pixels, erring on the wide side."""
    return sum(
        12 if unicodedata.east_asian_width(c) in "WF" or c in "mwMW@%" else
        8.7 if c.isupper() else 4 if c in " .,:/·iljtf" else 6.8
        for c in words
    )  # fmt: skip
