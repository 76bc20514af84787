"""Reads a version's boxes, whatever their format, and tells what is wrong with each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError
from shardwright.features.base import Slot
from shardwright.features.bounding_box import MOST_OVERHANG, BBoxFeature
from shardwright.quality.annotations import class_of, image_sizes, picture_of
from shardwright.quality.profile import Profile, flatten
from shardwright.quality.stored_values import stored_values

#: A box with a side or an area below these, in pixels, shows nothing, unless the picture is so
#: small that the box takes this share of it. COCO has true objects of 2 by 3 pixels.
_LEAST_SIDE, _LEAST_AREA, _SHARE_THAT_SHOWS = 1.5, 5, 0.01
#: An overhang this small comes from rounding.
_ROUNDING = 1e-3


@dataclass(frozen=True)
class Boxes:
    """The boxes of some examples. Each array has an entry for each box."""

    #: The examples that were read, and the one that each box belongs to.
    examples: range
    rows: NDArray[Any]
    #: -1 where the class is not known.
    classes: NDArray[Any]
    #: Top, left, bottom and right, as stored.
    edges: NDArray[Any]
    #: What a height and a width are multiplied by to give pixels, and fractions of the picture.
    #: NaN where the picture's size is needed and not known.
    to_pixels: NDArray[Any]
    to_fractions: NDArray[Any]
    #: Whether all boxes of an example lie on one picture, and not on the frames of a video.
    share_a_picture: bool

    @cached_property
    def sides(self) -> NDArray[Any]:
        """The height and the width, as stored."""
        return np.asarray(self.edges[:, 2:] - self.edges[:, :2])

    @cached_property
    def faults(self) -> dict[str, NDArray[np.bool_]]:
        """Tell which boxes have each fault. A box that cannot be used has only the first."""
        fractions = self.edges * np.tile(self.to_fractions, 2)
        overhang = np.maximum(-fractions, fractions - 1).max(axis=1)
        inverted = (self.sides < 0).any(axis=1)
        empty = ~inverted & ~(self.sides > 0).all(axis=1)
        far = ~inverted & ~empty & (overhang > MOST_OVERHANG)
        usable = ~(inverted | empty | far)
        return {
            "empty": empty,
            "inverted": inverted,
            "outside": far | usable & (overhang > _ROUNDING),
            "unusable": ~usable,
            "tiny": usable & self._is_tiny(),
            "repeated": usable & self._is_repeat(),
        }

    def _is_tiny(self) -> NDArray[np.bool_]:
        pixels, share = self.sides * self.to_pixels, (self.sides * self.to_fractions).prod(axis=1)
        is_small = (pixels.min(axis=1) < _LEAST_SIDE) | (pixels.prod(axis=1) < _LEAST_AREA)
        return np.asarray(is_small & ~(share >= _SHARE_THAT_SHOWS))

    def _is_repeat(self) -> NDArray[np.bool_]:
        is_repeat = np.full(len(self.rows), self.share_a_picture)
        whole = np.column_stack([self.rows, self.classes, self.edges])
        is_repeat[np.unique(whole, axis=0, return_index=True)[1]] = False
        return is_repeat


def read_boxes(profile: Profile, split: str, slot: Slot) -> Iterator[Boxes]:
    """Read the boxes of one feature, in batches. A box of no stated format is taken as TFDS's."""
    assert isinstance(slot.leaf, BBoxFeature)
    form, label, picture = slot.leaf.bbox_format, class_of(profile, slot), picture_of(profile)
    sizes = image_sizes(profile, split, picture)
    for first, table in stored_values(profile, split, [slot, label] if label else [slot]):
        values, rows = flatten(table[slot.path])
        if (np.bincount(rows) % 4).any():
            raise DamagedError(f"A record's {slot.path} is not four numbers for each box.")
        edges, rows = values.to_numpy().astype(np.float64).reshape(-1, 4), rows[::4]
        edges[~np.isfinite(edges)] = np.nan
        classes = np.full(len(rows), -1)
        if label and np.array_equal((found := flatten(table[label.path]))[1], rows):
            classes = found[0].to_numpy()
        # Where the number of boxes is fixed, zeros stand for none, as in TFDS's oxford_iiit_pet.
        if slot.lengths[-1:] != (None,):
            edges, rows, classes = (each[edges.any(axis=1)] for each in (edges, rows, classes))
        if form == "XYWH":
            edges[:, 2:] += edges[:, :2]
        if form in ("REL_XYXY", "XYXY", "XYWH"):
            edges = edges[:, [1, 0, 3, 2]]
        size, ones = sizes[rows + first], np.ones((len(rows), 2))
        is_relative = form is None or form.startswith("REL")
        to_pixels, to_fractions = (size, ones) if is_relative else (ones, 1 / size)
        examples = range(first, first + table.num_rows)
        is_still = picture is not None and len(slot.lengths) < 2
        yield Boxes(examples, rows + first, classes, edges, to_pixels, to_fractions, is_still)
