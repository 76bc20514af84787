"""Move boxes, outlines and keypoints onto the picture as it is stored: upright, at its own size."""

import json
import math
from typing import Any

import numpy as np

from shardwright.errors import SetAside
from shardwright.features.images.header import Geometry
from shardwright.features.images.orientation import turn_array, turn_boxes, turn_points, turn_size
from shardwright.layouts.detection import rle
from shardwright.layouts.detection.boxes import Note, Object

Size = tuple[float, float]


def turn_needed(
    picture: Geometry, size: Size | None, drawn_on: str | None, default: str, notes: list[Note]
) -> int:
    """Give the orientation to apply to annotations that were drawn on a picture of this size.

    Some tools show a photo upright and others as its pixels are stored. Where the size does not
    tell which, `drawn_on` does, or else the layout's `default`.
    """
    sizes = {"stored": picture[:2], "upright": picture.upright_size}
    fitting = [name for name in sizes if size == sizes[name]]
    fitting = fitting or [name for name in sizes if not size or _is_scaled(size, sizes[name])]
    if size and not fitting:
        raise SetAside(
            f"it is {picture.width} x {picture.height}, but was annotated as "
            f"{size[1]:g} x {size[0]:g}"
        )
    if len(fitting) == 1:
        drawn_on = fitting[0]
    elif not drawn_on and picture.orientation != 1:
        reason = f"it has an EXIF orientation, and its annotations are taken as drawn_on={default}"
        notes.append(("flagged", "image", reason))
    return picture.orientation if (drawn_on or default) == "stored" else 1


def _is_scaled(one: Size, other: Size) -> bool:
    return math.isclose(one[0] * other[1], one[1] * other[0], rel_tol=0.02)


def move(objects: list[Object], size: Size, orientation: int, target: tuple[int, int]) -> None:
    """Turn objects that were drawn on a picture of `size`, and scale their pixels to `target`."""
    turned = turn_size(*size, orientation)  # type: ignore[arg-type]
    scale = np.array([target[1] / turned[1], target[0] / turned[0]])

    def moved(points: Any, margin: int = 0) -> Any:
        height, width = size[0] - margin, size[1] - margin
        return turn_points(points, orientation, height=height, width=width) * scale

    for each in objects:
        if orientation != 1:
            each["bbox"] = tuple(turn_boxes(each["bbox"], orientation).tolist())
        if "area" in each and turned != target:
            each["area"] = int(each["area"] * scale.prod())
        if each.get("keypoints"):
            points = np.array(each["keypoints"]).reshape(-1, 3)
            is_labelled = points[:, 2] > 0
            # In pixels they are indices, so the last one is a pixel short of the edge.
            points[is_labelled, :2] = moved(points[is_labelled, :2], int(size != (1, 1))).reshape(
                -1, 2
            )
            points[~is_labelled, :2] = 0
            each["keypoints"] = points.ravel().tolist()
        outline = json.loads(each.get("segmentation", "[]"))
        if isinstance(outline, dict):
            outline = _moved_runs(outline, size, orientation, target)
        else:
            outline = [
                moved(np.reshape(part, (-1, 2))).round(6).ravel().tolist() for part in outline
            ]
        if outline:
            each["segmentation"] = json.dumps(outline, separators=(",", ":")).encode()


def _moved_runs(outline: dict[str, Any], size: Size, orientation: int, target: Size) -> Any:
    try:
        if tuple(outline["size"]) != size:
            raise ValueError("its size is not the picture's")
        mask = turn_array(rle.decode(outline), orientation)
    except ValueError as error:
        raise SetAside(f"an object's mask cannot be moved with the picture: {error}") from None
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(mask.shape, target, strict=True)
    )
    return rle.encode(mask[rows][:, columns])
