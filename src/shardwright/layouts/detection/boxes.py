"""Check a picture's boxes, and bring them into TFDS's convention."""

from typing import Any

from shardwright.features.bounding_box import CLIPPED, DROPPED, MOST_OVERHANG

#: One object, under the names of its features. A reader gives `bbox` as (ymin, xmin, ymax, xmax)
#: in the picture's units, or says under `problem` why the object cannot be used.
Object = dict[str, Any]
#: A note's kind, its feature and its reason.
Note = tuple[str, str, str]

#: An overhang this small comes from writing a fraction with six decimals.
_ROUNDING = 1e-5


def check_boxes(
    objects: list[Object], height: float, width: float, notes: list[Note]
) -> list[Object]:
    """Give the sound objects, with boxes in fractions of the picture, and note the others."""
    kept, has_pixels = [], min(height, width) > 2
    for each in objects:
        if not (problem := each.get("problem")):
            top, left, bottom, right = each["bbox"]
            box = each["bbox"] = (top / height, left / width, bottom / height, right / width)
            if has_pixels and 0 < bottom < 1.001 and 0 < right < 1.001:
                problem = "its box lies within the first pixel, so it is probably in fractions"
            elif not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
                problem = _clip(each, notes)
        if problem:
            notes.append(("repaired", "objects/bbox", f"{DROPPED}: {problem}"))
        else:
            kept.append(each)
    return kept


def _clip(each: Object, notes: list[Note]) -> str | None:
    """Clip a box that is slightly outside the picture, or say what else is wrong with it."""
    box = each["bbox"]
    if any(edge != edge for edge in box):
        return "its box is not four numbers"
    if box[0] > box[2] or box[1] > box[3]:
        return "its box ends before it starts"
    overhang = max(-min(box), max(box) - 1)
    if overhang > MOST_OVERHANG:
        return "its box reaches far outside the picture"
    top, left, bottom, right = each["bbox"] = tuple(min(max(edge, 0.0), 1.0) for edge in box)
    if top == bottom or left == right:
        return "its box has no area"
    if overhang > _ROUNDING:
        notes.append(("repaired", "objects/bbox", f"a box {CLIPPED} picture"))
    return None


def box_around(points: list[float]) -> tuple[float, float, float, float]:
    """Give the box around a flat list of x and y."""
    xs, ys = points[::2], points[1::2]
    return min(ys), min(xs), max(ys), max(xs)
