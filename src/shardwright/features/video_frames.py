"""Video as TFDS stores it: one image for each frame, all in the record."""

from collections import abc
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from shardwright.errors import SetAside
from shardwright.features import base, clip
from shardwright.features.base import Context, MisfitError
from shardwright.features.containers import Sequence
from shardwright.features.file import content_of
from shardwright.features.image import Image
from shardwright.features.media import time_range, video_files, video_settings
from shardwright.features.media.content import UnreadableError, examined, size_of
from shardwright.formats.documents import Json
from shardwright.formats.example import LARGEST_RECORD
from shardwright.sizes import format_size


class VideoFrames(Sequence):
    """A short, small video, given as for `Video`, stored as images and read as one array."""

    tfds_class = "video_feature.Video"
    json_key = "video"
    feature: Image

    def __init__(
        self,
        shape: Iterable[int | None] | None = None,
        encoding_format: str | None = "png",
        ffmpeg_extra_args: abc.Sequence[str] = (),
        use_colormap: bool = False,
        dtype: Any = np.uint8,
        doc: str = "",
    ) -> None:
        self.shape = video_settings.video_shape(shape)
        self.ffmpeg_extra_args = list(ffmpeg_extra_args)
        frame = Image(
            shape=self.shape[1:],
            dtype=dtype,
            encoding_format=encoding_format,
            use_colormap=use_colormap,
        )
        super().__init__(frame, self.shape[0], doc=doc)

    def __repr__(self) -> str:
        return f"VideoFrames(shape={self.shape}, dtype={self.feature.dtype.name})"

    def flatten(self, value: Any, path: str) -> list[Any]:
        try:
            if not isinstance(value, np.ndarray | list | Iterator) or hasattr(value, "read"):
                value = value if type(value) is tuple else self._images(value)
        except (UnreadableError, SetAside) as error:
            raise SetAside(f"{path}: {error}") from None
        except MisfitError as error:
            raise MisfitError(f"in {path!r}, {error}") from None
        return super().flatten(value, path)

    def json_content(self) -> Json:
        content = {**self.feature.json_content(), "shape": base.shape_to_json(self.shape)}
        arguments = {"ffmpegExtraArgs": self.ffmpeg_extra_args} if self.ffmpeg_extra_args else {}
        return content | arguments

    def _images(self, value: Any) -> list[bytes]:
        video_settings.check_pixels(self.shape, self.feature.dtype)
        fps, size = video_settings.from_ffmpeg_args(self.ffmpeg_extra_args)
        content = content_of(clip.file_of(value))
        info = examined(video_files.survey, content)
        context = Context(store_asset=lambda data, suffix: "")
        part = clip.range_of(value, info.duration, context)
        fps = time_range.reduced_fps(info.fps, fps)
        count = len(part.frames(info.times, fps))
        size = size or (info.height, info.width)  # A video's size may change on the way.
        frames = video_files.frames_in(content, part, part, fps)
        images: list[bytes] = []
        total = 0
        for pixels in video_files.as_arrays(frames, size, self.shape[3] or 3, self.feature.dtype):
            images.append(self.feature.encode(pixels, context)[0][0])
            total += size_of(images[-1])
            _check_room(total, len(images), count)
        return images


def _check_room(total: int, done: int, count: int) -> None:
    """Stop as soon as the frames are sure to overflow a record, before making gigabytes."""
    foreseen = total * count // done
    if total > LARGEST_RECORD or (total > LARGEST_RECORD // 32 and foreseen > 1.5 * LARGEST_RECORD):
        raise MisfitError(
            f"its {count:,} frames would take about {format_size(foreseen)} as images, past the "
            "2 GB that a tf.train.Example can hold. Use features.Video, which stores the file"
        )
