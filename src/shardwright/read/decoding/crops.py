"""The built-in picture decoders. Each only chooses a window, which `resample` then cuts out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

from shardwright.errors import UsageError, brief
from shardwright.features.images.base import MOST_PIXELS

_TRIES = 10
#: How many numbers between 0 and 1 a random window is made from.
DRAWS = 3 + 2 * _TRIES

Size = int | Sequence[int]


class Window(NamedTuple):
    """A part of a picture, in pixels that need not be whole."""

    top: float
    left: float
    height: float
    width: float
    is_flipped: bool = False


@dataclass(frozen=True, init=False)
class Crop:
    """The base of the decoders. Pictures of the same proportions get the same window."""

    #: The height and the width of the result.
    size: tuple[int, int]

    def __init__(self, size: Size, **settings: Any) -> None:
        sides = _pair(size if isinstance(size, tuple | list) else (size, size), Integral)
        if not sides or min(sides) < 1 or math.prod(map(int, sides)) > MOST_PIXELS:
            raise UsageError(
                f"size is a number of pixels or a pair (height, width), from 1 to {MOST_PIXELS:,} "
                f"pixels in all, not {brief(size)}."
            )
        vars(self).update(size=tuple(map(int, sides)), **settings)

    def window(self, height: int, width: int, draws: Sequence[float]) -> Window:
        """Choose the part of a picture to show. `draws` are the example's random numbers."""
        raise NotImplementedError


@dataclass(frozen=True, init=False)
class Resize(Crop):
    """The whole picture, stretched to `size`: a side, or (height, width)."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)

    def window(self, height: int, width: int, draws: Sequence[float]) -> Window:
        return Window(0, 0, height, width)


@dataclass(frozen=True, init=False)
class CenterCrop(Crop):
    """The largest central part that has the proportions of `size`, scaled to it.

    `fraction` shortens the part's sides: 0.875 is the usual "resize to 256, crop 224".
    """

    fraction: float

    def __init__(self, size: Size, *, fraction: float = 1.0) -> None:
        if not (_pair((fraction, 1), Real) and 0 < fraction <= 1):
            raise UsageError(f"fraction is above 0 and at most 1, not {brief(fraction)}.")
        super().__init__(size, fraction=float(fraction))

    def window(self, height: int, width: int, draws: Sequence[float]) -> Window:
        return _central(height, width, self.size[1] / self.size[0], self.fraction)


@dataclass(frozen=True, init=False)
class RandomResizedCrop(Crop):
    """A random part, stretched to `size`, as in torchvision's transform of this name.

    `scale` bounds its share of the area, and `ratio` its width over its height. With `flip`, half
    of the pictures are mirrored.
    """

    scale: tuple[float, float]
    ratio: tuple[float, float]
    flip: bool

    def __init__(
        self,
        size: Size,
        *,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (0.75, 4 / 3),
        flip: bool = False,
    ) -> None:
        if flip not in (True, False):
            raise UsageError(f"flip is True or False, not {brief(flip)}.")
        scale, ratio = _bounds("scale", scale, 1), _bounds("ratio", ratio, 1000)
        super().__init__(size, scale=scale, ratio=ratio, flip=bool(flip))

    def window(self, height: int, width: int, draws: Sequence[float]) -> Window:
        down, across, coin, *tries = draws
        is_flipped = self.flip and coin < 0.5
        (least, most), (narrowest, widest) = self.scale, self.ratio
        for for_area, for_ratio in zip(tries[::2], tries[1::2], strict=True):
            area = height * width * (least + (most - least) * for_area)
            ratio = narrowest * (widest / narrowest) ** for_ratio
            tall, wide = math.sqrt(area / ratio), math.sqrt(area * ratio)
            if tall <= height and wide <= width:
                top, left = down * (height - tall), across * (width - wide)
                return Window(top, left, tall, wide, is_flipped)
        ratio = min(max(width / height, narrowest), widest)
        return _central(height, width, ratio, 1)._replace(is_flipped=is_flipped)


def _central(height: int, width: int, ratio: float, fraction: float) -> Window:
    tall, wide = min(height, width / ratio) * fraction, min(width, height * ratio) * fraction
    return Window((height - tall) / 2, (width - wide) / 2, tall, wide)


def _pair(given: Any, kind: type) -> tuple[Any, ...] | None:
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if is_pair and all(isinstance(each, kind) and not isinstance(each, bool) for each in given):
        return tuple(given)
    return None


def _bounds(name: str, given: Any, most: int) -> tuple[float, ...]:
    pair = _pair(given, Real)
    if not (pair and 0 < pair[0] <= pair[1] <= most):
        raise UsageError(
            f"{name} is a pair (least, most), above 0 and at most {most}, not {brief(given)}."
        )
    return tuple(map(float, pair))
