"""Read the lines of a YOLO label file."""

import json
import math
from collections.abc import Mapping

from shardwright.layouts.detection.boxes import Object, box_around
from shardwright.layouts.yolo.config import MOST_CLASSES


def object_of(line: str, names: Mapping[int, str], keypoints: tuple[int, int] | None) -> Object:
    """Read a box, a polygon or a pose, in fractions. One that cannot be used gets a `problem`."""
    # Commas are decimal marks where spaces part the numbers, and otherwise part them.
    words = line.replace(", ", " ").replace(",", ".").split()
    words = words if len(words) > 1 else line.split(",")
    try:
        number, *values = map(float, words)
    except ValueError:
        return {"problem": "its line holds more than numbers"}
    if not math.isfinite(number + sum(values)):
        return {"problem": "its line holds more than numbers"}
    if not (number.is_integer() and 0 <= number < MOST_CLASSES and (not names or number in names)):
        return {"problem": "its number is none of the classes"}
    found: Object = {"label": names.get(int(number), str(int(number)))}
    if keypoints and len(values) > 5:
        if len(values) != 4 + math.prod(keypoints):
            return {"problem": "its line does not fit kpt_shape"}
        found["keypoints"] = _triples(values[4:], keypoints[1])
        values = values[:4]
    if len(values) % 2 and len(values) > 4:
        # Predictions end in a confidence, and CVAT's tracks in a whole number.
        if words[-1].isdecimal() and len(words[-1]) < 16:
            found["track_id"] = int(values.pop())
        elif 0 <= values[-1] <= 1:
            found["score"] = values.pop()
    if len(values) == 4:
        x, y, width, height = values
        found["bbox"] = y - height / 2, x - width / 2, y + height / 2, x + width / 2
    elif len(values) >= 6 and not len(values) % 2:
        found["bbox"] = box_around(values)
        found["segmentation"] = json.dumps([values]).encode()
    else:
        return {"problem": "its line is neither a box nor a polygon"}
    return found


def _triples(values: list[float], width: int) -> list[float]:
    """Give x, y and COCO's visibility. Without the third, a negative point is an absent one."""
    if width == 3:
        return values
    points = zip(values[::2], values[1::2], strict=True)
    return [each for x, y in points for each in ((0.0, 0.0, 0.0) if min(x, y) < 0 else (x, y, 2.0))]
