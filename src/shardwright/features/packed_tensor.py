"""Arrays of the number types that TFDS can store only as bytes. They are read, not defined."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.base import Context, Encoded
from shardwright.features.summary import ARRAY_MEASURES, summarise
from shardwright.features.tensor import Tensor
from shardwright.formats.documents import Json

#: The dtype that each is read as. NumPy has no bfloat16, which is the upper half of a float32.
PACKED_DTYPES = {"complex64": "complex64", "complex128": "complex128", "bfloat16": "float32"}


class PackedTensor(Tensor):
    """A tensor of complex numbers, which are measured by their magnitudes, or of bfloat16."""

    def __init__(
        self, *, shape: Iterable[int | None], dtype: str, encoding: str, doc: str = ""
    ) -> None:
        super().__init__(shape=shape, dtype=np.float32, encoding=encoding, doc=doc)
        self.tfds_dtype = dtype
        self.dtype = np.dtype(PACKED_DTYPES[dtype])
        self.measures = ARRAY_MEASURES
        self.column_types = ()

    def encode(self, value: Any, context: Context) -> Encoded:
        stored, measured = self.encode_many([value], context)
        return tuple(column[0] for column in stored), measured

    def encode_many(self, values: Sequence[Any], context: Context) -> Encoded:
        arrays = [np.asarray(value, self.dtype) for value in values]
        stored = [self._stored(self._packed(array)) for array in arrays]
        columns = tuple([row[index] for row in stored] for index in range(len(self.fields)))
        joined = np.concatenate([array.ravel() for array in arrays] or [np.empty(0)])
        return columns, summarise(np.abs(joined) if self.dtype.kind == "c" else joined, context)

    def json_content(self) -> Json:
        return {**super().json_content(), "dtype": self.tfds_dtype}

    def _packed(self, array: NDArray[Any]) -> NDArray[Any]:
        return array if self.dtype.kind == "c" else (array.view(np.uint32) >> 16).astype(np.uint16)

    def _unpacked(self, data: bytes) -> NDArray[Any]:
        if self.dtype.kind == "c":
            return super()._unpacked(data)
        return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
