"""The measures of an example's sound: how loud it gets, and how much of it is cut off flat."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError
from shardwright.features.audio import Audio
from shardwright.features.audio_file import StoredAudio
from shardwright.features.base import Leaf
from shardwright.features.media import audio_files
from shardwright.features.media.content import UnreadableError

#: Of one example's recordings in one feature. Files are measured from -1 to 1, samples as stored.
MEASURES = np.dtype(
    [
        ("items", "<u4"),
        ("undecodable", "<u4"),
        # Half the distance from the lowest sample to the highest, in the loudest recording.
        ("swing", "<f4"),
        # The largest share of any one's samples that lie on flat peaks.
        ("flat_share", "<f4"),
    ]
)

_SAMPLES_AT_ONCE = 1 << 16
#: Clipping that was followed by lossy coding leaves peaks past full scale, and not flat ones.
_OVER = 1.001


def measure(
    examples: Sequence[Sequence[Any]], leaf: Leaf, into: NDArray[Any], tick: Callable[[], object]
) -> None:
    """Fill a row of measures for each example, from its samples or its files."""
    for row, recordings in zip(into, examples, strict=True):
        for recording in recordings:
            row["items"] += 1
            is_file = not isinstance(recording, np.ndarray)
            try:
                swing, flat_share = _levels(_blocks(recording, leaf), tick, is_file=is_file)
            except (UnreadableError, DamagedError):
                row["undecodable"] += 1
            else:
                row["swing"] = max(row["swing"], swing)
                row["flat_share"] = max(row["flat_share"], flat_share)


def loudness(swings: NDArray[Any], leaf: Leaf) -> NDArray[Any]:
    """Give the swings of a whole feature as shares of full scale.

    Samples keep the scale of their files, which nothing records: the loudest tells it.
    """
    if not isinstance(leaf, Audio) or leaf.lazy_decode:
        return swings
    loudest = swings.max(initial=0)
    if leaf.dtype.kind == "f" and loudest <= 4:
        return swings
    # One step up and down is dither, at any depth.
    return np.where(swings > 1, swings / (128 if loudest <= 128 else 32_768), 0)


def _blocks(recording: Any, leaf: Leaf) -> Iterator[NDArray[Any]]:
    """Yield the samples in arrays of (length, channels)."""
    if isinstance(recording, np.ndarray):
        samples = recording if recording.ndim == 2 else recording.reshape(-1, 1)
        yield from np.split(samples, range(_SAMPLES_AT_ONCE, len(samples), _SAMPLES_AT_ONCE))
    elif isinstance(recording, bytes):
        yield from _joined(audio_files.checked_blocks(recording))
    else:
        stored: StoredAudio = leaf.decode(*recording.values())
        yield from _joined(stored.blocks())


def _joined(blocks: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """Join a codec's short blocks, since each call on one has its cost."""
    held: list[NDArray[Any]] = []
    length = 0
    for block in blocks:
        if length >= _SAMPLES_AT_ONCE:
            yield np.concatenate(held)
            held, length = [], 0
        held.append(block)
        length += len(block)
    if held:
        yield np.concatenate(held)


def _levels(
    blocks: Iterable[NDArray[Any]], tick: Callable[[], object], *, is_file: bool
) -> tuple[float, float]:
    # The lowest sample, negated, and the highest; and the length of the flat runs at each.
    peaks, flats = [-np.inf, -np.inf], [0, 0]
    total = overs = 0
    for block in blocks:
        tick()
        if not block.size:
            continue
        samples = np.nan_to_num(block.astype(np.float32), copy=False, posinf=0, neginf=0)
        total += samples.size
        for side, signed in enumerate((-samples, samples)):
            if (peak := float(signed.max())) > peaks[side]:
                peaks[side], flats[side] = peak, 0
            if peak == peaks[side] and peak > 0:
                at_peak = signed == peak
                flats[side] += int((at_peak[:-2] & at_peak[1:-1] & at_peak[2:]).sum())
            if is_file and peak > _OVER:
                overs += int((signed > _OVER).sum())
    if not total:
        return 0, 0
    # Pauses are flat too, and in a signal that never goes below them they are its lowest samples.
    clipped = sum(flat for flat, peak in zip(flats, peaks, strict=True) if 2 * peak > max(peaks))
    return sum(peaks) / 2, max(clipped, overs) / total
