"""The columns of pictures that have a built-in decoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.base import Slot
from shardwright.features.decoder import FAULTS
from shardwright.features.image import Image
from shardwright.formats import damage
from shardwright.read import randomness
from shardwright.read.decoding import alignment, resample
from shardwright.read.decoding.crops import DRAWS, Crop, RandomResizedCrop
from shardwright.read.records.reader import Run


class PictureDecoder:
    """Decodes one feature's stored pictures to a crop's size."""

    def __init__(self, slot: Slot, crop: Crop) -> None:
        assert isinstance(slot.leaf, Image)
        self._slot, self._leaf, self._crop = slot, slot.leaf, crop
        self._is_mask = alignment.is_mask(slot)
        self.is_random = isinstance(crop, RandomResizedCrop)
        #: Of one picture. Its channels are 0 if they may differ.
        self.shape = (*crop.size, slot.leaf.shape[2] or 0)

    def allocate(self, count: int) -> NDArray[Any] | None:
        """Make the array for `count` examples, unless their shapes may differ."""
        is_fixed = self.shape[2] and not self._slot.lengths
        return np.empty((count, *self.shape), self._leaf.dtype) if is_fixed else None

    def one(self, data: bytes, draws: Sequence[float] = (), out: Any = None) -> NDArray[Any]:
        """Decode one picture, into `out` or a new array."""
        found = resample.decode(data, self._leaf, self._crop, draws, is_mask=self._is_mask)
        result: NDArray[Any] = np.empty(found.shape, found.dtype) if out is None else out
        if found.flags.c_contiguous:
            result[...] = found
        else:  # NumPy copies a mirrored picture several times faster by channel.
            for channel in range(found.shape[2]):
                result[..., channel] = found[..., channel]
        return result

    def column(self, runs: Sequence[Run], stored: Any, draws: Sequence[Any], out: Any) -> Any:
        """Decode each record's pictures. `out` is a part of an array from `allocate`, or None."""
        out = self.allocate(len(stored)) if out is None else out
        places = [(run.shard, run.first + n) for run in runs for n in range(len(run.records))]
        values = []
        for row, (value, (shard, number)) in enumerate(zip(stored, places, strict=True)):
            try:
                if out is None:
                    values.append(self._nested(value, draws[row], len(self._slot.lengths)))
                else:
                    self.one(value, draws[row], out[row])
            except FAULTS as error:
                cause = f"the picture {self._slot.path!r} does not decode: {str(error)[:200]}."
                raise damage.in_record(shard.location, number, cause) from None
        return values if out is None else out

    def _nested(self, value: Any, draws: Sequence[float], depth: int) -> Any:
        if not depth:
            return self.one(value, draws)
        if depth > 1 or not self.shape[2]:
            return [self._nested(inner, draws, depth - 1) for inner in value]
        frames = np.empty((len(value), *self.shape), self._leaf.dtype)
        for data, frame in zip(value, frames, strict=True):
            self.one(data, draws, frame)
        return frames


def draws_of(runs: Sequence[Run]) -> list[list[float]]:
    """Give each record's random numbers. All its pictures share them, and so stay in step."""
    return [each.random(DRAWS).tolist() for each in randomness.generators(runs, "crop")]
