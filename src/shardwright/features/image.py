"""Images, stored encoded. A sound file is kept byte for byte."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DefinitionError, brief
from shardwright.features import base, dtypes
from shardwright.features.base import Context, Encoded, EncodedColumn, Leaf, MisfitError
from shardwright.features.images import deep, pixels, png
from shardwright.features.images.header import Header, read_header
from shardwright.features.media.content import Content, file_bytes, read_all, read_at, size_of
from shardwright.formats.documents import Json

_JPEG_QUALITY = 95


def _header_of(data: Content) -> Header | None:
    return read_header(partial(read_at, data), size_of(data))


class Image(Leaf):
    """An image, given as an array, a Pillow image, or a file (a path, bytes or a Span).

    With `upright`, a photo whose EXIF block says that it lies on its side is turned.
    """

    tfds_class = "image_feature.Image"
    json_key = "image"
    is_payload = True
    measures: Mapping[str, str] = {
        "height": "int32",
        "width": "int32",
        "format": "string",
        "mode": "string",
    }

    def __init__(
        self,
        *,
        shape: Iterable[int | None] | None = None,
        dtype: Any = None,
        encoding_format: str | None = None,
        use_colormap: bool = False,
        upright: bool = True,
        doc: str = "",
    ) -> None:
        self.shape = tuple(shape or (None, None, 3))
        self.dtype = dtypes.as_dtype(np.uint8 if dtype is None else dtype)
        self.encoding_format = encoding_format
        self.use_colormap = use_colormap
        self.upright = upright
        self.doc = doc
        self._check_arguments()
        if all(self.shape) and self.dtype == np.uint8 and encoding_format != "jpeg":
            self.column_types = (np.ndarray,)

    def __repr__(self) -> str:
        return f"Image(shape={self.shape}, dtype={self.dtype.name})"

    def encode(self, value: Any, context: Context) -> Encoded:
        data = None if isinstance(value, np.ndarray) else file_bytes(value)
        if data is None:
            return self._encode_array(self._as_array(value))
        header = _header_of(data)
        if context.as_stored:
            return (data,), header[:4] if header else (None, None, "other", None)
        array = None if self.dtype == np.uint8 else self._deep_pixels(data, header, context)
        if array is not None:
            return self._encode_array(self._as_array(array))
        if not header or context.decode_fully or not header.is_whole or self._repair_reason(header):
            data, header = self._decode_and_repair(data, header, context)
        if header.orientation != 1:
            context.flagged(f"EXIF orientation {header.orientation} is not applied")
        if self.shape[:2] != (None, None):
            base.check_shape(header[:2], self.shape[:2])
        return (data,), header[:4]

    def encode_column(self, values: Sequence[Any]) -> EncodedColumn:
        if not isinstance(values, np.ndarray) or values.dtype != self.dtype:
            raise MisfitError("the images are not one array")
        base.check_shape(values.shape[1:], self.shape)
        count, height, width, channels = values.shape
        measures = (height, width, "png", pixels.MODES[channels])
        return png.encode_each(values), [[measure] * count for measure in measures]

    def decode(self, *stored: Any) -> Any:
        if self.dtype == np.float32:
            return pixels.decode(stored[0], 4, np.dtype(np.uint8)).view(np.float32)
        return pixels.decode(stored[0], self.shape[-1], self.dtype)

    def undecoded(self, *stored: Any) -> Any:
        return stored[0]

    def json_content(self) -> Json:
        content = {
            "dtype": self.dtype.name,
            "shape": base.shape_to_json(self.shape),
            "encodingFormat": self.encoding_format,
            "useColormap": self.use_colormap,
        }
        return {key: value for key, value in content.items() if value}

    def _check_arguments(self) -> None:
        jpeg = self.encoding_format == "jpeg"
        channels = (1,) if self.dtype == np.float32 else (1, 3) if jpeg else (1, 2, 3, 4)
        if (
            self.encoding_format not in (None, "jpeg", "png")
            or self.dtype.name not in (("uint8",) if jpeg else ("uint8", "uint16", "float32"))
            or len(self.shape) != 3
            or self.shape[2] not in (None, 0, *channels)
        ):
            raise DefinitionError(
                f"{self!r} cannot be stored as {self.encoding_format or 'png'}. The shape is "
                "(height, width, channels); jpeg holds uint8 with 1 or 3 channels; png holds "
                "uint8 or uint16 with 1 to 4, or float32 with 1."
            )

    def _repair_reason(self, header: Header) -> str | None:
        """Say why a JPEG or PNG cannot be stored as it is, if it cannot."""
        if header.mode == "CMYK":
            return "a CMYK or YCCK JPEG was converted to RGB"
        if header.format == "png" and self.encoding_format == "jpeg":
            return "a PNG file was converted to JPEG"
        if not header.is_common:
            return "a kind of JPEG that few decoders read was encoded again"
        if header.orientation != 1 and self.upright:
            return f"it was turned upright from EXIF orientation {header.orientation}"
        return None

    def _decode_and_repair(
        self, given: Content, header: Header | None, context: Context
    ) -> tuple[Content, Header]:
        from shardwright.features.images import repair

        data = read_all(given)
        if header and (warning := repair.check(data, header)):
            context.flagged(f"the decoder warns: {warning}")
        reason = self._repair_reason(header) if header else None
        if header and not reason:
            return given, header
        image = repair.open_image(data)
        target = self.encoding_format or ("jpeg" if image.format in ("JPEG", "MPO") else "png")
        context.repaired(reason or f"a {image.format} file was converted to {target.upper()}")
        orientation = header.orientation if header else repair.orientation_of(image)
        data = repair.rewrite(data, image, target, orientation if self.upright else 1)
        header = _header_of(data)
        assert header
        return data, header

    def _deep_pixels(
        self, given: Content, header: Header | None, context: Context
    ) -> NDArray[Any] | None:
        """Decode a 16-bit or float file that is not a PNG. The usual repair would lose bits."""
        if header and (self.dtype == np.uint16 or header.mode == "RGBA"):
            return None
        array, name = deep.from_other_format(read_all(given), self.dtype)
        if array is None:
            return None
        context.repaired(f"a {name} file was converted to PNG")
        return deep.with_channels(array, self.shape[2])

    def _as_array(self, value: Any) -> NDArray[Any]:
        if not isinstance(value, np.ndarray):
            if not hasattr(value, "__array_interface__"):
                raise MisfitError(f"an array, a path or bytes are needed, not {brief(value)}")
            if getattr(value, "mode", None) in ("P", "1", "CMYK"):
                value = value.convert(pixels.MODES[self.shape[2] or 3])
            value = np.asarray(value)
        array: NDArray[Any] = value[..., None] if value.ndim == 2 else value
        if array.dtype != self.dtype:
            raise MisfitError(f"its dtype is {array.dtype}, not {self.dtype}")
        base.check_shape(array.shape, (*self.shape[:2], self.shape[2] or None))
        if not array.size or array.shape[2] > 4:
            raise MisfitError(f"no image has the shape {array.shape}")
        return array

    def _encode_array(self, array: NDArray[Any]) -> Encoded:
        if self.dtype == np.float32:  # As in TFDS, each float's bytes are one RGBA pixel.
            array = np.ascontiguousarray(array).view(np.uint8)
        height, width, channels = array.shape
        if self.encoding_format != "jpeg":
            return (png.encode(array),), (height, width, "png", pixels.MODES[channels])
        import simplejpeg

        colours, sampling = ("RGB", "420") if channels == 3 else ("GRAY", "Gray")
        data = simplejpeg.encode_jpeg(np.ascontiguousarray(array), _JPEG_QUALITY, colours, sampling)
        return (data,), (height, width, "jpeg", pixels.MODES[channels])
