"""Decodes a video stream in order, and gives each frame its time in microseconds.

A build measures with the same clock that a reader reads by, so both find the same frames.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shardwright.features.media.streams import format_of
from shardwright.features.media.time_range import SECOND

#: These say when each frame is shown. Others, such as AVI, say at most when it is decoded.
_TIMED_FORMATS = {"mov", "matroska", "mpegts", "flv", "nut", "gif"}
_USUAL_FPS = 25
#: How far times that were rounded to milliseconds may lie from a constant rate's.
ROUNDING = 1001


def is_timed(stream: Any) -> bool:
    """Tell whether a frame's time is known without the frames before it, as seeking needs."""
    return format_of(stream) in _TIMED_FORMATS


def stated_fps(stream: Any) -> float:
    """Give the frame rate that the file states, or that FFmpeg guesses from its start."""
    if format_of(stream) == "mov":
        return float(stream.average_rate or stream.guessed_rate or _USUAL_FPS)
    return float(stream.guessed_rate or stream.average_rate or _USUAL_FPS)


def times_of(stamps: Any, stream: Any) -> Any:
    """Convert one or many of a timed stream's stamps to microseconds from its start."""
    ticks = np.maximum(stamps - (stream.start_time or 0), 0)
    return np.rint(ticks * float(stream.time_base * SECOND))


def timed_frames(stream: Any) -> Iterator[tuple[int, Any]]:
    """Yield the time and PyAV's frame for the rest of a stream. Times never go back."""
    clock = _by_presentation_time if is_timed(stream) else _by_decoding_time
    return clock(stream, SECOND / stated_fps(stream))


def _by_presentation_time(stream: Any, step: float) -> Iterator[tuple[int, Any]]:
    time = -round(step)
    for frame in _decoded(stream):
        if frame.pts is None:
            time += round(step)
        else:
            time = max(time, int(times_of(frame.pts, stream)))
        yield time, frame


def _by_decoding_time(stream: Any, step: float) -> Iterator[tuple[int, Any]]:
    """Count frames from the first, and leave a gap where the stamps show that some were dropped."""
    unit = float(stream.time_base * SECOND)
    origin, time = None, -step
    for number, frame in enumerate(_decoded(stream)):
        previous, time = time, time + step
        # A frame leaves the decoder when it is due. The last ones leave with no packet.
        if (stamp := frame.pts if frame.dts is None else frame.dts) is not None:
            origin = stamp * unit - time if origin is None else origin
            stated = stamp * unit - origin
            time = stated if stated > previous + min(ROUNDING, step / 2) else time
        if abs(time - number * step) <= ROUNDING:
            time = number * step
        yield round(time), frame


def _decoded(stream: Any) -> Iterator[Any]:
    import av

    has_started = False
    for packet in stream.container.demux(stream):
        has_started = has_started or packet.is_keyframe
        try:
            # An empty packet repeats a frame, and the decoder would take it for the end.
            yield from packet.decode() if packet.size else ()
        except av.InvalidDataError:
            if has_started:  # A recording may begin between two key frames.
                raise
    yield from stream.decode(None)
