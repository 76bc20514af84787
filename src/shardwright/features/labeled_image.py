"""Segmentation masks."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DefinitionError, SetAside
from shardwright.features.base import Context, Encoded
from shardwright.features.class_label import ClassLabel
from shardwright.features.image import Image, exactly
from shardwright.features.images.base import Header
from shardwright.features.images.orientation import turn_array
from shardwright.features.media.content import Content, read_all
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
        mode = getattr(value, "mode", None)
        if mode in ("P", "1", "L") and hasattr(value, "__array_interface__"):  # A Pillow image.
            numbers = np.asarray(value)
            value = (numbers > 0 if mode == "1" else numbers).astype(self.dtype)
        stored, measured = super().encode(value, context)
        if self.num_classes and self.dtype.kind == "u" and not context.as_stored:
            numbers = self.decode(read_all(stored[0]))
            # By custom the largest value marks pixels that have no class.
            strays = numbers[(numbers >= self.num_classes) & (numbers != np.iinfo(self.dtype).max)]
            if strays.size:
                context.flagged(f"{strays.max()} is none of the {self.num_classes} classes")
        return stored, measured

    def json_content(self) -> Json:
        label = self.label.json_content() if self.num_classes else {}
        return {**super().json_content(), "label": label}

    def _encode_file(self, data: Content, header: Header, context: Context) -> Encoded:
        """Store the file's own numbers, where a decoder would give brightness or scale them."""
        from shardwright.features.images import lossless

        plain = ("RGBA", 8) if self.dtype == np.float32 else ("L", self.dtype.itemsize * 8)
        is_plain = (header.mode, header.bits) == plain and header.orientation == 1
        if is_plain and not self._repair_reason(header):
            return (self._as_it_came(data, header, context),), header[:4]
        numbers = _one_channel(lossless.decode(read_all(data), header, as_numbers=True))
        numbers = turn_array(exactly(numbers, self.dtype, header), header.orientation)
        context.repaired(f"the class numbers were stored as {self.dtype.name} grey values")
        if header.orientation != 1:
            context.repaired(f"it was turned upright from EXIF orientation {header.orientation}")
        return self._encode_array(numbers)


def _one_channel(pixels: NDArray[Any]) -> NDArray[Any]:
    """Give a mask's first channel, or raise SetAside if the others tell more."""
    numbers, channels = pixels[..., :1], pixels.shape[2]
    if channels > 2 and (pixels[..., 1:3] != numbers).any():
        raise SetAside(
            "the mask holds colours, not class numbers; save it with a palette, or in grey"
        )
    if channels % 2 == 0:
        alpha = pixels[..., -1:]
        if np.intersect1d(numbers[alpha == alpha.max()], numbers[alpha != alpha.max()]).size:
            raise SetAside("the mask's classes are in its alpha channel; save it in grey")
    return numbers
