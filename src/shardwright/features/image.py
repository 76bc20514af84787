"""Images, stored encoded. A sound file is kept byte for byte."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DefinitionError, SetAside, brief
from shardwright.features import base, dtypes
from shardwright.features.base import Context, Encoded, EncodedColumn, Leaf, MisfitError
from shardwright.features.images import deep, location, pixels, png
from shardwright.features.images.base import MODES, Header, check_size
from shardwright.features.images.header import header_of, read_header
from shardwright.features.images.orientation import turn_array
from shardwright.features.media.content import Content, file_bytes, read_all, read_at, size_of
from shardwright.formats.documents import Json

_JPEG_QUALITY = 95
_POSITION_REMOVED = "its GPS position was removed"
#: A larger image is not decoded only to learn whether its alpha channel is in use.
_MOST_PIXELS_TO_LOOK_AT = 256 * 256


class Image(Leaf):
    """An image, given as an array, a Pillow image, or a file (a path, bytes or a Span).

    With `upright`, a photo whose EXIF block says that it lies on its side is turned. A GPS
    position is removed from the file, unless `keep_location` is set.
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
        keep_location: bool = False,
        doc: str = "",
    ) -> None:
        self.shape = tuple(shape or (None, None, 3))
        self.dtype = dtypes.as_dtype(np.uint8 if dtype is None else dtype)
        self.encoding_format = encoding_format
        self.use_colormap = use_colormap
        self.upright = upright
        self.keep_location = keep_location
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
        if context.as_stored:
            found = read_header(partial(read_at, data), size_of(data))
            return (data,), found[:4] if found else (None, None, "other", None)
        header = header_of(data, verify=True)
        check_size(header.height, header.width)
        if header.frames > 1:
            parts = "pages" if header.format in ("TIFF", "PPM", "HEIC") else "frames"
            raise SetAside(
                f"the {header.format.upper()} file has {header.frames:,} {parts}, and an image "
                "holds one; save each as a file of its own, or use a Video or a File"
            )
        encoded = self._encode_file(data, header, context)
        if header.orientation != 1 and not self.upright:
            context.flagged(f"EXIF orientation {header.orientation} is not applied")
        if self.shape[:2] != (None, None):
            base.check_shape(encoded[1][:2], self.shape[:2])
        return encoded

    def encode_column(self, values: Sequence[Any]) -> EncodedColumn:
        if not isinstance(values, np.ndarray) or values.dtype != self.dtype:
            raise MisfitError("the images are not one array")
        base.check_shape(values.shape[1:], self.shape)
        count, height, width, channels = values.shape
        measures = (height, width, "png", MODES[channels])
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

    def _encode_file(self, data: Content, header: Header, context: Context) -> Encoded:
        if header.bits > 8 or header.kind != "u" or self.dtype != np.uint8:
            self._check_depth(header, context)
        if reason := self._repair_reason(header):
            return self._convert(read_all(data), header, reason, context)
        if header.has_alpha and self._ignores_alpha:
            is_large = header.height * header.width > _MOST_PIXELS_TO_LOOK_AT
            self._note_alpha(None if is_large else _pixels_of(data, header), context)
        return (self._as_it_came(data, header, context),), header[:4]

    def _check_depth(self, header: Header, context: Context) -> None:
        """Set aside a file whose values cannot be read back in the feature's dtype."""
        holds = f"the {header.format.upper()} file holds {header.value_type}"
        if header.format == "jpeg" and header.bits > 8:
            raise SetAside(f"{holds} values, which are not read: convert it to PNG or TIFF")
        if self.dtype == np.float32:
            is_packed = (header.format, header.mode, header.bits) == ("png", "RGBA", 8)
            if not is_packed and (header.mode != "L" or header.dtype == np.uint8):
                raise SetAside(f"{holds} {header.mode} pixels, not one float32 each")
        elif self.dtype == np.uint8:
            raise SetAside(
                f"{holds} values, which uint8 would lose; they need dtype {header.dtype.name}"
            )
        elif header.dtype == np.uint8:
            context.flagged("its 8-bit values are read as uint16, multiplied by 257")

    def _repair_reason(self, header: Header) -> str | None:
        """Say why a file cannot be stored as it is, if it cannot."""
        if header.format not in ("jpeg", "png"):
            colours = f"{header.mode} " if header.mode in ("CMYK", "LAB") else ""
            return (
                f"a {colours}{header.format} file was converted to {self._target(header).upper()}"
            )
        if header.mode == "CMYK":
            return "a CMYK or YCCK JPEG was converted to RGB"
        if header.format == "png" and self.encoding_format == "jpeg":
            return "a PNG file was converted to JPEG"
        if not header.is_common:
            return "a kind of JPEG that few decoders read was encoded again"
        if header.orientation != 1 and self.upright:
            return f"it was turned upright from EXIF orientation {header.orientation}"
        if header.format == "jpeg" and self.shape[2] == 4:
            return "a JPEG file was converted to PNG"
        if header.format == "png" and header.mode == "L" and self.dtype == np.float32:
            return "its values were converted to float32"
        return None

    def _target(self, header: Header) -> str:
        """Choose the format to convert a file to. TensorFlow reads no JPEG with 4 channels."""
        stays_jpeg = header.format.lower() == "jpeg" and self.shape[2] != 4
        return self.encoding_format or ("jpeg" if stays_jpeg else "png")

    @property
    def _ignores_alpha(self) -> bool:
        return self.shape[2] in (1, 3) and self.dtype != np.float32

    def _note_alpha(self, array: NDArray[Any] | None, context: Context) -> None:
        """Flag transparency that readers will not get. Without pixels, it is taken to be there."""
        if array is not None and (array.shape[2] % 2 or is_opaque(array)):
            return
        if self.encoding_format == "jpeg":
            context.flagged("its alpha channel was dropped, since a JPEG has none")
        else:
            context.flagged("its alpha channel is stored, but only read with 4 channels")

    def _as_it_came(self, data: Content, header: Header, context: Context) -> Content:
        """Check a JPEG or a PNG that needs no repair, and remove its position if it has one."""
        is_checked = context.decode_fully or not header.is_whole
        if not is_checked and (self.keep_location or not header.may_hold_position):
            return data
        whole = read_all(data)
        if is_checked:
            _check(whole, header, context)
        if self.keep_location or (cleaned := location.without_position(whole)) == whole:
            return data
        context.repaired(_POSITION_REMOVED)
        return cleaned

    def _convert(self, data: bytes, header: Header, reason: str, context: Context) -> Encoded:
        from shardwright.features.images import repair

        if header.format == "jpeg":
            _check(data, header, context)
        array = turn_array(
            repair.pixels_of(data, header), header.orientation if self.upright else 1
        )
        context.repaired(reason)
        if header.has_alpha and (self._ignores_alpha or self.encoding_format == "jpeg"):
            self._note_alpha(array, context)
        target = self._target(header)
        if header.dtype != np.uint8:
            array = exactly(array, self.dtype, header)
            is_narrow = self.dtype == np.uint16 and array.shape[2] < (self.shape[2] or 0)
            array = deep.with_channels(array, self.shape[2]) if is_narrow else array
            stored = self._encode_array(array)[0][0]
        elif header.format == "HEIC" and target == "png":
            stored = png.encode(array)  # Pillow takes seconds for a phone's photo.
        else:
            stored = repair.write(array, target)
        position = repair.position_of(data, header)
        if position and self.keep_location:
            stored = location.with_position(stored, position)
        elif position is not None:
            context.repaired(_POSITION_REMOVED)
        return (stored,), header_of(stored)[:4]

    def _as_array(self, value: Any) -> NDArray[Any]:
        if not isinstance(value, np.ndarray):
            if not hasattr(value, "__array_interface__"):
                raise MisfitError(f"an array, a path or bytes are needed, not {brief(value)}")
            if getattr(value, "mode", None) in ("P", "1", "CMYK"):
                value = value.convert(MODES[self.shape[2] or 3])
            value = np.asarray(value)
        array: NDArray[Any] = value[..., None] if value.ndim == 2 else value
        if array.dtype != self.dtype:
            raise MisfitError(f"its dtype is {array.dtype}, not {self.dtype}")
        base.check_shape(array.shape, (*self.shape[:2], self.shape[2] or None))
        if not array.size or array.shape[2] > 4:
            raise MisfitError(f"no image has the shape {array.shape}")
        check_size(array.shape[0], array.shape[1])
        return array

    def _encode_array(self, array: NDArray[Any]) -> Encoded:
        if self.dtype == np.float32:  # As in TFDS, each float's bytes are one RGBA pixel.
            array = np.ascontiguousarray(array).view(np.uint8)
        height, width, channels = array.shape
        if self.encoding_format != "jpeg":
            return (png.encode(array),), (height, width, "png", MODES[channels])
        import simplejpeg

        colours, sampling = ("RGB", "420") if channels == 3 else ("GRAY", "Gray")
        data = simplejpeg.encode_jpeg(np.ascontiguousarray(array), _JPEG_QUALITY, colours, sampling)
        return (data,), (height, width, "jpeg", MODES[channels])


def is_opaque(array: NDArray[Any]) -> bool:
    """Tell whether the last channel, which is alpha, is at its largest everywhere."""
    return bool(array[..., -1].min() == np.iinfo(array.dtype).max)


def exactly(array: NDArray[Any], dtype: np.dtype[Any], header: Header) -> NDArray[Any]:
    """Convert a file's values to a dtype, or raise SetAside if one of them would change."""
    with np.errstate(invalid="ignore", over="ignore"):
        converted = array.astype(dtype, copy=False)
    if converted is not array and not np.array_equal(converted, array, equal_nan=True):
        raise SetAside(
            f"the {header.format.upper()} file's {header.value_type} values, from {array.min()} to "
            f"{array.max()}, cannot be stored as {dtype.name} without loss"
        )
    return converted


def _check(data: bytes, header: Header, context: Context) -> None:
    from shardwright.features.images import repair

    if warning := repair.check(data, header):
        context.flagged(f"the decoder warns: {warning}")


def _pixels_of(data: Content, header: Header) -> NDArray[Any]:
    from shardwright.features.images import lossless

    return lossless.decode(read_all(data), header)
