"""A rectangle in an image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shardwright.errors import DefinitionError, SetAside, brief
from shardwright.features.base import Context, Encoded
from shardwright.features.tensor import Tensor
from shardwright.formats.documents import Json

_FORMATS = ("REL_YXYX", "REL_XYXY", "YXYX", "XYXY", "XYWH")
#: How far a box may reach past the image, as a fraction of it. Labelling tools round by a pixel
#: or two; a box that is further out is in other units, or belongs to another image.
MOST_OVERHANG = 0.05
#: The gate counts the notes that have these words.
CLIPPED, DROPPED = "was clipped to the", "an object was dropped"


class BBox(NamedTuple):
    """The edges of a box, in TFDS's order."""

    ymin: float
    xmin: float
    ymax: float
    xmax: float


class BBoxFeature(Tensor):
    """A bounding box, given as a `BBox` or four numbers, and stored in the order given."""

    tfds_class = "bounding_boxes.BBoxFeature"
    json_key = "boundingBox"

    def __init__(self, *, doc: str = "", bbox_format: str | None = "REL_YXYX") -> None:
        super().__init__(shape=(4,), dtype=np.float32, doc=doc)
        self.is_payload = False
        self.bbox_format = getattr(bbox_format, "value", bbox_format)
        if self.bbox_format not in (None, *_FORMATS):
            raise DefinitionError(
                f"bbox_format={brief(bbox_format)} is none of {', '.join(_FORMATS)}."
            )

    def __repr__(self) -> str:
        return f"BBoxFeature(bbox_format={self.bbox_format!r})"

    def encode(self, value: Any, context: Context) -> Encoded:
        return super().encode(self._checked(value, context), context)

    def encode_many(self, values: Sequence[Any], context: Context) -> Encoded:
        return super().encode_many([self._checked(value, context) for value in values], context)

    def json_content(self) -> Json:
        content = {"dtype": "float32", "shape": super().json_content()["shape"]}
        return {**content, "bboxFormat": self.bbox_format} if self.bbox_format else content

    def _checked(self, value: Any, context: Context) -> Any:
        """Give the box, clipped if it is slightly outside the image, or raise SetAside."""
        if context.as_stored or self.bbox_format is None:
            return value
        box = self._numbers(value).tolist()
        is_outside = self.bbox_format.startswith("REL") and not all(0 <= edge <= 1 for edge in box)
        if is_outside and not all(-MOST_OVERHANG <= edge <= 1 + MOST_OVERHANG for edge in box):
            raise SetAside(f"{_described(box)} is not between 0 and 1")
        corner = (0, 0) if self.bbox_format == "XYWH" else box[:2]
        if not (corner[0] <= box[2] and corner[1] <= box[3]):
            raise SetAside(f"{_described(box)} ends before it starts")
        if not is_outside:
            return value
        context.repaired(f"{_described(box)} {CLIPPED} image")
        return [min(max(edge, 0.0), 1.0) for edge in box]


def _described(box: list[float]) -> str:
    return f"the box ({', '.join(f'{number:g}' for number in box)})"
