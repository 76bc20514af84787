"""Checks and decodes sound files."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.features.base import Context
from shardwright.features.media.content import Content, UnreadableError
from shardwright.features.media.streams import first_stream, format_of, suffix_of
from shardwright.features.media.truncation import check_size

MEASURES = {"duration": "float64", "sample_rate": "int32", "channels": "int32"}
#: Seeking in these lands on a known sample.
_EXACT_FORMATS = {"wav", "flac", "aiff", "w64", "au"}
_MP3_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
#: More zeros than this at the end of an MP3 file are an unfinished download.
_LARGEST_PADDING = 4096


class AudioInfo(NamedTuple):
    """The length and format of a sound file."""

    samples: int
    sample_rate: int
    channels: int
    suffix: str
    #: Parts differ in rate or channels, and are read with the highest of each.
    is_mixed: bool = False

    def flag(self, context: Context) -> None:
        """Report a file whose parts are converted when it is read."""
        if self.is_mixed:
            context.flagged("its rate or channels change; it is read with the highest of each")


def survey(content: Content) -> AudioInfo:
    """Check and measure a sound file by decoding all of it, which is cheap."""
    with first_stream(content, "audio") as stream:
        samples, forms = 0, set()
        for frame in _checked_frames(stream, content):
            samples += frame.samples
            forms.add((frame.rate, frame.layout.nb_channels))
        rate, channels = map(max, zip(*forms, strict=True))
        if len(forms) == 1:
            return AudioInfo(samples, rate, channels, suffix_of(stream))
    with first_stream(content, "audio") as stream:
        samples = sum(map(len, _converted(_frames(stream), "flt", rate, channels)))
        return AudioInfo(samples, rate, channels, suffix_of(stream), is_mixed=True)


def decode(content: Content, sample_rate: int | None, bits: int) -> tuple[NDArray[Any], set[int]]:
    """Decode a file to integer samples of (length, channels), and give its own rates too.

    As in TFDS, the scale is the file's: 8, 16 or 32 bits. Codecs that work in floats get 32 if
    `bits` has room for them, but MP3 and AAC always 16.
    """
    with first_stream(content, "audio") as stream:
        own = stream.format.packed.name if stream.format else ""
        is_float = own in ("flt", "dbl") and stream.codec.canonical_name not in ("mp3", "aac")
        is_wide = own in ("s32", "s64") or (is_float and bits >= 32)
        kind = "u8" if own == "u8" else "s32" if is_wide else "s16"
        frames = list(_checked_frames(stream, content))
        rates = {frame.rate for frame in frames}
        channels = max(frame.layout.nb_channels for frame in frames)
        blocks = list(_converted(frames, kind, sample_rate or max(rates), channels))
    del frames  # Or the samples would be held three times.
    samples = np.concatenate(blocks or [np.empty((0, channels), np.uint8)])
    return (samples ^ 0x80).view(np.int8) if kind == "u8" else samples, rates


def decode_range(
    content: Content, first: int, last: int, rate: int, channels: int
) -> Iterator[NDArray[np.float32]]:
    """Yield samples `first` up to `last`, between -1 and 1, in blocks of (length, channels)."""
    with first_stream(content, "audio") as stream:
        seeks = first > 0 and _can_seek(stream)
        if seeks:
            stream.container.seek(int(first / rate / stream.time_base), stream=stream)
        frames = _frames(stream)
        if (head := next(frames, None)) is None:
            return
        position = round(head.pts * stream.time_base * rate) if seeks else 0
        for block in _converted(chain([head], frames), "flt", rate, channels):
            if position >= last:
                return
            if position + len(block) > first:
                yield block[max(0, first - position) : last - position]
            position += len(block)


def checked_blocks(content: Content) -> Iterator[NDArray[np.float32]]:
    """Yield all samples, between -1 and 1, and raise UnreadableError if the file is damaged."""
    with first_stream(content, "audio") as stream:
        frames = _checked_frames(stream, content)
        head = next(frames)
        yield from _converted(chain([head], frames), "flt", head.rate, head.layout.nb_channels)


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


def _can_seek(stream: Any) -> bool:
    # A WAV file may hold MP3, GSM or ADPCM, whose samples depend on those before them.
    is_stateless = stream.codec.canonical_name.startswith(("pcm_", "flac"))
    return is_stateless and format_of(stream) in _EXACT_FORMATS and not stream.start_time


def _converted(
    frames: Iterable[Any], kind: str, rate: int, channels: int
) -> Iterator[NDArray[Any]]:
    import av

    for (layout, *_), run in groupby(frames, lambda f: (f.layout, f.rate, f.format.name)):
        # One channel is repeated here, since FFmpeg would make it quieter.
        wanted = None if layout.nb_channels in (1, channels) else f"{channels}c"
        resampler = av.AudioResampler(format=kind, layout=wanted, rate=rate)
        for frame in chain(run, [None]):
            for block in resampler.resample(frame):
                yield mixed(block.to_ndarray().reshape(block.samples, -1), channels)


def _frames(stream: Any) -> Iterator[Any]:
    """Decode a stream, passing over the tags that follow an MP3 or stand between joined ones."""
    import av

    is_in_tag = False
    for packet in stream.container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            is_in_tag = is_in_tag or (format_of(stream) == "mp3" and _is_tag(bytes(packet)))
            if not is_in_tag:
                raise
        else:
            is_in_tag = False
            yield from frames


def _is_tag(data: bytes) -> bool:
    rest = data.lstrip(b"\0")
    return rest.startswith(_MP3_TAGS) if rest else len(data) <= _LARGEST_PADDING


def _checked_frames(stream: Any, content: Content) -> Iterator[Any]:
    check_size(content, format_of(stream), "audio")
    samples = 0
    for frame in _frames(stream):
        samples += frame.samples
        yield frame
    if not samples:
        raise UnreadableError("the audio has no samples")
    if format_of(stream) == "flac" and samples < (stream.duration or 0):
        raise UnreadableError(f"the audio is cut short: {samples:,} of {stream.duration:,} samples")
