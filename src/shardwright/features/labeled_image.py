"""Segmentation masks."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from shardwright.errors import DefinitionError
from shardwright.features.base import Context, Encoded
from shardwright.features.class_label import ClassLabel
from shardwright.features.image import Image
from shardwright.features.media.content import file_bytes, read_all
from shardwright.formats.documents import Json


class LabeledImage(Image):
    """An image of class numbers. `labels` is their names, their count, or a file of names."""

    tfds_class = "labeled_image.LabeledImage"

    def __init__(
        self,
        *,
        labels: Iterable[str] | int | str | os.PathLike[str] | None,
        shape: Iterable[int | None] | None = None,
        dtype: Any = None,
        encoding_format: str | None = None,
        doc: str = "",
    ) -> None:
        super().__init__(
            shape=shape or (None, None, 1),
            dtype=dtype,
            encoding_format=encoding_format,
            use_colormap=True,
            doc=doc,
        )
        if self.shape[2] != 1:
            raise DefinitionError(f"A LabeledImage has one channel, so not the shape {self.shape}.")
        if labels is None or isinstance(labels, int):
            self.label = ClassLabel(num_classes=labels or 0)
        elif isinstance(labels, str | os.PathLike):
            self.label = ClassLabel(names_file=labels)
        else:
            self.label = ClassLabel(names=labels)

    def __repr__(self) -> str:
        return f"LabeledImage(shape={self.shape}, num_classes={self.num_classes})"

    @property
    def names(self) -> list[str]:
        return self.label.names

    @property
    def num_classes(self) -> int | None:
        return self.label.num_classes or None

    def encode(self, value: Any, context: Context) -> Encoded:
        if context.as_stored:
            return super().encode(value, context)
        stored, measured = super().encode(self._without_palette(value, context), context)
        if self.num_classes and self.dtype.kind == "u":
            numbers = self.decode(read_all(stored[0]))
            # By custom the largest value marks pixels that have no class.
            strays = numbers[(numbers >= self.num_classes) & (numbers != np.iinfo(self.dtype).max)]
            if strays.size:
                context.flagged(f"{strays.max()} is none of the {self.num_classes} classes")
        return stored, measured

    def json_content(self) -> Json:
        label = self.label.json_content() if self.num_classes else {}
        return {**super().json_content(), "label": label}

    def _without_palette(self, value: Any, context: Context) -> Any:
        """Take a palette image's indices, where a decoder would give its colours' brightness."""
        from shardwright.features.images import repair

        data = None if isinstance(value, np.ndarray) else file_bytes(value)
        image = value if data is None else repair.open_image(read_all(data))
        mode = getattr(image, "mode", None)
        if mode not in ("P", "1", "L") or (mode == "L" and self.dtype == np.uint8):
            return value if data is None else data
        if data is not None:
            context.repaired(f"the class numbers were stored as {self.dtype.name} grey values")
        return (np.asarray(image) > 0 if mode == "1" else np.asarray(image)).astype(self.dtype)
