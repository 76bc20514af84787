"""Checks and decodes sound files."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.features.media.content import Content, UnreadableError, read_at, size_of
from shardwright.features.media.streams import first_stream, format_of, suffix_of

MEASURES = {"duration": "float64", "sample_rate": "int32", "channels": "int32"}
#: Seeking in these lands on a known sample, and decoding needs nothing from before it.
_EXACT_FORMATS = {"wav", "flac", "aiff"}
_UNKNOWN_WAV_SIZE = 0x7FFF0000


class AudioInfo(NamedTuple):
    """The length and format of a sound file."""

    samples: int
    sample_rate: int
    channels: int
    suffix: str


def survey(content: Content) -> AudioInfo:
    """Check and measure a sound file by decoding all of it, which is cheap."""
    with first_stream(content, "audio") as stream:
        samples = sum(frame.samples for frame in _checked_frames(stream, content))
        return AudioInfo(samples, stream.rate, stream.channels, suffix_of(stream))


def decode(content: Content, sample_rate: int | None, bits: int) -> tuple[NDArray[Any], int]:
    """Decode a file to integer samples of (length, channels), and give its own rate too.

    As in TFDS, the scale is the file's: 8, 16 or 32 bits. Codecs that work in floats get 32 if
    `bits` has room for them, but MP3 and AAC always 16.
    """
    with first_stream(content, "audio") as stream:
        own = stream.format.packed.name if stream.format else ""
        is_float = own in ("flt", "dbl") and stream.codec.canonical_name not in ("mp3", "aac")
        is_wide = own == "s32" or (is_float and bits >= 32)
        kind = "u8" if own == "u8" else "s32" if is_wide else "s16"
        frames = _checked_frames(stream, content)
        samples = np.concatenate(list(_converted(frames, kind, sample_rate)))
        return (samples ^ 0x80).view(np.int8) if kind == "u8" else samples, stream.rate


def decode_range(content: Content, first: int, last: int) -> Iterator[NDArray[np.float32]]:
    """Yield samples `first` up to `last`, between -1 and 1, in blocks of (length, channels)."""
    with first_stream(content, "audio") as stream:
        seeks = first > 0 and format_of(stream) in _EXACT_FORMATS
        if seeks:
            stream.container.seek(int(first / stream.rate / stream.time_base), stream=stream)
        frames = stream.container.decode(stream)
        if (head := next(frames, None)) is None:
            return
        position = round(head.pts * stream.time_base * stream.rate) if seeks else 0
        for block in _converted(chain([head], frames), "flt", None):
            if position >= last:
                return
            if position + len(block) > first:
                yield block[max(0, first - position) : last - position]
            position += len(block)


def mixed(samples: NDArray[Any], channels: int | None) -> NDArray[Any]:
    """Mix the channels down to one, or repeat a single one. None keeps them as they are."""
    own = samples.shape[1]
    if channels is None or channels == own:
        return samples
    if channels == 1:
        mono: NDArray[Any] = samples.sum(1, np.int64, keepdims=True) // own
        return mono.astype(samples.dtype)
    if own == 1:
        return samples.repeat(channels, 1)
    raise UnreadableError(f"its {own} channels cannot be mixed to {channels}")


def _converted(frames: Iterator[Any], kind: str, rate: int | None) -> Iterator[NDArray[Any]]:
    import av

    resampler = av.AudioResampler(format=kind, rate=rate)
    for frame in chain(frames, [None]):
        try:
            blocks = resampler.resample(frame)
        except ValueError:
            raise UnreadableError("the rate or the channels change within the audio") from None
        yield from (block.to_ndarray().reshape(block.samples, -1) for block in blocks)


def _checked_frames(stream: Any, content: Content) -> Iterator[Any]:
    head = read_at(content, 0, 8)
    stated = int.from_bytes(head[4:], "little")
    # Writers differ on whether the size counts the eight bytes of its own header.
    if head.startswith(b"RIFF") and size_of(content) < stated < _UNKNOWN_WAV_SIZE:
        raise UnreadableError(f"the audio is cut short: {size_of(content):,} of {stated:,} bytes")
    samples = 0
    for frame in stream.container.decode(stream):
        samples += frame.samples
        yield frame
    if not samples:
        raise UnreadableError("the audio has no samples")
    if format_of(stream) == "flac" and samples < (stream.duration or 0):
        raise UnreadableError(f"the audio is cut short: {samples:,} of {stream.duration:,} samples")
