"""Which features describe places in a picture, and so must not be left behind by a crop.

Boxes, masks and poses have feature types of their own. Points have none, and TFDS's datasets keep
many boxes and masks in plain features too. These are told by their shapes and names.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

from shardwright.errors import UsageError
from shardwright.features import Audio, BBoxFeature, Image, Pose, Tensor
from shardwright.features.base import Feature, Slot
from shardwright.read.decoding.crops import Crop, Resize

_MASK = re.compile(r"masks?|seg|segmentations?|semantic|panoptic|instances?|labels?|trimap")
_PLACE = re.compile(
    r"b?box(es)?|bndbox|(key)?points?|kpts|landmarks?|joints|polygons?|contours?|segmentations?"
    r"|masks?|rle|area|coords|coordinates|c?x|[xy](min|max)|[xy]{4}|xywh"
)


def is_mask(slot: Slot) -> bool:
    """Tell whether a picture holds class numbers."""
    leaf = slot.leaf
    if not isinstance(leaf, Image):
        return False
    return leaf.use_colormap or _is_named(slot.path.rpartition("/")[2], _MASK)


def check(features: Feature, decoders: Mapping[str, Any]) -> None:
    """Refuse to crop a picture and leave what describes it as it is.

    A feature that `decoders` names, even with None, is the user's to keep in step.
    """
    slots = list(features.slots())
    cropped = [slot for slot in slots if isinstance(decoders.get(slot.path), Crop)]
    photos = [slot for slot in cropped if not is_mask(slot)]
    windows = {_windows(decoders[slot.path]) for slot in photos}
    for mask in filter(is_mask, cropped):
        if photos and _windows(decoders[mask.path]) not in windows:
            raise UsageError(
                f"The mask {mask.path!r} would be cut otherwise than {photos[0].path!r}. Give "
                "both the same decoder."
            )
    for slot in cropped:
        crop = decoders[slot.path]
        behind = [s for s in slots if s.path not in decoders and _is_left_behind(s, slot, crop)]
        if behind:
            raise UsageError(_refusal(slot, crop, behind))


def _windows(crop: Crop) -> tuple[Any, ...]:
    """Give what decides a decoder's windows: its settings, and the proportions of its size."""
    divisor = math.gcd(*crop.size)
    settings = {**vars(crop), "size": tuple(side // divisor for side in crop.size)}
    return type(crop), *settings.values()


def _is_left_behind(slot: Slot, picture: Slot, crop: Crop) -> bool:
    leaf, is_whole = slot.leaf, isinstance(crop, Resize)
    if isinstance(leaf, Image):
        return not is_whole or is_mask(slot) or is_mask(picture)
    if isinstance(leaf, BBoxFeature):  # TFDS's older boxes state no format, and are fractions.
        return not (is_whole and (leaf.bbox_format or "REL").startswith("REL"))
    if isinstance(leaf, Audio) or not isinstance(leaf, Tensor):
        return isinstance(leaf, Pose)
    shape = (*slot.lengths, *leaf.shape)
    if leaf.dtype.kind == "b" and len(leaf.shape) < 2:  # A flag, such as has_mask.
        return False
    is_array = len(leaf.shape) > 1 or (bool(shape) and shape[-1] in (2, 3, 4))
    return (is_array and leaf.dtype.kind != "O") or _is_named(slot.path, _PLACE)


def _is_named(path: str, names: re.Pattern[str]) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", path)
    return any(names.fullmatch(word.lower()) for word in words)


def _refusal(picture: Slot, crop: Crop, behind: list[Slot]) -> str:
    fixes = ["Leave out what you do not need, with features=[...]"]
    if any(isinstance(slot.leaf, Image) for slot in behind):
        fixes.append("give pictures and masks the same decoder")
    if not isinstance(crop, Resize) and any(isinstance(s.leaf, BBoxFeature) for s in behind):
        fixes.append("use Resize, under which boxes in fractions stay true")
    return (
        f"After {type(crop).__name__}, {picture.path!r} may no longer fit "
        f"{', '.join(repr(slot.path) for slot in behind)}. {'; '.join(fixes)}; or move them all in "
        f"a `transform`. To have a feature as it is stored, name it: {{{behind[0].path!r}: None}} "
        "in `decoders`."
    )
