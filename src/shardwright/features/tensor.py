"""Arrays and single values."""

import math
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DefinitionError
from shardwright.features import base, dtypes
from shardwright.features.base import Context, Encoded, EncodedColumn, Field, Leaf
from shardwright.features.ragged import Ragged
from shardwright.features.summary import ARRAY_MEASURES, summarise, summarise_rows
from shardwright.formats import varints
from shardwright.formats.documents import Json
from shardwright.formats.example import LARGEST_FLOAT, Kind

_ENCODINGS = ("none", "bytes", "zlib")


class Tensor(Leaf):
    """An array. `encoding` "bytes" or "zlib" is compact, and keeps float64 exact."""

    tfds_class = "tensor_feature.Tensor"
    json_key = "tensor"

    def __init__(
        self,
        *,
        shape: Iterable[int | None],
        dtype: Any,
        encoding: str = "none",
        optional: bool = False,
        doc: str = "",
    ) -> None:
        self.shape = tuple(shape)
        self.dtype = dtypes.as_dtype(dtype)
        self.encoding = encoding.lower()
        self.optional = optional
        self.doc = doc
        self._is_text = self.dtype == dtypes.STRING
        self._is_plain = self.encoding == "none"
        self._stores_shape = self.shape.count(None) > 1
        self._check_arguments()
        # A record's own lists hold 32-bit floats, and what is measured must be what is stored.
        is_narrowed = self._is_plain and self.dtype == np.float64
        self._stored_dtype = np.dtype(np.float32) if is_narrowed else self.dtype
        kind: Kind = "bytes" if self._is_text else "float" if self.dtype.kind == "f" else "int64"
        value = Field(kind, self.shape) if self._is_plain else Field("bytes")
        shape_field = Field("int64", (len(self.shape),))
        self.fields = {"shape": shape_field, "value": value} if self._stores_shape else {"": value}
        self.is_payload = bool(self.shape)
        self.measures = self._choose_measures()
        # A Python number or bool for a single value spares the round trip through NumPy.
        self._exact_integers = range(0)
        self._takes_bool = self._is_plain and not self.shape and self.dtype == np.bool_
        is_float = not self.shape and self._stored_dtype.char in "fd" and self.encoding != "zlib"
        self._float_format = self._stored_dtype.char if is_float else ""
        if self._is_plain and not self.shape and self.dtype.kind in "iu":
            self._exact_integers = range(np.iinfo(self.dtype).min, np.iinfo(self.dtype).max + 1)
            self.column_types = (int,)
        elif self._takes_bool or is_float:
            self.column_types = (float,) if is_float else (bool,)
        elif self._is_text and not self.shape:
            self.column_types = (str, bytes)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={dtypes.dtype_name(self.dtype)})"

    @property
    def sequence_measures(self) -> Mapping[str, str]:
        return {"length": "list<int64>"} if self._is_text else ARRAY_MEASURES

    def encode(self, value: Any, context: Context) -> Encoded:
        if type(value) is int and value in self._exact_integers:
            return (value,), (value,)
        if type(value) is float and self._float_format and abs(value) < LARGEST_FLOAT:
            packed = struct.pack(self._float_format, value)
            rounded = struct.unpack(self._float_format, packed)
            return (rounded if self._is_plain else (packed,)), rounded
        if type(value) is bool and self._takes_bool:
            return (int(value),), (int(value),)
        if self._is_text:
            if type(value) is str and value.isascii() and not self.shape:
                return (value.encode(),), (len(value),)
            if self.shape:
                items = self._texts(value)
                return (items,), ([_length(item) for item in items],)
            text = dtypes.as_bytes(value)
            return (text,), (_length(text),)
        array = self._numbers(value)
        if self.shape:
            return self._stored(array), summarise(array, context)
        number = array.item() if self.dtype.kind == "f" else int(array)
        return ((number,) if self._is_plain else self._stored(array)), (number,)

    def encode_column(self, values: Sequence[Any]) -> EncodedColumn:
        if self._is_text:
            texts: list[Any] = dtypes.all_as_bytes(values)
            return texts, [list(map(len, texts))]
        if self._float_format:
            floats = dtypes.as_numbers(values, self._stored_dtype)
            return floats.view(f"V{floats.itemsize}").tolist(), [floats.tolist()]
        if self._takes_bool:
            values = list(map(int, values))
        try:
            integers = np.fromiter(values, self.dtype, len(values))
        except OverflowError:
            raise base.MisfitError(f"a value is too large for {self.dtype.name}") from None
        return varints.encode_each(integers.astype(np.int64)), [values]

    def encode_rows(self, rows: Ragged, shape: base.Shape, context: Context) -> EncodedColumn:
        """Encode many examples' arrays of a shape: this feature's, or that of a sequence of it."""
        values = dtypes.as_numbers(rows.values, self._stored_dtype)
        if values.shape == (0,):  # Empty lists have no inner dimensions.
            values = values.reshape(0, *(size or 0 for size in shape[1:]))
        for length in (rows.lengths.min(), rows.lengths.max()):
            base.check_shape((length, *values.shape[1:]), shape)
        values, offsets = values.ravel(), rows.offsets * math.prod(values.shape[1:])
        if self.fields[""].kind == "int64":
            data, cuts = varints.encode_joined(values.astype(np.int64, copy=False), offsets)
        else:
            stored = values.astype("<f4", copy=False) if self._is_plain else values
            data, cuts = stored.tobytes(), offsets * stored.itemsize
        payloads = [data[start:end] for start, end in pairwise(cuts.tolist())]
        return payloads, summarise_rows(values, offsets, context)

    def encode_many(self, values: Sequence[Any], context: Context) -> Encoded:
        if self._is_text:
            items = [item for value in values for item in self._texts(value)]
            return (items,), ([_length(item) for item in items],)
        # TFDS can store arrays of one unknown size in a sequence whose length is fixed.
        if self._is_plain and (None not in self.shape or context.as_stored) and len(values):
            array = dtypes.as_numbers(values, self._stored_dtype)
            base.check_shape(array.shape[1:], self.shape)
            return (array,), summarise(array, context)
        if self._is_plain and None in self.shape and not context.as_stored:
            raise base.MisfitError(
                "in a sequence, a Tensor of unknown size needs encoding='bytes' or 'zlib'"
            )
        arrays = [self._numbers(value) for value in values]
        stored = [self._stored(array) for array in arrays]
        columns = tuple([row[index] for row in stored] for index in range(len(self.fields)))
        joined = np.concatenate([array.ravel() for array in arrays] or [np.empty(0)])
        return columns, summarise(joined, context)

    def decode(self, *stored: Any) -> Any:
        value = stored[-1]
        if self._is_plain:
            return value if self._is_text else value.astype(self.dtype)
        shape = stored[0] if self._stores_shape else [-1 if n is None else n for n in self.shape]
        data = zlib.decompress(value) if self.encoding == "zlib" else value
        return self._unpacked(data).reshape(shape).copy()[()]

    def decode_many(self, *stored: Any) -> Any:
        if self._is_plain:
            return self.decode(*stored)
        items = super().decode_many(*stored)
        return items if self.shape else np.asarray(items, self.dtype)

    def json_content(self) -> Json:
        content = {
            "dtype": dtypes.dtype_name(self.dtype),
            "encoding": self.encoding,
            "shape": base.shape_to_json(self.shape),
        }
        return {**content, "optional": True} if self.optional else content

    def _check_arguments(self) -> None:
        if not all(size is None or (isinstance(size, int) and size >= 0) for size in self.shape):
            raise DefinitionError(f"A shape holds sizes and None; {self.shape} does not.")
        if self.encoding not in _ENCODINGS or (self._is_text and not self._is_plain):
            raise DefinitionError(
                f"The encoding {self.encoding!r} does not suit {self!r}. Numbers take one of "
                f"{', '.join(_ENCODINGS)}; text takes none."
            )
        if self._stores_shape and self._is_plain:
            raise DefinitionError(
                f"{self!r} has more than one unknown dimension. Give it encoding='bytes' or 'zlib'."
            )

    def _choose_measures(self) -> Mapping[str, str]:
        if self._is_text:
            return {"length": "list<int64>" if self.shape else "int64"}
        if self.shape:
            return ARRAY_MEASURES
        if self.dtype.kind == "f":
            return {"value": "float64"}
        return {"value": "uint64" if self.dtype == np.uint64 else "int64"}

    def _numbers(self, value: Any) -> NDArray[Any]:
        array = dtypes.as_numbers(value, self._stored_dtype)
        if array.shape == (0,) and None in self.shape:
            array = array.reshape([size or 0 for size in self.shape])
        base.check_shape(array.shape, self.shape)
        return array

    def _texts(self, value: Any) -> list[Any]:
        if not self.shape:
            return [dtypes.as_bytes(value)]
        array = np.asarray(value, object)
        if array.size or math.prod(size or 0 for size in self.shape):
            base.check_shape(array.shape, self.shape)
        return [dtypes.as_bytes(item) for item in array.flat]

    def _unpacked(self, data: bytes) -> NDArray[Any]:
        return np.frombuffer(data, self.dtype)

    def _stored(self, array: NDArray[Any]) -> tuple[Any, ...]:
        if self._is_plain:
            return (array,)
        data = zlib.compress(array.tobytes()) if self.encoding == "zlib" else array.tobytes()
        return (array.shape, data) if self._stores_shape else (data,)


class Scalar(Tensor):
    """A single number."""

    tfds_class = "scalar.Scalar"

    def __init__(self, dtype: Any, *, optional: bool = False, doc: str = "") -> None:
        super().__init__(shape=(), dtype=dtype, optional=optional, doc=doc)


def _length(text: Any) -> int:
    return len(text) if type(text) is bytes else int(text.length)
