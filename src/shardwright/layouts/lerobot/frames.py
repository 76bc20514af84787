"""Match a camera's frames to an episode's rows by time, and encode each as a picture."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from shardwright.errors import SetAside
from shardwright.features import Image
from shardwright.features.images import png
from shardwright.features.media import video_files
from shardwright.features.media.content import UnreadableError, examined
from shardwright.features.media.streams import first_stream
from shardwright.features.media.time_range import SECOND, TimeRange
from shardwright.layouts.lerobot.metadata import Clip

_JPEG_QUALITY = 95
#: Times are stored as float32, and by some containers in milliseconds.
_ROUNDING = 1500


class Camera(NamedTuple):
    """How the frames of one camera are stored."""

    height: int
    width: int
    #: FFmpeg's name for the pixels of a depth camera, whose codes are kept exactly.
    depth_format: str | None

    @classmethod
    def of(cls, clip: Clip) -> "Camera":
        """Look at one video, since the metadata's shape is often wrong."""
        video = _survey(clip)
        with first_stream(clip.file.span, "video") as stream:
            pixels = stream.codec_context.format
        is_depth = pixels and len(pixels.components) == 1 and pixels.components[0].bits > 8
        return cls(video.height, video.width, pixels.name if is_depth else None)

    def feature(self) -> Image:
        """Make the feature of its pictures."""
        if self.depth_format:
            return Image(shape=(self.height, self.width, 1), dtype=np.uint16, encoding_format="png")
        return Image(shape=(self.height, self.width, 3), encoding_format="jpeg")


class Match(NamedTuple):
    """The frame of each row."""

    #: Its time in the video, in microseconds.
    times: NDArray[np.int64]
    #: The frames that the video has for the episode.
    available: int
    #: The rows' clock does not start with the video's, and was taken from its first row.
    is_shifted: bool


def match(clip: Clip, camera: Camera, timestamps: NDArray[Any], fps: float) -> Match:
    """Find for each row the frame that is less than half a frame away, or set the episode aside."""
    video = _survey(clip)
    if (video.height, video.width) != camera[:2]:
        raise SetAside(
            f"{clip.file.name} is {video.width} x {video.height}, and the camera's first video "
            f"{camera.width} x {camera.height}"
        )
    half = SECOND / min(fps, video.fps) / 2
    # A neighbour's frames in the same file are never taken.
    margin = SECOND / video.fps / 2
    first, last = np.searchsorted(video.times, np.array(clip[1:]) * SECOND - margin)
    own, seconds = video.times[first:last], timestamps.astype(np.float64)
    for origin in (0, seconds[0]) if len(own) else ():
        wanted = (clip.start + seconds - origin) * SECOND
        nearest = own[np.searchsorted((own[1:] + own[:-1]) / 2, wanted)]
        if (np.abs(nearest - wanted) <= half + _ROUNDING).all():
            return Match(nearest, len(own), bool(origin))
    raise SetAside(
        f"{clip.file.name} has no frame for the time of some rows: it has {len(own):,} frames for "
        f"the episode's {len(seconds):,} rows"
    )


def pictures(clip: Clip, camera: Camera, times: NDArray[np.int64]) -> Iterator[bytes]:
    """Decode the frames at these times once each, in the order of time, and encode them."""
    part, wanted = TimeRange(int(times[0]), int(times[-1]) + 1), set(times.tolist())
    every = _survey(clip).times
    shown = every[part.frames(every)].tolist()
    frames = video_files.frames_in(clip.file.span, part, part, None)
    try:
        chosen = (frame for time, frame in zip(shown, frames, strict=True) if time in wanted)
        if camera.depth_format:
            yield from (png.encode(_depth_codes(*frame)) for frame in chosen)
        else:
            for pixels in video_files.as_arrays(chosen, None, 3, np.dtype(np.uint8)):
                yield simplejpeg.encode_jpeg(pixels, _JPEG_QUALITY, "RGB", "420")
    except (UnreadableError, ValueError) as error:
        problem = error if isinstance(error, UnreadableError) else "some frames do not decode"
        raise SetAside(f"{clip.file.name}: {problem}") from None


def _survey(clip: Clip) -> video_files.VideoInfo:
    try:
        return examined(video_files.survey, clip.file.span)
    except UnreadableError as error:
        raise SetAside(f"{clip.file.name}: {error}") from None


def _depth_codes(frame: Any, orientation: Any) -> NDArray[np.uint16]:
    """Read the plane itself: a conversion would stretch 12 bits over 16."""
    plane = frame.planes[0]
    codes = np.frombuffer(plane, ">u2" if frame.format.is_big_endian else "<u2")
    codes = codes.reshape(-1, plane.line_size // 2)[: frame.height, : frame.width, None]
    return np.asarray(orientation.upright(codes), np.uint16)
