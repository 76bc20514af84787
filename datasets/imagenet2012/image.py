"""ImageNet's image feature. TFDS repairs training files only, and stores the others as they are."""

from typing import Any

from shardwright.features import Image
from shardwright.features.base import Context, Encoded
from shardwright.features.images.header import read_header
from shardwright.stores.span import Span


class Verbatim(Span):
    """A file that is stored byte for byte, even if it is CMYK or a PNG."""


class ImagenetImage(Image):
    """An image that is flagged, and not converted, when it is given as `Verbatim`."""

    def encode(self, value: Any, context: Context) -> Encoded:
        if not isinstance(value, Verbatim):
            return super().encode(value, context)
        file, earlier = Span(*value), len(context.notes)
        encoded = super().encode(file, context)  # Sets aside what does not decode.
        header = None if encoded[0] == (file,) else read_header(file.read, file.length)
        if not header or (header.format == "jpeg" and header.mode != "CMYK"):
            return encoded
        del context.notes[earlier:]  # They tell of a conversion that is not kept.
        context.flagged(f"this {header.mode} {header.format.upper()} is not converted, as in TFDS")
        return (file,), header[:4]
