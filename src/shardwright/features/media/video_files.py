"""Checks and decodes video files."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, dropwhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright import installed
from shardwright.features.media import video_clock
from shardwright.features.media.content import Content, UnreadableError
from shardwright.features.media.orientation import Orientation
from shardwright.features.media.streams import first_stream, format_of, suffix_of
from shardwright.features.media.time_range import SECOND, TimeRange, frame_times
from shardwright.features.media.truncation import check_size

#: In these, a last packet that is cut short looks whole, and may give no frame.
_UNFRAMED = {"mpegts", "nut", "mpeg", "mpegvideo", "m4v", "h264", "hevc"}
#: No codec shows a frame further than this from its place in the file.
_MOST_REORDERED = 17
#: What FFmpeg puts in an AVI file's header when it cannot go back to count the frames.
_UNKNOWN_FRAME_COUNT = 1 << 30
#: By codec: an MPEG-4 packet may be a placeholder, and a VP8 one may lack its "show" bit.
_MAY_LACK_FRAME: dict[str, Callable[[Any], bool]] = {
    "mpeg4": lambda packet: packet.size <= 19,
    "vp8": lambda packet: not memoryview(packet)[0] & 0x10,
}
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


class _Packets:
    """What a stream's packets tell of its frames, without decoding more than the first."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._stamps = array("q")
        self._first: Any = None
        self._is_timed = video_clock.is_timed(stream)
        #: Whether each packet is sure to give one frame, at the time that it states.
        self._is_regular = True
        self.count = 0
        self.is_corrupt = False
        #: The second at which the last frame ends, by the stream's own clock.
        self.end = 0.0
        self._read()

    def measure(self) -> tuple[NDArray[np.int64], Any] | None:
        """Give the frames' times and the first frame, or None if only decoding can tell."""
        stream, first, stamps = self._stream, self._first, np.asarray(self._stamps)
        if first is None or not stamps.size or not self._is_regular:
            return None
        if first.interlaced_frame and stream.codec.canonical_name in ("h264", "hevc"):
            return None  # Each field may be a packet.
        if not self._is_timed:
            times = frame_times(len(stamps), video_clock.stated_fps(stream))
            stated = (stamps - stamps[0]) * float(stream.time_base * SECOND)
            return (times, first) if np.abs(stated - times).max() <= video_clock.ROUNDING else None
        if first.pts != stamps.min():
            return None  # It starts with frames that refer to others, which were cut off.
        if stream.codec_context.has_b_frames and np.all(stamps[1:] > stamps[:-1]):
            return None  # The stamps may be in the order of decoding.
        return video_clock.times_of(np.sort(stamps), stream).astype(np.int64), first

    def _read(self) -> None:
        stream, stamps = self._stream, self._stamps
        may_lack_frame = _MAY_LACK_FRAME.get(stream.codec.canonical_name)
        latest = end = None
        for packet in stream.container.demux(stream):
            if not packet.size:
                continue
            if packet.is_corrupt:
                self._note_corrupt()
            if not (self.count or packet.is_keyframe) or (
                may_lack_frame and may_lack_frame(packet)
            ):
                self._is_regular = False
            if self._first is None and self._is_regular:
                self._first = next(iter(packet.decode()), None)
            self.count += 1
            if packet.is_discard:
                continue
            if (stamp := packet.pts if self._is_timed else packet.dts) is None:
                self._is_regular = False
                continue
            stamps.append(stamp)
            if latest is None or stamp >= latest:
                latest, end = stamp, stamp + (packet.duration or 0)
            elif packet.is_keyframe and self._is_timed:
                self._is_regular = False
                if (latest - stamp) * stream.time_base > 1:
                    raise UnreadableError(
                        f"the video's times start again at frame {self.count - 1:,}, as in files "
                        "that were joined; `ffmpeg -i FILE -c copy NEW.mp4` puts them in order"
                    )
        self.end = float((end or 0) * stream.time_base)

    def _note_corrupt(self) -> None:
        # MPEG-TS also marks the packet at which two whole segments were joined.
        if format_of(self._stream) != "mpegts":
            raise UnreadableError(f"the video is damaged or cut short at frame {self.count:,}")
        self.is_corrupt = True


def survey(content: Content) -> VideoInfo:
    """Check and measure a video from its packets and first frame. A doubtful one is decoded."""
    with first_stream(content, "video") as stream:
        check_size(content, format_of(stream), "video")
        packets = _Packets(stream)
        measured = None if packets.is_corrupt else packets.measure()
        if measured and format_of(stream) in _UNFRAMED and not _ends_at(content, measured[0]):
            measured = None
        times, first = measured or _measure_by_decoding(content, is_strict=packets.is_corrupt)
        fps = _fps(stream, times)
        duration = int(times[-1]) + round(SECOND / fps)
        _check_duration(stream, packets, duration)
        height, width = Orientation.of(first).turned((first.height, first.width))
        return VideoInfo(times, duration, fps, height, width, suffix_of(stream))


def decode_all(content: Content) -> None:
    """Decode every frame, and raise UnreadableError at the first damaged one."""
    _measure_by_decoding(content, is_strict=True)


def frames_in(
    content: Content, clip: TimeRange, part: TimeRange, fps: float | None
) -> Iterator[tuple[Any, Orientation]]:
    """Yield PyAV's frames in a part of a clip: the same that the whole clip has there."""
    last_tick = orientation = None
    # The frame before the part decides whether the part's first frame opens a tick.
    with closing(_frames_from(content, part.start - 1)) as frames:
        for time, frame in frames:
            # Some codecs state the orientation on key frames only.
            orientation = orientation or Orientation.of(frame)
            if time >= part.end:
                return
            if time < clip.start:
                continue
            tick = clip.tick(time, fps) if fps else None
            if time >= part.start and (tick is None or tick != last_tick):
                yield frame, orientation
            last_tick = tick


def as_arrays(
    frames: Iterator[tuple[Any, Orientation]],
    size: tuple[int, int] | None,
    channels: int,
    dtype: np.dtype[Any],
) -> Iterator[NDArray[Any]]:
    """Convert frames to upright arrays, scaled to `size` (height, width)."""
    installed.require_extra("video", "Decoding video files")
    from av.video.reformatter import VideoReformatter

    converter = VideoReformatter()
    for frame, orientation in frames:
        height, width = orientation.turned(size) if size else (frame.height, frame.width)
        converted = converter.reformat(
            frame, width, height, PIXEL_FORMATS[dtype.itemsize, channels]
        )
        yield orientation.upright(converted.to_ndarray().reshape(height, width, channels))


def _frames_from(content: Content, start: int) -> Any:
    """Yield times and frames, from a key frame at or before `start`."""
    margin = 0
    while start - margin > 0:
        with first_stream(content, "video") as stream:
            if not video_clock.is_timed(stream):
                break
            target = int((start - margin) / SECOND / stream.time_base) + (stream.start_time or 0)
            if not _seek(stream, target):
                break
            # Frames before the first key frame refer to pictures that were not decoded.
            frames = dropwhile(_is_no_entry, video_clock.timed_frames(stream))
            first = next(frames, None)
            if first and first[0] <= start:
                yield from chain([first], frames)
                return
        # Seeking goes by decoding time, or by guess, and so may land too late.
        margin = margin * 4 or SECOND
    with first_stream(content, "video") as stream:
        yield from video_clock.timed_frames(stream)


def _seek(stream: Any, target: int) -> bool:
    """Seek, and tell whether that worked. It fails if the file has no key frame so early."""
    import av

    try:
        stream.container.seek(target, stream=stream)
    except av.FFmpegError:
        return False
    return True


def _is_no_entry(timed: tuple[int, Any]) -> bool:
    return not timed[1].key_frame or timed[1].pts is None


def _ends_at(content: Content, times: NDArray[np.int64]) -> bool:
    """Tell whether the last frames decode, and at the times that their packets state."""
    start = int(times[-_MOST_REORDERED:][0])
    found = [time for time, _ in _frames_from(content, start - 1) if time >= start]
    return np.array_equal(found, times[times >= start])


def _measure_by_decoding(content: Content, *, is_strict: bool) -> tuple[NDArray[np.int64], Any]:
    """Give the frames' times and the first frame. If strict, refuse what a decoder can conceal."""
    times, first = array("q"), None
    with first_stream(content, "video") as stream:
        if is_strict:
            stream.codec_context.options = {"err_detect": "explode"}
        for time, frame in video_clock.timed_frames(stream):
            if is_strict and frame.is_corrupt:
                raise UnreadableError(f"the video is damaged at frame {len(times):,}")
            first = first or frame
            times.append(time)
    if first is None:
        raise UnreadableError("the video has no frames")
    return np.asarray(times), first


def _fps(stream: Any, times: NDArray[np.int64]) -> float:
    stated = video_clock.stated_fps(stream)
    gaps = np.diff(times)
    if not gaps.any():
        return stated
    # A browser's recording states no rate. FFmpeg then gives a multiple of it, or the clock's.
    gap = np.median(gaps) if stated >= 1000 else gaps.min()
    return float(SECOND / gaps.mean()) if gap > 1.5 * SECOND / stated else stated


def _check_duration(stream: Any, packets: _Packets, duration: int) -> None:
    """Refuse a video that lacks both frames and seconds. Either alone has harmless causes."""
    container, name = stream.container, format_of(stream)
    # An edit list may end anywhere, and the size of such a file has shown that it is whole.
    if name == "mov" or 0 < stream.frames <= packets.count or stream.frames == _UNKNOWN_FRAME_COUNT:
        return
    start = float((stream.start_time or 0) * stream.time_base)
    if stream.duration and name != "asf":  # There, each stream states the longest one's.
        stated = float(stream.duration * stream.time_base)
    elif len(container.streams) == 1:
        stated = (container.duration or 0) / SECOND - start
    else:
        return
    found = max(duration / SECOND, packets.end - start)
    # AVI counts the frames that were dropped, too.
    if found < stated - (0.001 if stream.frames and name != "avi" else 1.0):
        raise UnreadableError(
            f"the video is cut short: it ends after {found:.2f} of {stated:.2f} seconds"
        )
