"""Charts as SVG, in colours that read on light and dark pages alike."""

import base64
import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.distributions import Numbers
from shardwright.quality.report.blocks import Picture, format_value, one_line
from shardwright.sizes import format_size

_WIDTH = 680
_MAX_NAMED_BARS = 50

_COLOURS = ("#3b82f6", "#f59e0b", "#10b981", "#a855f7", "#ef4444", "#06b6d4")
_INK = "#7b8494"
_LEFT, _TOP, _PLOT = 46, 32, 104
_BINS = 28
_THUMBNAIL, _PER_ROW = 78, 8


def class_chart(feature: str, names: list[str], counts: Mapping[str, NDArray[Any]]) -> Picture:
    """Draw each class's share of each split: bars, or lines when there are too many to name."""
    title, total = f"{feature}: share of each class", np.sum(list(counts.values()), axis=0)
    shown = np.flatnonzero(total) if len(names) > _MAX_NAMED_BARS else np.arange(len(names))
    if len(shown) < len(names):
        title += f" ({len(shown):,} of {len(names):,} occur)"
    if len(shown) > 20:
        shown = shown[np.argsort(-total[shown], kind="stable")]
    names = [names[number] for number in shown]
    shares = {split: row[shown] / row.sum() for split, row in list(counts.items())[:6]}
    top = _round_up(max(row.max() for row in shares.values()))
    parts = [_text(0, 14, title, weight="600", size=12), *_legend(list(shares))]
    parts += _grid(0, _WIDTH, top)
    step, below = (_WIDTH - _LEFT) / len(names), 24
    lines: list[str] = []
    for number, (colour, row) in enumerate(zip(_COLOURS, shares.values(), strict=False)):
        if len(names) <= _MAX_NAMED_BARS:
            width = min(step * 0.72 / len(shares), 34)
            start = _LEFT + (step - width * len(shares)) / 2 + number * width
            parts += [
                _bar(start + i * step, width * 0.92, v / top, colour) for i, v in enumerate(row)
            ]
        else:
            picked = np.unique(np.linspace(0, len(row) - 1, 1000).astype(int))
            points = " ".join(f"{_LEFT + i * step:.0f},{_y(row[i] / top):.0f}" for i in picked)
            style = f'fill="none" stroke="{colour}" stroke-width="{1 if number else 2}"'
            lines.insert(0, f'<polyline points="{points}" {style}/>')
    parts += lines
    y = _TOP + _PLOT + 16
    if len(names) > _MAX_NAMED_BARS:
        caption = f"{len(names):,} classes, from the most frequent to the least"
        parts.append(_text((_WIDTH + _LEFT) / 2, y, caption, "middle"))
    else:
        longest = min(max(map(len, names)), 18)
        slanted = longest * 6.4 > step
        below += int(slanted * longest * 4.2)
        for i, name in enumerate(names):
            x = _LEFT + (i + 0.5) * step
            label = _text(x, y, one_line(name, 18), "end" if slanted else "middle")
            parts.append(f'<g transform="rotate({-40 * slanted} {x:.0f} {y - 6})">{label}</g>')
    return _picture(title, _TOP + _PLOT + below, parts)


def histograms(title: str, panels: Mapping[str, Numbers]) -> Picture:
    """Draw histograms, three to a row. The outer bars also hold the rare values beyond them."""
    across = min(len(panels), 3)
    width, height, parts = (_WIDTH + 20) / max(across, 2), _TOP + _PLOT + 34, []
    for number, (name, numbers) in enumerate(panels.items()):
        x, y = number % across * width, number // across * height
        panel = "".join(_histogram(name, numbers, width - 20))
        parts.append(f'<g transform="translate({x:.0f} {y})">{panel}</g>')
    return _picture(title, math.ceil(len(panels) / across) * height - 10, parts)


def contact_sheet(title: str, samples: Sequence[tuple[bytes, str]]) -> Picture:
    """Draw square JPEGs, each above its caption."""
    across, down, parts = (_WIDTH + 8) / _PER_ROW, _THUMBNAIL + 28, []
    for number, (jpeg, caption) in enumerate(samples):
        x, y = number % _PER_ROW * across, number // _PER_ROW * down
        box = f'x="{x:.0f}" y="{y}" width="{_THUMBNAIL}" height="{_THUMBNAIL}"'
        data = base64.b64encode(jpeg).decode()
        parts += [
            f'<clipPath id="c{number}"><rect {box} rx="6"/></clipPath>',
            f'<image {box} clip-path="url(#c{number})" href="data:image/jpeg;base64,{data}"/>',
            _text(x + _THUMBNAIL / 2, y + _THUMBNAIL + 15, one_line(caption, 12), "middle"),
        ]
    return _picture(title, math.ceil(len(samples) / _PER_ROW) * down - 6, parts)


def _histogram(name: str, numbers: Numbers, width: float) -> Iterator[str]:
    low, high = numbers.quantiles([0.002, 0.995])
    low, high = (numbers.min, numbers.max) if low == high else (low, high)
    is_few = high - low < _BINS and not (numbers.points % 1).any()
    steps = np.linspace(0, 1, _BINS + 1)
    edges = np.arange(low, high + 2) if is_few else low * (1 - steps) + high * steps
    shares = numbers.counts_between(edges) / numbers.weights.sum()
    top, step = _round_up(shares.max()), (width - _LEFT) / max(len(shares), 1)
    yield _text(0, 14, one_line(name, 27), weight="600", size=12)
    yield from _grid(0, width, top)
    yield from (
        _bar(_LEFT + i * step, step - 1, v / top, _COLOURS[0]) for i, v in enumerate(shares)
    )
    show = format_size if name.startswith("record size") else format_value
    yield _text(_LEFT, _TOP + _PLOT + 16, show(low))
    yield _text(width, _TOP + _PLOT + 16, show(high), "end")


def _round_up(share: float) -> float:
    power = 10 ** math.floor(math.log10(share or 1))
    return float(next(n * power for n in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10) if n * power >= share))


def _y(height: float) -> float:
    return _TOP + _PLOT * (1 - height)


def _grid(left: float, right: float, top: float) -> Iterator[str]:
    for height in (0, 0.5, 1):
        y, opacity = _y(height), 0.2 if height else 0.6
        yield f'<path d="M{left + _LEFT} {y}H{right:.0f}" stroke="{_INK}" opacity="{opacity}"/>'
        yield _text(left + _LEFT - 8, y + 4, f"{top * height * 100:.3g}%", "end")


def _legend(splits: list[str]) -> Iterator[str]:
    x = float(_WIDTH)
    for colour, split in reversed(list(zip(_COLOURS, splits, strict=False))):
        name = one_line(split, 16)
        x -= len(name) * 6.5 + 30
        yield f'<rect x="{x:.0f}" y="5" width="10" height="10" rx="2" fill="{colour}"/>'
        yield _text(x + 15, 14, name)


def _bar(x: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{_PLOT * height:.1f}"'
    return f'<rect x="{x:.1f}" y="{_y(height):.1f}" {size} rx="1.5" fill="{colour}"/>'


def _text(
    x: float, y: float, text: str, anchor: str = "start", weight: str = "400", size: int = 11
) -> str:
    style = f'text-anchor="{anchor}" font-weight="{weight}" font-size="{size}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(one_line(text))}</text>'


def _picture(title: str, height: int, parts: list[str]) -> Picture:
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    style = f'font-family="system-ui,Helvetica,Arial,sans-serif" fill="{_INK}"'
    body = "".join(parts)
    return Picture(title, f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{body}</svg>')
