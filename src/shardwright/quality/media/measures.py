"""What the pass measured of every example, as the findings ask for it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.annotations import is_mask
from shardwright.quality.media import cameras, masks, pictures, sound, video
from shardwright.quality.media.kinds import Kind, Medium
from shardwright.quality.media.store import RowFile


def row_type(media: Sequence[Medium]) -> np.dtype[Any]:
    """Give the dtype of an example's measures: its hash, and a field for each medium."""
    fields: list[tuple[str, Any]] = [("hash", "<u8")]
    for medium in media:
        is_single = medium.kind == "picture" and not medium.slot.lengths
        own = pictures.WITH_THUMBNAIL if is_single else pictures.MEASURES
        if medium.is_camera:
            own = cameras.MEASURES
        elif is_mask(medium.slot):
            own = masks.measures_of(medium.slot.leaf)
        kinds = {"sound": sound.MEASURES, "video": video.MEASURES}
        fields.append((field_of(medium), kinds.get(medium.kind, own)))
    return np.dtype(fields)


def field_of(medium: Medium) -> str:
    """Name a medium's field in a row."""
    return f"{medium.path}:"


class Measures:
    """A row for each example. The splits follow each other, and a "place" counts through all."""

    def __init__(self, media: Sequence[Medium], sizes: dict[str, int], rows: RowFile) -> None:
        self.media, self.sizes, self.rows = media, sizes, rows
        #: The place of each split's first example, and at last the number of all.
        self.starts = list(accumulate(sizes.values(), initial=0))

    def of_kind(self, *kinds: Kind) -> list[Medium]:
        """List the media of these kinds."""
        return [medium for medium in self.media if medium.kind in kinds]

    def column(self, medium: Medium, name: str) -> NDArray[Any]:
        """Read one measure of a medium, for every example."""
        column = np.empty(self.rows.count, self.rows.dtype[field_of(medium)][name])
        start = 0
        for block in self._numbers.blocks():
            column[start : start + len(block)] = block[field_of(medium)][name]
            start += len(block)
        return column

    def is_mostly(self, medium: Medium, name: str) -> NDArray[np.bool_]:
        """Tell in which examples at least half of a medium's items have the fault `name`."""
        return np.asarray(2 * self.column(medium, name) >= self.column(medium, "items").clip(1))

    def has(self, medium: Medium, name: str) -> NDArray[np.bool_]:
        """Tell which examples have a fault. A camera on a robot may pass through a shadow."""
        return self.is_mostly(medium, name) if medium.is_camera else self.column(medium, name) > 0

    def is_usable(self, medium: Medium) -> NDArray[np.bool_]:
        """Tell which examples have an item of this medium that decodes and is not blank."""
        unusable = self.column(medium, "undecodable")
        if medium.kind != "sound":
            unusable += self.column(medium, "blank")
        return self.column(medium, "items") > unusable

    def blocks(self, medium: Medium, split: str) -> Iterator[NDArray[Any]]:
        """Yield a medium's measures in one split, without thumbnails, a block at a time."""
        number = list(self.sizes).index(split)
        for block in self._numbers.blocks(*self.starts[number : number + 2]):
            yield block[field_of(medium)]

    @cached_property
    def _numbers(self) -> RowFile:
        """A copy without the thumbnails, which are most of the file and which few findings read."""
        fields = {field_of(medium): self.rows.dtype[field_of(medium)] for medium in self.media}
        lean = {
            n: pictures.MEASURES if t == pictures.WITH_THUMBNAIL else t for n, t in fields.items()
        }
        numbers = RowFile(np.dtype(list(lean.items())))
        for block in self.rows.blocks():
            rows = np.empty(len(block), numbers.dtype)
            for name, dtype in lean.items():
                rows[name] = block[name][list(dtype.names or ())]
            numbers.append(rows)
        return numbers
