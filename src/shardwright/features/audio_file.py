"""Long recordings and clips of them, stored as the file and decoded when they are read."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features import clip
from shardwright.features.base import Context, Field
from shardwright.features.clip import StoredClip, TimedFile
from shardwright.features.file import INLINE_LIMIT, File, content_of
from shardwright.features.media import audio_files
from shardwright.features.media.content import examined
from shardwright.features.media.time_range import SECOND, TimeRange


class StoredAudio(StoredClip):
    """A stored recording, decoded on demand to float32 samples between -1 and 1."""

    def __init__(self, entries: Mapping[str, Any], feature: File) -> None:
        super().__init__(entries, feature)
        self.sample_rate = int(entries["sample_rate"])
        self.channels = int(entries["channels"])

    def __repr__(self) -> str:
        return f"<StoredAudio {self.duration:g} s at {self.sample_rate} Hz>"

    def blocks(self, start: float = 0.0, end: float | None = None) -> Iterator[NDArray[np.float32]]:
        """Yield the samples from `start` up to `end` seconds, in arrays of (length, channels)."""
        return self._blocks(self._range.part(start, end))

    def read(self, start: float = 0.0, end: float | None = None) -> NDArray[np.float32]:
        """Decode the samples from `start` up to `end` seconds to one array."""
        return np.concatenate([np.empty((0, self.channels), np.float32), *self.blocks(start, end)])

    def _blocks(self, part: TimeRange) -> Iterator[NDArray[np.float32]]:
        first, last = (round(time * self.sample_rate / SECOND) for time in part)
        if first < last:
            with self._reading() as content:
                yield from audio_files.decode_range(
                    content, first, last, self.sample_rate, self.channels
                )


class AudioFile(TimedFile):
    """A recording kept in its file format, given as a file or a `Clip` of one."""

    kind = "AudioFile"
    arguments = ()
    read_as = StoredAudio
    fields: Mapping[str, Field] = {
        **TimedFile.fields,
        "sample_rate": Field("int64"),
        "channels": Field("int64"),
    }
    measures = audio_files.MEASURES

    def __init__(
        self, *, inline_limit: int = INLINE_LIMIT, optional: bool = False, doc: str = ""
    ) -> None:
        super().__init__(inline_limit=inline_limit, optional=optional, doc=doc)

    def _entries(self, value: Any, context: Context) -> dict[str, Any]:
        content = content_of(clip.file_of(value))
        info = examined(audio_files.survey, content)
        info.flag(context)
        part = clip.range_of(value, round(info.samples * SECOND / info.sample_rate), context)
        stored = self._store_clip(value, content, info.suffix, part, context)
        return {**stored, "sample_rate": info.sample_rate, "channels": info.channels}
