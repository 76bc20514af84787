"""Body keypoints over time, stored as a .pose file and read by range."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DefinitionError, SetAside
from shardwright.features import clip, dtypes
from shardwright.features.base import Context, Field, MisfitError, check_shape
from shardwright.features.clip import StoredClip, TimedFile
from shardwright.features.file import INLINE_LIMIT, content_of
from shardwright.features.media import pose_files, time_range
from shardwright.features.media.content import Content, examined

_SIZES = ("frames", "people", "points", "dims")
_FRAMES_PER_READ = 512
_Block = tuple[NDArray[np.float32], NDArray[np.float32]]


class StoredPose(StoredClip):
    """Stored keypoints, read on demand. Iterating gives the frames one at a time."""

    def __init__(self, entries: Mapping[str, Any], feature: "Pose") -> None:
        super().__init__(entries, feature)
        self.fps = float(entries["fps"])
        self.shape = tuple(int(entries[name]) for name in _SIZES)
        self._wanted_fps = feature.fps

    def __repr__(self) -> str:
        return f"<StoredPose {self.shape}, {self.duration:g} s at {self.fps:g} fps>"

    def __iter__(self) -> Iterator[dict[str, NDArray[np.float32]]]:
        return self.frames()

    @property
    def components(self) -> dict[str, list[str]]:
        """The names of the points, by component, in the order of the points' axis."""
        return self._layout.components

    @property
    def image_size(self) -> tuple[int, int]:
        """The height and width of the picture that the coordinates refer to."""
        return self._layout.height, self._layout.width

    def frames(
        self, start: float = 0.0, end: float | None = None, *, stride: int = 1
    ) -> Iterator[dict[str, NDArray[np.float32]]]:
        """Yield `data` (people, points, dims) and `conf` (people, points) for each frame."""
        blocks = self._blocks(self._numbers(start, end, stride))
        return ({"data": d, "conf": c} for block in blocks for d, c in zip(*block, strict=True))

    def read(
        self, start: float = 0.0, end: float | None = None, *, stride: int = 1
    ) -> dict[str, NDArray[np.float32]]:
        """Read every `stride`-th frame from `start` up to `end` seconds as `data` and `conf`."""
        numbers = self._numbers(start, end, stride)
        data = np.empty((len(numbers), *self.shape[1:]), np.float32)
        conf = np.empty(data.shape[:3], np.float32)
        done = 0
        for block in self._blocks(numbers):
            rows = slice(done, done := done + len(block[0]))
            data[rows], conf[rows] = block
        return {"data": data, "conf": conf}

    @cached_property
    def _layout(self) -> pose_files.PoseHeader:
        with self._reading() as content:
            return examined(pose_files.read_layout, content)

    def _numbers(self, start: float, end: float | None, stride: int) -> NDArray[np.int64]:
        time_range.check_stride(stride)
        part, layout = self._range.part(start, end), self._layout
        times = time_range.frame_times(layout.shape[0], layout.fps)
        numbers = self._range.frames(times, time_range.reduced_fps(layout.fps, self._wanted_fps))
        return numbers[part.frames(times[numbers])][::stride]

    def _blocks(self, numbers: NDArray[np.int64]) -> Iterator[_Block]:
        with self._reading() as content:
            yield from _blocks(content, self._layout, numbers)


class Pose(TimedFile):
    """Keypoints over time, given as a .pose file, a `Clip`, or a dict of `data`, `conf` and `fps`.

    `shape` is (frames, people, points, dims). `fps` drops frames when they are read.
    """

    kind = "Pose"
    arguments = ("shape", "fps")
    read_as = StoredPose
    dtype = np.dtype(np.float32)
    fields: Mapping[str, Field] = {
        **TimedFile.fields,
        "fps": Field("float"),
        **dict.fromkeys(_SIZES, Field("int64")),
    }
    measures: Mapping[str, str] = {"duration": "float64", "fps": "float64", "frames": "int64"}

    def __init__(
        self,
        *,
        shape: Iterable[int | None] = (None, None, None, None),
        fps: float | None = None,
        inline_limit: int = INLINE_LIMIT,
        optional: bool = False,
        doc: str = "",
    ) -> None:
        super().__init__(suffix=".pose", inline_limit=inline_limit, optional=optional, doc=doc)
        self.shape = tuple(shape)
        self.fps = clip.checked_fps(fps)
        if len(self.shape) != len(_SIZES):
            raise DefinitionError(f"A pose's shape is ({', '.join(_SIZES)}), not {self.shape}.")

    def _entries(self, value: Any, context: Context) -> dict[str, Any]:
        file = clip.file_of(value)
        content = _from_arrays(file) if isinstance(file, Mapping) else content_of(file)
        layout = examined(pose_files.read_layout, content)
        if not layout.version:
            context.repaired("a .pose file of version 0 was converted to version 0.2")
            content = pose_files.upgraded(content, layout)
            layout = pose_files.read_layout(content)
        count = layout.shape[0]
        part = clip.range_of(value, round(count * time_range.SECOND / layout.fps), context)
        fps = time_range.reduced_fps(layout.fps, self.fps)
        numbers = part.frames(time_range.frame_times(count, layout.fps), fps)
        if not len(numbers):
            raise SetAside("the poses have no frames")
        shape = (len(numbers), *layout.shape[1:])
        check_shape(shape, self.shape)
        if context.decode_fully:
            blocks = _blocks(content, layout, numbers)
            if odd := sum(int((~np.isfinite(data[conf > 0])).sum()) for data, conf in blocks):
                context.flagged(f"{odd:,} coordinates of detected points are NaN or infinite")
        return {
            **self._store_clip(value, content, self.suffix, part, context),
            "fps": float(np.float32(fps or layout.fps)),
            **dict(zip(_SIZES, shape, strict=True)),
        }


def _blocks(
    content: Content, layout: pose_files.PoseHeader, numbers: NDArray[np.int64]
) -> Iterator[_Block]:
    for group in np.split(numbers, np.flatnonzero(np.diff(numbers // _FRAMES_PER_READ)) + 1):
        if len(group):
            first = int(group[0])
            data, conf = pose_files.read_frames(content, layout, first, int(group[-1]) + 1)
            yield data[group - first], conf[group - first]


def _from_arrays(value: Mapping[str, Any]) -> bytes:
    if value.keys() != {"data", "conf", "fps"} or not time_range.is_time(value["fps"]):
        raise MisfitError("a dict of poses holds the arrays data and conf, and the number fps")
    data, conf = (dtypes.as_numbers(value[name], Pose.dtype) for name in ("data", "conf"))
    if data.ndim != 4 or conf.shape != data.shape[:3] or not 1 <= data.shape[3] <= 4:
        raise MisfitError(
            f"data is {data.shape} and conf {conf.shape}; they should be ({', '.join(_SIZES)}) "
            "with up to 4 dims, and the same without dims"
        )
    component = {"points": [str(number) for number in range(data.shape[2])], "limbs": []}
    header = pose_files.header({"points": component}, data.shape[3], width=0, height=0)
    return header + pose_files.body(value["fps"], data, conf)
