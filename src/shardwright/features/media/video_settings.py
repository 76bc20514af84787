"""The arguments that TFDS's Video takes."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from shardwright.errors import DefinitionError, brief
from shardwright.features.base import Shape

_RATE = r"(?:-r |-vf fps=(?:fps=)?)(\d+(?:\.\d+)?)"
_SIZE = r"(?:-s |-vf scale=)([1-9]\d*)[x:]([1-9]\d*)"


def video_shape(stated: Iterable[int | None] | None) -> Shape:
    """Check a stated shape, or give the default of any size in RGB."""
    shape = tuple(stated or (None, None, None, 3))
    if len(shape) != 4:
        raise DefinitionError(f"A video's shape is (frames, height, width, channels), not {shape}.")
    return shape


def check_pixels(shape: Shape, dtype: np.dtype[Any]) -> None:
    """Refuse channels and dtypes that video cannot be decoded to."""
    if shape[3] not in (None, 1, 3, 4) or dtype.name not in ("uint8", "uint16"):
        raise DefinitionError(
            f"Video is decoded to 1, 3 or 4 channels of uint8 or uint16, not {shape[3]} of {dtype}."
        )


def from_ffmpeg_args(args: Sequence[str]) -> tuple[float | None, tuple[int, int] | None]:
    """Find the frame rate and the (height, width) that ffmpeg arguments ask for."""
    fps = size = None
    for flag, value in zip_longest(args[::2], args[1::2], fillvalue=""):
        for part in str(value).split(","):
            if rate := re.fullmatch(_RATE, f"{flag} {part}"):
                fps = float(rate[1])
            elif scale := re.fullmatch(_SIZE, f"{flag} {part}"):
                size = int(scale[2]), int(scale[1])
            else:
                raise DefinitionError(
                    f"The ffmpeg argument {brief(f'{flag} {part}')} is not supported. These are: "
                    "-r N, -s WxH, and -vf with fps=N and scale=W:H."
                )
    return fps, size
