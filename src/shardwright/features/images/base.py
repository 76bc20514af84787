"""What a header says about an image, in any format, and the largest image that is stored."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shardwright.errors import SetAside

#: Gives up to `length` bytes from `start`.
Read = Callable[[int, int], bytes]

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
CUT_SHORT = "the file is cut short"
#: Neither Pillow nor TensorFlow's JPEG decoder reads a larger image.
MOST_PIXELS = 178_956_970
TOO_LARGE = f"past the limit of {MOST_PIXELS:,} pixels; scale it down, or cut it into tiles"

#: libpng reads no longer side.
_LONGEST_SIDE = 1_000_000


class Header(NamedTuple):
    """An image's size and kind, and whether it can be stored without being decoded."""

    height: int
    width: int
    #: "jpeg" or "png". Formats that are always converted have their names in capitals.
    format: str
    #: One of MODES, "P" for a palette, "CMYK" or "LAB". It says nothing of the depth.
    mode: str
    orientation: int = 1
    #: It ends where its format says it should, and shows no sign of damage.
    is_whole: bool = True
    #: Every decoder takes it, unlike an arithmetic-coded JPEG or a TIFF with unnamed bands.
    is_common: bool = True
    #: The file must be searched for a GPS position.
    may_hold_position: bool = False
    bits: int = 8
    #: As NumPy names them: "u" for unsigned values, "i" for signed ones, "f" for floats.
    kind: str = "u"
    has_alpha: bool = False
    #: Pages, or frames of an animation.
    frames: int = 1

    @property
    def is_grey(self) -> bool:
        return self.mode in ("L", "LA")

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest dtype of the `Image` feature that suits the values."""
        if self.kind != "u" or self.bits > 16:
            return np.dtype(np.float32)
        return np.dtype(np.uint16 if self.bits > 8 else np.uint8)

    @property
    def value_type(self) -> str:
        """The values' type in words, such as "16-bit"."""
        if self.kind == "f":
            return f"float{self.bits}"
        return f"signed {self.bits}-bit" if self.kind == "i" else f"{self.bits}-bit"


def check_size(height: int, width: int) -> None:
    """Raise SetAside for an image that readers would refuse for its size."""
    if height * width > MOST_PIXELS:
        raise SetAside(f"it is {width:,} x {height:,}, {TOO_LARGE}")
    if height > _LONGEST_SIDE or width > _LONGEST_SIDE:
        raise SetAside(f"it is {width:,} x {height:,}, past the limit of {_LONGEST_SIDE:,} a side")


def false_size(header: Header) -> SetAside:
    """Make the error for a header that claims more pixels than its file holds."""
    return SetAside(
        f"its header claims {header.width:,} x {header.height:,} pixels, which its data do not hold"
    )
