"""The feature for text."""

from shardwright.features.tensor import Tensor
from shardwright.formats.documents import Json


class Text(Tensor):
    """Text, stored as UTF-8 and read as bytes."""

    tfds_class = "text_feature.Text"
    json_key = "text"

    def __init__(self, *, optional: bool = False, doc: str = "") -> None:
        super().__init__(shape=(), dtype=str, optional=optional, doc=doc)

    def __repr__(self) -> str:
        return "Text()"

    def to_json(self) -> Json:
        if self.optional:
            # TFDS's Text entry has no place for `optional`, and TFDS would fail on a gap.
            return Tensor(shape=(), dtype=str, optional=True, doc=self.doc).to_json()
        return super().to_json()

    def json_content(self) -> Json:
        return {}
