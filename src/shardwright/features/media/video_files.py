"""Checks and decodes video files."""

from array import array
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, dropwhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.features.media.content import Content, UnreadableError
from shardwright.features.media.streams import first_stream, format_of, suffix_of
from shardwright.features.media.time_range import SECOND, TimeRange, frame_times

#: These say when each frame is shown. In others, such as AVI, frames are counted from the first.
_TIMED_FORMATS = {"mov", "matroska", "mpegts", "flv", "nut", "gif"}
_USUAL_FPS = 25
#: FFmpeg's names, by bytes a value and channels.
PIXEL_FORMATS = {
    (1, 1): "gray",
    (1, 3): "rgb24",
    (1, 4): "rgba",
    (2, 1): "gray16le",
    (2, 3): "rgb48le",
    (2, 4): "rgba64le",
}


class VideoInfo(NamedTuple):
    """The size and format of a video, with its frames' times and its duration in microseconds."""

    times: NDArray[np.int64]
    duration: int
    fps: float
    height: int
    width: int
    suffix: str


def survey(content: Content) -> VideoInfo:
    """Check and measure a video by reading every packet and decoding the first frame."""
    with first_stream(content, "video") as stream:
        stamps = array("q")
        packets = 0
        first = None
        for packet in stream.container.demux(stream):
            if packet.is_corrupt:
                raise UnreadableError(f"the video is damaged or cut short at frame {packets:,}")
            if first is None:
                first = next(iter(packet.decode()), None)
            packets += bool(packet.size)
            if packet.size and not packet.is_discard:
                stamps.append(packet.pts or 0)
        if first is None or not stamps:
            raise UnreadableError("the video has no frames")
        fps = _fps(stream)
        if format_of(stream) in _TIMED_FORMATS:
            times = _time(np.sort(stamps), stream).astype(np.int64)
        else:
            times = frame_times(len(stamps), fps)
        duration = int(times[-1]) + round(SECOND / fps)
        _check_whole(stream, packets, duration)
        height, width = (first.height, first.width)[:: -1 if _turns(first) % 2 else 1]
        return VideoInfo(times, duration, fps, height, width, suffix_of(stream))


def decode_all(content: Content) -> None:
    """Decode every frame, and raise UnreadableError at the first damaged one."""
    with first_stream(content, "video") as stream:
        stream.codec_context.options = {"err_detect": "explode"}
        for number, frame in enumerate(stream.container.decode(stream)):
            if frame.is_corrupt:
                raise UnreadableError(f"the video is damaged at frame {number:,}")


def frames_in(
    content: Content, clip: TimeRange, part: TimeRange, fps: float | None
) -> Iterator[Any]:
    """Yield PyAV's frames in a part of a clip: the same that the whole clip has there."""
    last_tick = None
    # The frame before the part decides whether the part's first frame opens a tick.
    with closing(_frames_from(content, part.start - 1)) as frames:
        for time, frame in frames:
            if time >= part.end:
                return
            if time < clip.start:
                continue
            tick = clip.tick(time, fps) if fps else None
            if time >= part.start and (tick is None or tick != last_tick):
                yield frame
            last_tick = tick


def as_arrays(
    frames: Iterator[Any], size: tuple[int, int] | None, channels: int, dtype: np.dtype[Any]
) -> Iterator[NDArray[Any]]:
    """Convert frames to upright arrays, scaled to `size` (height, width)."""
    from av.video.reformatter import VideoReformatter

    converter = VideoReformatter()
    for frame in frames:
        turns = _turns(frame)
        height, width = size[:: -1 if turns % 2 else 1] if size else (frame.height, frame.width)
        converted = converter.reformat(
            frame, width, height, PIXEL_FORMATS[dtype.itemsize, channels]
        )
        pixels = converted.to_ndarray().reshape(height, width, channels)
        yield np.ascontiguousarray(np.rot90(pixels, turns))


def _frames_from(content: Content, start: int) -> Any:
    """Yield times and frames, from a key frame at or before `start`."""
    margin = 0
    while start - margin > 0:
        with first_stream(content, "video") as stream:
            if format_of(stream) not in _TIMED_FORMATS:
                break
            target = int((start - margin) / SECOND / stream.time_base) + (stream.start_time or 0)
            stream.container.seek(target, stream=stream)
            # Frames before the first key frame refer to pictures that were not decoded.
            frames = dropwhile(lambda timed: not timed[1].key_frame, _decoded(stream))
            first = next(frames, None)
            if first and first[0] <= start:
                yield from chain([first], frames)
                return
        # Seeking goes by decoding time, or by guess, and so may land too late.
        margin = margin * 4 or SECOND
    with first_stream(content, "video") as stream:
        yield from _decoded(stream)


def _decoded(stream: Any) -> Iterator[tuple[int, Any]]:
    is_timed, step = format_of(stream) in _TIMED_FORMATS, SECOND / _fps(stream)
    for number, frame in enumerate(stream.container.decode(stream)):
        yield int(_time(frame.pts or 0, stream)) if is_timed else round(number * step), frame


def _time(stamps: Any, stream: Any) -> Any:
    ticks = np.maximum(stamps - (stream.start_time or 0), 0)
    return np.rint(ticks * float(stream.time_base * SECOND))


def _fps(stream: Any) -> float:
    if format_of(stream) == "mov":
        return float(stream.average_rate or stream.guessed_rate or _USUAL_FPS)
    return float(stream.guessed_rate or stream.average_rate or _USUAL_FPS)


def _turns(frame: Any) -> int:
    return round(frame.rotation / 90) % 4  # type: ignore[no-any-return]


def _check_whole(stream: Any, packets: int, duration: int) -> None:
    """Refuse a video that lacks both frames and seconds. An edit list explains either alone."""
    container = stream.container
    if stream.duration:
        stated = float(stream.duration * stream.time_base)
    elif len(container.streams) == 1:
        stated = (container.duration or 0) / SECOND - float(
            (stream.start_time or 0) * stream.time_base
        )
    else:
        return
    lacks_frames = not stream.frames or packets < stream.frames
    tolerance = 0.001 if stream.frames else 1.0
    if lacks_frames and duration / SECOND < stated - tolerance:
        raise UnreadableError(
            f"the video is cut short: it ends after {duration / SECOND:.2f} of {stated:.2f} seconds"
        )
