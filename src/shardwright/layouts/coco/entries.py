"""Read one entry of a COCO file. Its numbers come as the bytes that were written."""

import json
import math
from typing import Any

from shardwright.layouts.detection import rle
from shardwright.layouts.detection.boxes import Object, box_around

Id = int | str
#: The entries of an annotation that are stored, or follow from those that are.
READ = {"id", "image_id", "category_id", "bbox", "area", "iscrowd", "segmentation", "score"}
READ |= {"keypoints", "num_keypoints", "attributes", "caption"}
_MISFITS = (TypeError, ValueError, LookupError, OverflowError)


def id_of(value: Any) -> Id:
    """Read an id, so that 7, 7.0 and "7" are one. Any that is no int64 becomes text."""
    if type(value) is bytes and len(value) < 19 and value.isdigit():
        return int(value)
    if value is None:
        return -1
    text = value.decode().removesuffix(".0") if type(value) is bytes else str(value)
    is_number = text.isascii() and text.removeprefix("-").isdigit() and len(text) < 20
    if is_number and str(int(text)) == text and abs(int(text)) < 2**63:
        return int(text)
    return text.encode(errors="replace").decode()


def size_of(image: dict[str, Any]) -> tuple[float, float] | None:
    """Read an image's height and width, if both are stated."""
    try:
        height, width = float(image["height"]), float(image["width"])
    except _MISFITS:
        return None
    return (height, width) if 0 < height < math.inf and 0 < width < math.inf else None


def object_of(entry: dict[str, Any]) -> Object:
    """Read an annotation. One that cannot be used gets a `problem`, and a bad part `faults`."""
    found: Object = {
        "id": id_of(entry.get("id")),
        "category_id": id_of(entry.get("category_id")),
        "is_crowd": entry.get("iscrowd") in (b"1", b"1.0", "1", True),
    }
    if outline := entry.get("segmentation"):
        try:
            if (text := _outline_text(outline)) != b"[]":
                found["segmentation"] = text
        except _MISFITS:
            found["faults"] = ["a segmentation was dropped: it is neither polygons nor run lengths"]
    if points := entry.get("keypoints"):
        try:
            found["keypoints"] = _triples(points)
        except _MISFITS:
            fault = "keypoints were dropped: they are not triples of numbers"
            found["faults"] = [*found.get("faults", ()), fault]
    problem = "its box is not four numbers"
    try:
        if box := entry.get("bbox"):
            left, top, width, height = map(float, box if type(box) is list else ())
            found["bbox"] = top, left, top + height, left + width
        else:
            found["bbox"] = top, left, bottom, right = _implied_box(found)
            width, height = right - left, bottom - top
        area = width * height
        problem = "its box, area or score is not a finite number"
        found["area"] = int(area if entry.get("area") in (None, "") else float(entry["area"]))
        if entry.get("score") is not None:
            found["score"] = float(entry["score"])
        if abs(found["area"]) >= 2**63 or not abs(found.get("score", 0)) < 1e38:
            raise ValueError
    except _MISFITS:
        return found | {"problem": problem}
    if attributes := entry.get("attributes"):
        found["attributes"] = json.dumps(attributes, default=json.loads, sort_keys=True).encode()
    return found


def _triples(points: Any) -> list[float]:
    numbers = list(map(float, points))
    if type(points) is not list or len(numbers) % 3 or not all(abs(n) < 1e38 for n in numbers):
        raise ValueError
    return numbers


def _outline_text(outline: Any) -> bytes:
    """Write a segmentation as compact JSON, with each number as it came."""
    if type(outline) is dict:
        counts, (height, width) = outline["counts"], map(int, outline["size"])
        counts = counts if isinstance(counts, str) else list(map(int, counts))
        return json.dumps(
            {"counts": counts, "size": [height, width]}, separators=(",", ":")
        ).encode()
    if type(outline[0]) is not list:  # Some tools leave the outer list out.
        outline = [outline]
    parts = [b",".join(part) for part in outline if part and not len(part) % 2]
    if len(parts) < len(outline) and len(parts) < sum(map(bool, outline)):
        raise ValueError
    return b"[[%b]]" % b"],[".join(parts) if parts else b"[]"


def _implied_box(found: Object) -> tuple[float, float, float, float]:
    """Give the box around the outline, or else around the labelled keypoints."""
    outline = json.loads(found.get("segmentation", "[]"))
    if isinstance(outline, dict):
        if math.prod(outline["size"]) > 1 << 28:
            raise ValueError
        rows, columns = rle.decode(outline).nonzero()
        return int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1
    points = found.get("keypoints", [])
    labelled = [n for at in range(0, len(points), 3) if points[at + 2] for n in points[at : at + 2]]
    return box_around([number for part in outline for number in part] or labelled)
