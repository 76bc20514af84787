"""A rectangle in an image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shardwright.errors import DefinitionError, SetAside, brief
from shardwright.features.base import Context, Encoded
from shardwright.features.tensor import Tensor
from shardwright.formats.documents import Json

_FORMATS = ("REL_YXYX", "REL_XYXY", "YXYX", "XYXY", "XYWH")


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
        self._check(value, context)
        return super().encode(value, context)

    def encode_many(self, values: Sequence[Any], context: Context) -> Encoded:
        for value in values:
            self._check(value, context)
        return super().encode_many(values, context)

    def json_content(self) -> Json:
        content = {"dtype": "float32", "shape": super().json_content()["shape"]}
        return {**content, "bboxFormat": self.bbox_format} if self.bbox_format else content

    def _check(self, value: Any, context: Context) -> None:
        if context.as_stored or self.bbox_format is None:
            return
        box = self._numbers(value).tolist()
        corner = (0, 0) if self.bbox_format == "XYWH" else box[:2]
        if self.bbox_format.startswith("REL") and not all(0 <= number <= 1 for number in box):
            problem = "is not between 0 and 1"
        elif not (corner[0] <= box[2] and corner[1] <= box[3]):
            problem = "ends before it starts"
        else:
            return
        raise SetAside(f"the box ({', '.join(f'{number:g}' for number in box)}) {problem}")
