"""What the features of a version are to each other: its boxes, masks, pictures and labels."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.base import Slot
from shardwright.features.bounding_box import BBoxFeature
from shardwright.features.image import Image
from shardwright.quality.profile import Profile

_is_named_as_class = re.compile(r"(?i)(label|class|categor(y|ie)|target|type)e?s?(_id)?").fullmatch
_is_named_as_mask = re.compile(r"(?i)(?<![a-z])(mask|segmentation|trimap)s?(?![a-z])").search


def boxes_of(profile: Profile) -> list[Slot]:
    """List the features that hold boxes."""
    return [slot for slot in profile.slots if isinstance(slot.leaf, BBoxFeature)]


def is_mask(slot: Slot) -> bool:
    """Tell whether a feature is an image of class or object numbers."""
    leaf = slot.leaf
    if not isinstance(leaf, Image) or leaf.dtype.kind != "u":
        return False
    return leaf.use_colormap or bool(_is_named_as_mask(slot.path.rpartition("/")[2]))


def picture_of(profile: Profile) -> str | None:
    """Name the feature that boxes and masks are drawn on, if it is plain which that is."""
    images = (slot for slot in profile.slots if isinstance(slot.leaf, Image))
    paths = [slot.path for slot in images if not slot.lengths and not is_mask(slot)]
    return paths[0] if len(paths) == 1 else "image" if "image" in paths else None


def image_sizes(profile: Profile, split: str, path: str | None) -> NDArray[Any]:
    """Read the height and width of each example's image. They are NaN if there is none."""
    sizes = np.full((profile.sizes[split], 2), np.nan, np.float32)
    for first, table in profile.batches(split, [f"{path}:height", f"{path}:width"]) if path else ():
        sizes[first : first + table.num_rows] = np.column_stack(table.columns)
    return sizes


def class_of(profile: Profile, box: Slot) -> Slot | None:
    """Find the label that gives each box's class."""
    labels = _labels_beside(profile, box)
    named = [slot for slot in labels if _is_named_as_class(slot.path.rpartition("/")[2])]
    return named[0] if named else labels[0] if len(labels) == 1 else None


def attributes_of(profile: Profile) -> set[str]:
    """List the labels that only describe an object whose class is another, such as its pose."""
    found = set()
    for box in boxes_of(profile):
        if box.lengths and "/" in box.path and (own := class_of(profile, box)):
            found |= {slot.path for slot in _labels_beside(profile, box)} - {own.path}
    return found


def target_of(profile: Profile) -> str | None:
    """Name the label of a dataset for classification: one class for each example, and no more."""
    if boxes_of(profile) or any(map(is_mask, profile.slots)):
        return None
    labels = profile.labels
    single = [slot.path for slot in profile.slots if slot.path in labels and not slot.lengths]
    if keys := profile.version.info.supervised_keys:
        return keys[1] if keys[1] in single else None
    return next(
        filter(_is_named_as_class, single), single[0] if len(labels) == len(single) == 1 else None
    )


def _labels_beside(profile: Profile, box: Slot) -> list[Slot]:
    labels, parent = profile.labels, box.path.rpartition("/")[0]
    return [
        slot
        for slot in profile.slots
        if slot.path in labels
        and (slot.path.rpartition("/")[0], slot.lengths) == (parent, box.lengths)
    ]
