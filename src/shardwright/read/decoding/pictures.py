"""The columns of pictures that have a built-in decoder, or are a window's frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import UsageError
from shardwright.features.base import Slot
from shardwright.features.decoder import FAULTS
from shardwright.features.image import Image
from shardwright.features.images import jpeg
from shardwright.features.images.pixels import decode_jpeg
from shardwright.formats import damage
from shardwright.read import randomness
from shardwright.read.decoding import alignment, resample
from shardwright.read.decoding.crops import DRAWS, Crop, RandomResizedCrop
from shardwright.read.records.reader import Run


class PictureDecoder:
    """Decodes one feature's stored pictures to a crop's size, or with none to their stated size."""

    def __init__(self, slot: Slot, crop: Crop | None) -> None:
        assert isinstance(slot.leaf, Image)
        self._slot, self._leaf, self._crop = slot, slot.leaf, crop
        self._is_mask = alignment.is_mask(slot)
        self.is_random = isinstance(crop, RandomResizedCrop)
        #: Of one picture. Its channels are 0 if they may differ.
        stated = [size or 0 for size in slot.leaf.shape]
        self.shape = (*(crop.size if crop else stated[:2]), stated[2])

    def allocate(self, count: int) -> NDArray[Any] | None:
        """Make the array for `count` examples, unless their shapes may differ."""
        shape = [*(length or 0 for length in self._slot.lengths), *self.shape]
        is_fixed = all(shape) and len(self._slot.lengths) < 2
        return np.empty((count, *shape), self._leaf.dtype) if is_fixed else None

    def one(self, data: bytes, draws: Sequence[float] = (), out: Any = None) -> NDArray[Any]:
        """Decode one picture, into `out` or a new array."""
        if self._crop:
            found = resample.decode(data, self._leaf, self._crop, draws, is_mask=self._is_mask)
        elif self._is_decoded_into(out, data):
            return np.asarray(out)
        elif (found := self._leaf.decode(data)).shape != self.shape:
            raise UsageError(
                f"A picture of {self._slot.path!r} has the shape {found.shape}, and its feature "
                f"states {self.shape}. Give it a decoder such as shardwright.decode.Resize."
            )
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
                elif self._slot.lengths:
                    self._frames(value, draws[row], out[row])
                else:
                    self.one(value, draws[row], out[row])
            except UsageError:
                raise
            except FAULTS as error:
                cause = f"the picture {self._slot.path!r} does not decode: {str(error)[:200]}."
                raise damage.in_record(shard.location, number, cause) from None
        return values if out is None else out

    def _is_decoded_into(self, out: Any, data: bytes) -> bool:
        """Try to decode a JPEG in place, which saves an eighth of the time."""
        if out is None or out.dtype != np.uint8 or self.shape[2] not in (1, 3):
            return False
        found = decode_jpeg(data, self.shape[2], out) if data.startswith(jpeg.START) else None
        return found is not None and found.shape == self.shape

    def _nested(self, value: Any, draws: Sequence[float], depth: int) -> Any:
        if not depth:
            return self.one(value, draws)
        if depth > 1 or not self.shape[2]:
            return [self._nested(inner, draws, depth - 1) for inner in value]
        return self._frames(value, draws, np.empty((len(value), *self.shape), self._leaf.dtype))

    def _frames(self, stored: Any, draws: Sequence[float], out: NDArray[Any]) -> NDArray[Any]:
        for at, (data, frame) in enumerate(zip(stored, out, strict=True)):
            if at and data == stored[at - 1]:  # As a window's padding is.
                frame[...] = out[at - 1]
            else:
                self.one(data, draws, frame)
        return out


def draws_of(runs: Sequence[Run]) -> list[list[float]]:
    """Give each record's random numbers. All its pictures share them, and so stay in step."""
    return [each.random(DRAWS).tolist() for each in randomness.generators(runs, "crop")]
