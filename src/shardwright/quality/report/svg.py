"""The panels that charts are drawn on. One fits a phone at its true size, so its text reads."""

from collections.abc import Iterable
from html import escape

from shardwright.quality.report.blocks import one_line

WIDTH = 296
INK = "#767f8f"
#: To the right of a panel, for pages that can set no margin.
_GAP = 16


def panel(height: float, parts: Iterable[str]) -> str:
    """Wrap SVG elements into a file."""
    width, height = WIDTH + _GAP, round(height)
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    style = f'font-family="Helvetica,Arial,sans-serif" font-size="12" fill="{INK}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{"".join(parts)}</svg>'


def text(
    x: float, y: float, words: str, anchor: str = "start", weight: int = 400, colour: str = INK
) -> str:
    """Write a line of text, whose baseline is at `y`."""
    style = f'text-anchor="{anchor}" font-weight="{weight}" fill="{colour}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(one_line(words))}</text>'
