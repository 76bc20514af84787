"""An episode's picture: a strip of frames for each camera, over the curves of its action."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from shardwright.quality.episodes.steps import Places, Steps
from shardwright.quality.report.blocks import join_first

#: How many frames a strip has, and how many cameras have one.
FRAMES, MAX_CAMERAS = 6, 4

_GAP = 2
_PAPER, _RULE, _ALARM = (248, 250, 252), (214, 220, 229), (255, 176, 176)
_INKS = (
    *((37, 99, 235), (234, 140, 8), (22, 163, 74), (147, 51, 234)),
    *((8, 165, 190), (100, 116, 139), (161, 98, 7), (219, 90, 170)),
)
#: Curves are drawn this many times as large and then reduced, which smooths them.
_FINER = 3


def shown_steps(count: int) -> list[int]:
    """Choose the steps whose frames are shown: the first, the last, and evenly between."""
    return [int(at) for at in np.linspace(0, count - 1, min(count, FRAMES)).round()]


def shown_dimensions(steps: Steps) -> Places:
    """Choose a dimension of the action for each ink: those that deviate most."""
    values = np.nan_to_num(steps.actions, posinf=0, neginf=0).clip(-1e100, 1e100)
    return np.sort(np.argsort(-values.std(0), kind="stable")[: len(_INKS)])


def remarks(steps: Steps) -> Iterator[tuple[str, str]]:
    """Say at which steps something is wrong."""
    for name, places in _marked(steps).items():
        numbers = join_first([str(place) for place in places[:6].tolist()], 5)
        yield name, f"at step{'s' * (len(places) > 1)} {numbers}"


def draw(strips: Sequence[Sequence[Image.Image]], steps: Steps, side: int) -> Image.Image:
    """Lay out frames that each fit `side`. The curves end under the first and last frames."""
    width = FRAMES * (side + _GAP) - _GAP
    parts = [_strip(frames, width, side) for frames in strips]
    if steps.actions.size:
        parts.append(_curves(steps, width, side * 9 // 8))
    sheet = Image.new("RGB", (width, sum(part.height + _GAP for part in parts) - _GAP), "white")
    top = 0
    for part in parts:
        sheet.paste(part, (0, top))
        top += part.height + _GAP
    return sheet


def _marked(steps: Steps) -> dict[str, Places]:
    found = {"action not finite": steps.non_finite(), "gap in time": steps.time_gaps()}
    found |= {f"{name} wrong": places for name, places in steps.wrong_flags().items()}
    return {name: places for name, places in found.items() if places.size}


def _strip(frames: Sequence[Image.Image], width: int, side: int) -> Image.Image:
    strip = Image.new("RGB", (width, max(frame.height for frame in frames)), _PAPER)
    for left, frame in zip(np.linspace(0, width - side, len(frames)), frames, strict=True):
        strip.paste(frame, (round(left) + (side - frame.width) // 2, 0))
    return strip


def _curves(steps: Steps, width: int, height: int) -> Image.Image:
    """Draw each dimension over its own range, and mark the steps that have a fault."""
    image = Image.new("RGB", (width * _FINER, height * _FINER), _PAPER)
    pen, margin = ImageDraw.Draw(image), 8 * _FINER
    xs = np.linspace(margin, image.width - margin, steps.count)
    for x in xs[shown_steps(steps.count)]:
        pen.line((x, 0, x, image.height), _RULE, _FINER)
    for places in _marked(steps).values():
        for x in np.unique(xs[places[places < steps.count]].round()):
            pen.line((x, 0, x, image.height), _ALARM, 10 * _FINER)
    columns = steps.actions.T[shown_dimensions(steps)]
    for number, values in enumerate(columns):
        shares = _scaled(values, (number + 1) / (len(columns) + 1))
        points = np.column_stack([xs, margin + (1 - shares) * (image.height - 2 * margin)])
        points = points[:: max(1, steps.count // image.width)]
        for run in np.split(points, np.flatnonzero(np.isnan(points[:, 1]))):
            if len(run := run[~np.isnan(run[:, 1])]) > 1:
                pen.line(run.ravel().tolist(), _INKS[number], 2 * _FINER)
    return image.reduce(_FINER)


def _scaled(values: NDArray[Any], level: float) -> NDArray[Any]:
    """Spread values from 0 to 1, with NaN for what is not finite. Equal ones lie at `level`."""
    is_finite = np.isfinite(values)
    halves = np.where(is_finite, values / 2, np.nan)
    if not is_finite.any() or not (spread := np.ptp(halves[is_finite])):
        return np.where(is_finite, level, np.nan)
    return np.asarray((halves - np.nanmin(halves)) / spread)
