"""Charts as SVG, in colours that read on light and dark pages alike."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.distributions import Numbers
from shardwright.quality.preview.class_names import readable
from shardwright.quality.report.blocks import Chart, format_value, one_line
from shardwright.quality.report.svg import INK, WIDTH, panel, text
from shardwright.sizes import format_size

#: With more classes, only the most and the least frequent are named.
_MAX_NAMED, _AT_EACH_END = 24, 6
_COLOURS = ("#3b82f6", "#f59e0b", "#10b981", "#a855f7", "#ef4444", "#06b6d4")
_LEFT, _TOP, _PLOT = 46, 32, 84
_BINS = 28

_BySplit = Mapping[str, NDArray[Any]]


def class_chart(feature: str, names: list[str], counts: _BySplit) -> Chart:
    """Draw each class's share of each split: bars, and lines when there are too many to name."""
    title, total = f"{feature}: share of each class", np.sum(list(counts.values()), axis=0)
    shown = np.flatnonzero(total) if len(names) > _MAX_NAMED else np.arange(len(names))
    if len(shown) < len(names):
        title = f"{feature}: {len(shown):,} of {len(names):,} classes occur"
    shown = shown[np.argsort(-total[shown], kind="stable")]
    shares = {split: row / row.sum() for split, row in list(counts.items())[: len(_COLOURS)]}
    top = max(row.max() for row in shares.values())

    def bars(heading: str, numbers: NDArray[Any], *, with_legend: bool = True) -> str:
        rows = [(names[n], total[n], [row[n] / top for row in shares.values()]) for n in numbers]
        return _bars(heading, list(shares), rows, with_legend=with_legend)

    if len(shown) > _MAX_NAMED:
        ranked = {split: row[shown] for split, row in shares.items()}
        panels = [
            bars(f"{feature}: the most frequent", shown[:_AT_EACH_END]),
            bars(f"{feature}: the least frequent", shown[-_AT_EACH_END:], with_legend=False),
            panel(_TOP + _PLOT + 24, _lines(title, ranked)),
        ]
    else:
        first, *rest = np.array_split(shown, 2 if len(shown) > 4 else 1)
        panels = [bars(title, first), *(bars("", part, with_legend=False) for part in rest)]
    return Chart(title, panels)


def histograms(title: str, panels: Mapping[str, Numbers]) -> Chart:
    """Draw histograms. The outer bars also hold the rare values beyond them."""
    height = _TOP + _PLOT + 24
    return Chart(title, [panel(height, _histogram(*each)) for each in panels.items()])


def _bars(
    heading: str,
    splits: list[str],
    rows: Sequence[tuple[str, int, list[float]]],
    *,
    with_legend: bool,
) -> str:
    """Draw for each class its name and count, and below them a bar for each split."""
    parts, x, y = [_heading(heading)], 0.0, 34
    for colour, split in zip(_COLOURS, splits, strict=False):
        name = one_line(split, 30)
        width = len(name) * 7 + 28
        if x + width > WIDTH:
            x, y = 0, y + 18
        if with_legend:
            parts += [_rectangle(x, y - 10, 10, 10, colour), text(x + 15, y, name)]
        x += width
    for name, count, lengths in rows:
        y += 22
        parts += [text(0, y, one_line(readable(name), 36)), text(WIDTH, y, f"{count:,}", "end")]
        for colour, length in zip(_COLOURS, lengths, strict=False):
            y += 6
            parts.append(_rectangle(0, y - 1, length * WIDTH, 5, colour))
    return panel(y + 10, parts)


def _lines(title: str, shares: _BySplit) -> Iterator[str]:
    top = _round_up(max(row.max() for row in shares.values()))
    count = len(next(iter(shares.values())))
    step, picked = (WIDTH - _LEFT) / count, np.unique(np.linspace(0, count - 1, 300).astype(int))
    yield _heading(title)
    yield from _grid(top)
    for colour, row in reversed(list(zip(_COLOURS, shares.values(), strict=False))):
        points = " ".join(f"{_LEFT + i * step:.0f},{_y(float(row[i]) / top):.0f}" for i in picked)
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>'
    yield text(WIDTH, _TOP + _PLOT + 16, f"{count:,} classes, most frequent first", "end")


def _histogram(name: str, numbers: Numbers) -> Iterator[str]:
    low, high = numbers.quantiles([0.002, 0.995])
    low, high = (numbers.min, numbers.max) if low == high else (low, high)
    is_few = high - low < _BINS and not (numbers.points % 1).any()
    steps = np.linspace(0, 1, _BINS + 1)
    edges = np.arange(low, high + 2) if is_few else low * (1 - steps) + high * steps
    shares = numbers.counts_between(edges) / numbers.weights.sum()
    top, step = _round_up(shares.max()), (WIDTH - _LEFT) / max(len(shares), 1)
    yield _heading(name)
    yield from _grid(top)
    yield from (
        _bar(_LEFT + i * step, step - 1, v / top, _COLOURS[0]) for i, v in enumerate(shares)
    )
    show = format_size if name.startswith("record size") else format_value
    yield text(_LEFT, _TOP + _PLOT + 16, show(low))
    yield text(WIDTH, _TOP + _PLOT + 16, show(high), "end")


def _round_up(share: float) -> float:
    power = 10 ** math.floor(math.log10(share or 1))
    return float(next(n * power for n in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10) if n * power >= share))


def _y(height: float) -> float:
    return _TOP + _PLOT * (1 - height)


def _grid(top: float) -> Iterator[str]:
    for height in (0, 0.5, 1):
        y, opacity = _y(height), 0.2 if height else 0.6
        yield f'<path d="M{_LEFT} {y}H{WIDTH}" stroke="{INK}" opacity="{opacity}"/>'
        yield text(_LEFT - 8, y + 4, f"{top * height * 100:.3g}%", "end")


def _heading(words: str) -> str:
    return text(0, 14, one_line(words, 42), weight=600)


def _bar(x: float, width: float, height: float, colour: str) -> str:
    return _rectangle(x, _y(height), width, _PLOT * height, colour)


def _rectangle(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} rx="1.5" fill="{colour}"/>'
