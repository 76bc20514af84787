"""A column of short arrays, held as one array."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.base import MisfitError

#: Up to here, a float64 holds every integer.
_LARGEST_EXACT = np.float64(2**53)


class Ragged(Sequence[Any]):
    """Rows of numbers, joined along their first dimension. It reads as a list of lists."""

    def __init__(self, values: NDArray[Any], lengths: Any) -> None:
        self.values = values
        self.lengths: NDArray[np.int64] = np.asarray(lengths, np.int64)
        #: Where each row starts in `values`, and then where the last one ends.
        self.offsets = np.append(0, self.lengths.cumsum())

    @classmethod
    def joined(cls, rows: Sequence[Any]) -> "Ragged":
        """Join lists or arrays, or raise MisfitError if one array may not keep their values."""
        with suppress(TypeError, ValueError):
            arrays = list(map(np.asarray, rows))
            # An empty list has neither a dtype nor inner dimensions.
            values = np.concatenate(
                [each for each in arrays if each.shape != (0,)] or [np.empty(0)]
            )
            kind = values.dtype.kind
            if kind in "biu" or (kind == "f" and not (abs(values) >= _LARGEST_EXACT).any()):
                return cls(values, list(map(len, arrays)))
        raise MisfitError("the rows do not make one array of numbers")

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[Any]:
        return (self.values[start:end].tolist() for start, end in pairwise(self.offsets.tolist()))

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        if isinstance(rows, int):
            return self.values[self.offsets[rows] : self.offsets[rows + 1]].tolist()
        if rows.step != 1:
            return list(self)[index]
        start, end = self.offsets[[rows.start, rows.stop]]
        return Ragged(self.values[start:end], self.lengths[index])

    def where(self, wanted: Sequence[bool]) -> "Ragged":
        """Keep some of the rows."""
        mask = np.array(wanted, bool)
        return Ragged(self.values[mask.repeat(self.lengths)], self.lengths[mask])
