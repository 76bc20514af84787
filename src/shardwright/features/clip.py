"""What video, sound and poses share: a value may be a time range of a file."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from shardwright.errors import DefinitionError, SetAside, brief
from shardwright.features.base import Context, Field, MisfitError
from shardwright.features.file import File, StoredFile
from shardwright.features.media.content import Content
from shardwright.features.media.time_range import SECOND, TimeRange, is_time, microseconds

# Annotations often end a frame or two after their recording does.
_END_TOLERANCE = SECOND // 10


class Clip(NamedTuple):
    """Seconds `start` up to `end` of a file, which is stored once for all the clips of it."""

    file: Any
    start: float = 0.0
    end: float | None = None


class StoredClip(StoredFile):
    """A time range of a stored file. Times given to methods are seconds from its `start`."""

    def __init__(self, entries: Mapping[str, Any], feature: File) -> None:
        super().__init__(entries, feature)
        self._range = TimeRange(int(entries["start_us"]), int(entries["end_us"]))
        self.start = self._range.start / SECOND
        self.end = self._range.end / SECOND
        self.duration = self._range.seconds


class TimedFile(File):
    """The base of features whose value is a file, or a `Clip` of one."""

    fields: Mapping[str, Field] = {
        **File.fields,
        "start_us": Field("int64"),
        "end_us": Field("int64"),
    }

    def _store_clip(
        self, value: Any, content: Content, suffix: str, part: TimeRange, context: Context
    ) -> dict[str, Any]:
        stored = self._store(content, suffix, context, shared=isinstance(value, Clip))
        return {**stored, "start_us": part.start, "end_us": part.end}

    def _measure(self, entries: Mapping[str, Any]) -> tuple[Any, ...]:
        """Give the duration, then the entries that the other `measures` name."""
        duration = TimeRange(entries["start_us"], entries["end_us"]).seconds
        return duration, *(entries[name] for name in self.measures if name != "duration")


def file_of(value: Any) -> Any:
    """Give a clip's file, or the value itself if it is not a clip."""
    return value.file if isinstance(value, Clip) else value


def range_of(value: Any, duration: int, context: Context) -> TimeRange:
    """Find the time range that a value covers, in a file of `duration` microseconds."""
    file = file_of(value)
    whole = file._range if isinstance(file, StoredClip) else TimeRange(0, duration)
    if not isinstance(value, Clip):
        return whole
    _, start, end = value
    if isinstance(start, str) or isinstance(end, str):
        raise MisfitError(f"a clip's start and end are numbers of seconds, not {brief(value[1:])}")
    if not is_time(start) or not (end is None or (is_time(end) and end > start)):
        raise SetAside(f"{brief(start)} to {brief(end)} seconds is no time range")
    length = whole.end - whole.start
    if microseconds(start) >= length:
        raise SetAside(f"the clip starts at {start:g} s, in a file of {whole.seconds:g} s")
    if end is not None and microseconds(end) > length + _END_TOLERANCE:
        context.repaired(f"the clip's end was moved from {end:g} s to {whole.seconds:g} s")
    return whole.part(start, end)


def checked_fps(fps: float | None) -> float | None:
    """Check a feature's `fps` argument, and give it as a float."""
    if fps is not None and not (is_time(fps) and fps > 0):
        raise DefinitionError(f"fps={brief(fps)} is not a frame rate. Give a positive number.")
    return None if fps is None else float(fps)
