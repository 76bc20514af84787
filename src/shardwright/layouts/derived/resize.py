"""Resizing an example: its pictures and masks, and what is measured in their pixels."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from shardwright.errors import SetAside, UsageError
from shardwright.features import Audio, BBoxFeature, Image, Tensor, Video
from shardwright.features.base import Feature, Slot
from shardwright.features.dtypes import STRING
from shardwright.layouts.derived import pictures, tree
from shardwright.layouts.derived.pictures import Size
from shardwright.layouts.detection import rle
from shardwright.read.decoding import alignment

#: Like a mask, a map of these has edges at which a blend of both sides would be false.
_DISTANCES = re.compile(
    r"(?i)(depth|disparity|annotations?)(_?(map|image))?$|(^|[_/])(depth|disparity)(\d|[_/])"
)
_NOT_IN_PIXELS = re.compile(r"(^|[_/])(3d|norm[a-z]*|rel|relative|world|orig[a-z]*)([_/]|$)")
_POINTS = r"(key_?points?|landmarks?|joints|points|polygons?|b?box(es)?)"
#: In an episode, joints and points are in the robot's space unless their name says otherwise.
_OF_A_CAMERA = re.compile(r"(?<![a-z])(2d|pixels?|px|uv|b?box(es)?|image|img)(?![a-z])")


class Change(NamedTuple):
    """A picture's size before and after."""

    old: Size
    new: Size

    @property
    def scale(self) -> tuple[float, float]:
        """The factors for x and for y."""
        return self.new[1] / self.old[1], self.new[0] / self.old[0]


class _Follower(NamedTuple):
    path: str
    #: How many lists deep the values lie that `move` takes.
    depth: int
    picture: str
    move: Callable[[Any, Change], Any]


class Resize:
    """Resizes examples. Making it updates the fixed shapes in the features."""

    def __init__(self, features: Feature, side: int, notes: list[str]) -> None:
        slots = list(features.slots())
        self._side = side
        self._pictures = [(s, _is_mask(s)) for s in slots if isinstance(s.leaf, Image)]
        if not self._pictures:
            raise UsageError("The option resize does not apply: the parent has no pictures.")
        self._followers = []
        for slot in slots:
            picture = self._picture_of(slot)
            if found := _how_it_follows(slot, picture, slots):
                self._followers.append(_Follower(slot.path, found[1], picture.path, found[0]))
        grids = {each.path for each in self._followers if each.move is _grid}
        for path, leaf, _ in slots:
            height, width, *_ = *leaf.shape, None, None
            if not (isinstance(leaf, Image) or path in grids):
                continue
            if height and width:
                tree.set_size(features, leaf, pictures.fitted((height, width), side))
            elif (height or width or 0) > side:
                tree.set_size(features, leaf, (None, None))
        for what, paths in {
            "resized with no blending": [s.path for s, is_mask in self._pictures if is_mask],
            "scaled with the picture": [each.path for each in self._followers],
            "not resized": [slot.path for slot in slots if isinstance(slot.leaf, Video)],
        }.items():
            notes += [f"{what}: {', '.join(paths)}"] if paths else []

    def __call__(self, values: tree.Values) -> None:
        changes = {}
        for (path, leaf, lengths), is_mask in self._pictures:
            made = tree.each(partial(self._resize, leaf, is_mask), values[path], len(lengths))
            values[path] = tree.each(lambda pair: pair[0], made, len(lengths))
            changes[path] = tree.each(lambda pair: pair[1], made, len(lengths))
        for path, depth, picture, move in self._followers:
            values[path] = _follow(move, values[path], depth, changes[picture])

    def _resize(self, leaf: Any, is_mask: bool, content: Any) -> tuple[Any, Change]:
        content, old = pictures.resize(leaf, content, self._side, is_mask=is_mask)
        return content, Change(old, pictures.fitted(old, self._side))

    def _picture_of(self, slot: Slot) -> Slot:
        """Find the picture that a value most likely refers to: the nearest in the tree."""

        def nearness(found: tuple[Slot, bool]) -> tuple[bool, int, bool]:
            path, is_mask = found[0].path, found[1]
            own = slot.path.replace("/float64/", "/")  # An exact twin goes with its float32.
            words = zip(re.split("[/_]", path), re.split("[/_]", own), strict=False)
            shared = len(list(takewhile(lambda pair: pair[0] == pair[1], words)))
            return not is_mask, shared, path.rpartition("/")[2] == "image"

        return max(self._pictures, key=nearness)[0]


def _is_mask(slot: Slot) -> bool:
    is_deep = slot.leaf.dtype != np.uint8 and slot.leaf.shape[2:] == (1,)
    is_depth = _DISTANCES.search(slot.path) or (is_deep and slot.path.startswith("steps/"))
    return alignment.is_mask(slot) or bool(is_depth)


def _follow(move: Callable[[Any, Change], Any], value: Any, depth: int, change: Any) -> Any:
    """Move values with their picture, or each with its own where both are in one sequence."""
    if isinstance(change, list):
        if depth and len(value) == len(change):
            return [_follow(move, v, depth - 1, c) for v, c in zip(value, change, strict=True)]
        return _follow(move, value, depth, change[0]) if change else value
    if change is None or change.old == change.new:
        return value
    return tree.each(lambda element: move(element, change), value, depth)


def _how_it_follows(
    slot: Slot, picture: Slot, slots: list[Slot]
) -> tuple[Callable[[Any, Change], Any], int] | None:
    """Choose the function that moves a leaf's values, and the depth at which it takes them."""
    leaf, path, depth = slot.leaf, slot.path.lower(), len(slot.lengths)
    within, _, name = path.rpartition("/")
    axes: tuple[int | None, ...]
    if isinstance(leaf, BBoxFeature):
        is_in_pixels = leaf.bbox_format and not leaf.bbox_format.startswith("REL")
        axes = (1, 0) if leaf.bbox_format == "YXYX" else (0, 1)
        return (partial(_scaled, axes, True), depth) if is_in_pixels else None
    if not isinstance(leaf, Tensor) or isinstance(leaf, Audio) or _NOT_IN_PIXELS.search(path):
        return None
    if leaf.dtype == STRING:
        return (_outline, depth) if name == "segmentation" and not leaf.shape else None
    is_grid = len(leaf.shape) in (2, 3) and leaf.shape[:2] in (picture.leaf.shape[:2], (None, None))
    if path.startswith("steps/") and not _OF_A_CAMERA.search(path):
        return (_grid, depth) if is_grid else None
    is_points = re.search(rf"(^|_){_POINTS}(_?2d)?$", name) and leaf.dtype.kind in "iuf"
    if is_points and (leaf.shape or depth):
        # Three numbers are x, y and visibility only in keypoints. Elsewhere they are in space.
        is_keypoints = "keypoint" in name.replace("_", "")
        if leaf.shape[-1:] == (3,) and not is_keypoints:
            return None
        is_sure = path == "objects/keypoints" and leaf.shape[1:] == (3,)
        axes = (0, 1, None) if is_keypoints and leaf.shape[-1:] != (2,) else (0, 1)
        return partial(_scaled, axes, is_sure), depth - (not leaf.shape)
    if is_grid:
        return _grid, depth
    if leaf.dtype.kind not in "iuf":
        return None
    if re.search("(^|_)(size|shape|resolution)$", name) and (leaf.shape or depth):
        return _stated_size, depth - (not leaf.shape)
    if leaf.shape:
        return None
    edge = re.search(r"(?:^|_)([xy])_?(?:min|max)$", name)
    if re.search(rf"(^|[_/]){_POINTS}([_/]|$)", path):
        edge = edge or re.search(r"(?:^|_)([xy]|width|height|w|h)\d?$", name)
    if edge:
        return partial(_scaled, (int(edge[1][0] in "yh"),), False), depth
    if (side := re.search("(?:^|_)(height|width)$", name)) and depth <= len(picture.lengths):
        return partial(_stated_side, int(side[1] == "width")), depth
    is_of_box = any(re.fullmatch(rf"{re.escape(within)}/?b?box(es)?", s.path) for s in slots)
    return (_area, depth) if name == "area" and is_of_box else None


def _scaled(axes: tuple[int | None, ...], is_sure: bool, value: Any, change: Change) -> Any:
    """Scale numbers whose axes repeat as `axes` do. Floats up to 1 are taken as fractions."""
    array = np.asarray(value)
    if not array.size or (not is_sure and array.dtype.kind == "f" and not (abs(array) > 1).any()):
        return value
    if len(axes) == 3 and not is_sure and array.ndim == 1:  # A flat list may have no visibility.
        axes = axes if array.size % 3 == 0 and np.isin(array[2::3], (0, 1, 2)).all() else (0, 1)
    factors = [1.0 if axis is None else change.scale[axis] for axis in axes]
    return _like(array * np.resize(factors, array.shape), array)


def _like(scaled: Any, original: Any) -> Any:
    if original.dtype.kind == "f":
        return np.asarray(scaled, original.dtype)[()]
    return np.where(original == -1, original, np.rint(scaled)).astype(original.dtype)[()]


def _area(value: Any, change: Change) -> Any:
    is_in_pixels = value > 1 or (value.dtype.kind != "f" and value > 0)
    return _like(value * np.prod(change.scale), value) if is_in_pixels else value


def _stated_side(axis: int, value: Any, change: Change) -> Any:
    return change.new[axis] if value == change.old[axis] else value


def _stated_size(value: Any, change: Change) -> Any:
    array = np.array(value)
    for step in (1, -1):
        if array.ndim == 1 and tuple(array[:2]) == change.old[::step]:
            array[:2] = change.new[::step]
            return array
    return value


def _grid(value: Any, change: Change) -> Any:
    return pictures.nearest(value, change.new) if value.shape[:2] == change.old else value


def _outline(value: bytes, change: Change) -> bytes:
    """Scale COCO's polygons or run lengths. Other text stays as it is."""
    outline = None
    with suppress(ValueError):
        outline = json.loads(value)
    if not outline or not isinstance(outline, dict | list):
        return value
    try:
        if isinstance(outline, dict):
            mask = rle.decode(outline)
            size = np.multiply(mask.shape, change.scale[::-1]).round().astype(int).clip(1)
            outline = rle.encode(pictures.nearest(mask, (size[0], size[1])))
        else:
            points = (np.reshape(part, (-1, 2)) * change.scale for part in outline)
            outline = [part.round(4).ravel().tolist() for part in points]
    except (ValueError, LookupError, TypeError) as error:
        raise SetAside(f"an object's outline cannot be scaled: {error}") from None
    return json.dumps(outline, separators=(",", ":")).encode()
