"""`python -m benchmarks.chart RUNS.json OUT.svg`: median times as bars, a panel for each case."""

import json
import statistics
import sys
from html import escape
from pathlib import Path

PANELS = {
    "whole_flow": "40,000 real photos, which TFDS only builds",
    "photo_folders": "Building 40,000 JPEGs in class folders",
    "bigearthnet": "4,000 BigEarthNet patches",
    "fashion": "Fashion-MNIST",
    "manifest": "A CSV file of a million rows",
}
# These do another job than the rest of their panel.
_LEFT_OUT = ("again", "--help", "changed", "marker", "photos")
_OURS = ("shardwright", "prepare", "build")
_WIDTH, _LEFT, _LONGEST_BAR, _ROW = 720, 220, 430, 22


def panel(title: str, runs: dict, top: int) -> list[str]:
    medians = {
        name: statistics.median(run["seconds"] for run in each)
        for name, each in runs.items()
        if not name.endswith(_LEFT_OUT)
    }
    shapes = [f'<text x="12" y="{top}" font-weight="bold">{escape(title)}</text>']
    for row, name in enumerate(sorted(medians, key=medians.get), 1):
        y, length = top + row * _ROW, medians[name] / max(medians.values()) * _LONGEST_BAR
        colour = "#1f6feb" if name.startswith(_OURS) else "#afb8c1"
        shapes.append(
            f'<text x="{_LEFT - 8}" y="{y}" text-anchor="end">{escape(name)}</text>'
            f'<rect x="{_LEFT}" y="{y - 13}" width="{length:.0f}" height="16" fill="{colour}"/>'
            f'<text x="{_LEFT + length + 6:.0f}" y="{y}">{medians[name]:.1f} s</text>'
        )
    return shapes


def chart(cases: dict) -> str:
    shapes, top = [], 26
    for name in filter(cases.__contains__, PANELS):
        shapes += (drawn := panel(PANELS[name], cases[name], top))
        top += len(drawn) * _ROW + 14
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{top - _ROW}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


if __name__ == "__main__":
    runs, out = map(Path, sys.argv[1:])
    out.write_text(chart(json.loads(runs.read_text())))
