"""Video, stored as the encoded file and decoded when it is read."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DefinitionError, SetAside, UsageError, brief
from shardwright.features import clip, dtypes
from shardwright.features.base import Context, Field, MisfitError, check_shape
from shardwright.features.clip import StoredClip, TimedFile
from shardwright.features.file import INLINE_LIMIT, content_of
from shardwright.features.media import time_range, video_files, video_settings
from shardwright.features.media.content import Content, UnreadableError, examined
from shardwright.features.media.time_range import TimeRange
from shardwright.features.media.video_writer import write_video

#: Height and width, in pixels.
Size = tuple[int, int]
_FPS_OF_ARRAYS = 25


class StoredVideo(StoredClip):
    """A stored video, decoded on demand. Iterating gives the frames one at a time."""

    def __init__(self, entries: Mapping[str, Any], feature: "Video") -> None:
        super().__init__(entries, feature)
        self.fps = float(entries["fps"])
        sizes = (int(entries[name]) for name in ("frames", "height", "width"))
        self.shape = (*sizes, feature.shape[3] or 3)
        self.dtype = feature.dtype
        self._reduced_fps = feature.fps if entries["fps"] != entries["file_fps"] else None

    def __repr__(self) -> str:
        return f"<StoredVideo {self.shape}, {self.duration:g} s at {self.fps:g} fps>"

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return self.frames()

    def frames(
        self,
        start: float = 0.0,
        end: float | None = None,
        *,
        stride: int = 1,
        size: Size | None = None,
    ) -> Iterator[NDArray[Any]]:
        """Yield every `stride`-th frame from `start` up to `end` seconds, scaled to `size`."""
        time_range.check_stride(stride)
        return self._frames(self._range.part(start, end), stride, self._size(size))

    def read(
        self,
        start: float = 0.0,
        end: float | None = None,
        *,
        stride: int = 1,
        size: Size | None = None,
    ) -> NDArray[Any]:
        """Decode the frames that `frames` yields to one array."""
        frame = np.dtype((self.dtype, (*self._size(size), self.shape[3])))
        return np.fromiter(self.frames(start, end, stride=stride, size=size), frame)

    def _size(self, size: Any) -> Size:
        if size is None:
            return self.shape[1], self.shape[2]
        if np.shape(size) != (2,) or np.asarray(size).dtype.kind not in "iu" or min(size) < 1:
            raise UsageError(f"size={brief(size)} is not a size. Give (height, width) in pixels.")
        return int(size[0]), int(size[1])

    def _frames(self, part: TimeRange, stride: int, size: Size) -> Iterator[NDArray[Any]]:
        count = None
        if part == self._range and not part.start:
            # Go by the count: release 0.1.0 stored too early an end if frames had been dropped.
            part, count = TimeRange(0, sys.maxsize), self.shape[0]
        with self._reading() as content:
            frames = video_files.frames_in(content, self._range, part, self._reduced_fps)
            chosen = islice(frames, 0, count, stride)
            yield from video_files.as_arrays(chosen, size, self.shape[3], self.dtype)


def checked_frames(video: StoredVideo) -> Iterator[Any]:
    """Yield PyAV's frames of a video, and raise DamagedError at what a decoder would conceal."""
    part, count = video._range, 0
    if not part.start:  # Go by the count, as a reader does.
        part = TimeRange(0, sys.maxsize)
    with video._reading() as content:
        frames = video_files.frames_in(content, video._range, part, video._reduced_fps)
        for count, (frame, _) in enumerate(islice(frames, video.shape[0]), 1):
            if frame.is_corrupt:
                raise UnreadableError(f"the video is damaged at frame {count - 1:,}")
            yield frame
        if count < video.shape[0]:
            raise UnreadableError(f"{count:,} of its {video.shape[0]:,} frames decode")


class Video(TimedFile):
    """A video kept in its file format, given as a file, a `Clip` of one, or arrays.

    A file is never encoded again: `fps` and `ffmpeg_extra_args` apply when it is read, and
    `encoding_format` only to arrays. `VideoFrames` is TFDS's form, with one image a frame.
    """

    kind = "Video"
    arguments = ("shape", "dtype", "encoding_format", "ffmpeg_extra_args", "use_colormap", "fps")
    read_as = StoredVideo
    fields: Mapping[str, Field] = {
        **TimedFile.fields,
        "fps": Field("float"),
        "file_fps": Field("float"),
        "frames": Field("int64"),
        "height": Field("int64"),
        "width": Field("int64"),
    }
    measures: Mapping[str, str] = {
        "duration": "float64",
        "fps": "float64",
        "frames": "int64",
        "height": "int32",
        "width": "int32",
    }

    def __init__(
        self,
        shape: Iterable[int | None] | None = None,
        encoding_format: str = "png",
        ffmpeg_extra_args: Sequence[str] = (),
        use_colormap: bool = False,
        dtype: Any = np.uint8,
        doc: str = "",
        *,
        fps: float | None = None,
        inline_limit: int = INLINE_LIMIT,
        optional: bool = False,
    ) -> None:
        super().__init__(inline_limit=inline_limit, optional=optional, doc=doc)
        self.shape = video_settings.video_shape(shape)
        self.dtype = dtypes.as_dtype(dtype)
        video_settings.check_pixels(self.shape, self.dtype)
        if encoding_format not in ("png", "jpeg"):
            raise DefinitionError(f"encoding_format is png or jpeg, not {brief(encoding_format)}.")
        self.encoding_format = encoding_format
        self.use_colormap = use_colormap
        self.ffmpeg_extra_args = list(ffmpeg_extra_args)
        rate, self._size = video_settings.from_ffmpeg_args(self.ffmpeg_extra_args)
        self.fps = clip.checked_fps(rate if fps is None else fps)

    def __repr__(self) -> str:
        return f"Video(shape={self.shape}, dtype={self.dtype.name})"

    def _entries(self, value: Any, context: Context) -> dict[str, Any]:
        content = self._content(clip.file_of(value))
        info = examined(video_files.survey, content)
        if context.decode_fully:
            examined(video_files.decode_all, content)
        part = clip.range_of(value, info.duration, context)
        fps = time_range.reduced_fps(info.fps, self.fps)
        frames = len(part.frames(info.times, fps))
        if not frames:
            raise SetAside("the clip is too short to hold a frame")
        height, width = self._size or (info.height, info.width)
        check_shape((frames, height, width, self.shape[3]), self.shape)
        return {
            **self._store_clip(value, content, info.suffix, part, context),
            "fps": float(np.float32(fps or info.fps)),
            "file_fps": float(np.float32(info.fps)),
            "frames": frames,
            "height": height,
            "width": width,
        }

    def _content(self, value: Any) -> Content:
        if not isinstance(value, np.ndarray | list | Iterator) or hasattr(value, "read"):
            return content_of(value)
        return write_video(
            map(self._frame, value), self.fps or _FPS_OF_ARRAYS, self.encoding_format
        )

    def _frame(self, value: Any) -> NDArray[Any]:
        if not isinstance(value, np.ndarray):
            content = content_of(value)
            whole = TimeRange(0, 1)
            frames = video_files.frames_in(content, whole, whole, None)
            for pixels in video_files.as_arrays(frames, None, self.shape[3] or 3, self.dtype):
                return pixels
            raise UnreadableError("one of its frames is no image")
        if value.dtype != self.dtype or not value.size:
            raise MisfitError(f"a frame is {brief(value)}; {self.dtype} pixels are needed")
        check_shape(value.shape, (None, None, self.shape[3] or 3))
        return np.ascontiguousarray(value)
