"""Convert a document's gzipped OpenPose JSON to a .pose file for each signer, frame by frame."""

import gzip
import json
import shutil
import struct
import tempfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from shardwright.datasets.dgs_corpus.json_stream import JsonStream
from shardwright.datasets.dgs_corpus.options import FPS
from shardwright.errors import SetAside, brief
from shardwright.features.media import pose_files
from shardwright.stores import store_for

POINTS = 137
_MOST_FRAMES = 6 * 3600 * FPS
_MALFORMED = (ValueError, TypeError, AttributeError, KeyError, RecursionError, struct.error)


class PoseFile:
    """A temporary .pose file that lasts as long as this object does."""

    def __init__(self) -> None:
        self._file = tempfile.NamedTemporaryFile(prefix="shardwright-", suffix=".pose")  # noqa: SIM115
        self._body_start = len(_head(0, 0, 0))
        self.frames = 0
        #: Frames in which OpenPose saw several people, of whom the first is kept.
        self.crowded = 0

    def __fspath__(self) -> str:
        return self._file.name

    def __del__(self) -> None:
        self._file.close()

    def write_frames(self, stream: JsonStream) -> None:
        """Write a camera's frames. They come in any order, and an absent one stays zero."""
        with tempfile.TemporaryFile() as confidences:
            for key in stream.keys():  # noqa: SIM118
                number, people = int(key), stream.value()["people"]
                if not 0 <= number < _MOST_FRAMES:
                    raise ValueError(f"there is a frame number {brief(key)}")
                self.frames = max(self.frames, number + 1)
                self.crowded += len(people) > 1
                if people:
                    points = _points(people[0])
                    self._file.seek(self._body_start + number * POINTS * 8)
                    self._file.write(points[:, :2].tobytes())
                    confidences.seek(number * POINTS * 4)
                    confidences.write(points[:, 2].tobytes())
            confidences.seek(0)
            self._file.seek(self._body_start + self.frames * POINTS * 8)
            shutil.copyfileobj(confidences, self._file)
        self._file.truncate(self._body_start + self.frames * POINTS * 12)

    def finish(self, width: int, height: int) -> None:
        """Write the header."""
        self._file.seek(0)
        self._file.write(_head(width, height, self.frames))
        self._file.flush()


def convert(location: str) -> dict[str, PoseFile]:
    """Convert an OpenPose file, and give the result by signer: a or b."""
    poses = {}
    try:
        with (
            store_for(location).open(location) as file,
            gzip.open(file, "rt", encoding="utf-8") as text,
        ):
            stream = JsonStream(text)
            for _ in stream.elements():
                signer, converted = _view(stream)
                if signer in ("a", "b") and converted.frames:
                    poses[signer] = converted
            if stream.peek():
                raise ValueError("text follows the list of views")
    except (EOFError, gzip.BadGzipFile, zlib.error, *_MALFORMED) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise SetAside(f"the OpenPose file cannot be read: {cause}") from None
    return poses


def _view(stream: JsonStream) -> tuple[str, PoseFile]:
    view, converted = {}, PoseFile()
    for key in stream.keys():  # noqa: SIM118
        if key == "frames":
            converted.write_frames(stream)
        else:
            view[key] = stream.value()
    converted.finish(view["width"], view["height"])
    return view["camera"][:1], converted


def _points(person: Any) -> Any:
    parts: list[float] = []
    for name, component in _components().items():
        count = len(component["points"]) * 3
        numbers = person.get(name) or [0] * count
        if len(numbers) != count:
            raise ValueError(f"{name} has {len(numbers)} numbers, not {count}")
        parts += numbers
    return np.array(parts, "<f4").reshape(POINTS, 3)


def _head(width: int, height: int, frames: int) -> bytes:
    header = pose_files.header(_components(), 2, width, height)
    return header + pose_files.body_head(FPS, frames, people=1)


@cache
def _components() -> Any:
    return json.loads(Path(__file__).with_name("openpose_points.json").read_bytes())["components"]
