"""Features for a picture's few objects, for which the general ones' fixed costs would dominate.

They store and measure what their base classes do, and are those classes once they are read back.
"""

from collections import abc
from typing import Any

import numpy as np

from shardwright.features import BBoxFeature, Sequence, Tensor
from shardwright.features.base import Context, Encoded


class Table(Sequence):
    """A sequence of flat dicts that takes its columns as they are, without making rows of them."""

    def flatten(self, value: Any, path: str) -> list[Any]:
        return self.feature.flatten(value, path)


class CheckedBoxes(BBoxFeature):
    """Boxes that `check_boxes` has passed."""

    def _checked(self, value: Any, context: Context) -> Any:
        return value


class Integers(Tensor):
    """Whole numbers or flags that are known to fit their dtype."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(shape=(), dtype=dtype)

    def __repr__(self) -> str:
        return repr(Tensor(shape=(), dtype=self.dtype))

    def encode_many(self, values: abc.Sequence[Any], context: Context) -> Encoded:
        if context.as_stored or not values:
            return super().encode_many(values, context)
        array, mean = np.array(values, np.int64), sum(values) / len(values)
        context.arrays.append((context.feature, array))
        squares = sum([(value - mean) ** 2 for value in values])
        return (array,), (len(values), float(min(values)), float(max(values)), mean, squares, 0, 0)
