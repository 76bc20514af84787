"""Read a LeRobot dataset's `meta` folder: its features, tasks and episodes."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from shardwright.errors import SourceError, brief
from shardwright.formats import text
from shardwright.layouts.lerobot.files import Files, Located
from shardwright.layouts.options import split_name
from shardwright.stores.span_file import open_span

_V2_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
_V2_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
_V3_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_V3_VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
_MISREAD: tuple[type[Exception], ...] = (LookupError, TypeError, ValueError, AttributeError)
_MISREAD += (ArithmeticError, RecursionError, pa.ArrowException)


class Info(NamedTuple):
    """What meta/info.json states."""

    version: int
    fps: float
    features: Mapping[str, Mapping[str, Any]]
    #: The episode numbers of each split.
    splits: Mapping[str, range]
    total_episodes: Any
    total_frames: Any
    chunk_size: int
    data_path: str
    video_path: str

    @property
    def cameras(self) -> list[str]:
        """The features that are stored as video files."""
        return [name for name, stated in self.features.items() if stated.get("dtype") == "video"]


class Clip(NamedTuple):
    """The seconds of a video file that belong to one episode."""

    file: Located
    start: float
    end: float


class Episode(NamedTuple):
    """An episode as the metadata lists it, with those of its files that are there."""

    number: int
    length: int
    #: Its first task, for rows that name none.
    task: str
    table: Located | None
    clips: dict[str, Clip]


def read_info(files: Files) -> Info:
    """Read meta/info.json."""
    with _reading(files, "meta/info.json") as file:
        info = json.loads(_text_of(file))
        version = str(info["codebase_version"]).lstrip("v").partition(".")[0]
        if version not in ("2", "3"):
            raise SourceError(
                f"{files.listing.where} is in LeRobot's format {brief(info['codebase_version'])}, "
                "and only versions 2 and 3 are read. Convert it with LeRobot."
            )
        if not 0 < (fps := float(info["fps"])) < math.inf:
            raise ValueError(f"fps is {fps:g}")
        data_path, video_path = (_V2_DATA, _V2_VIDEO) if version == "2" else (_V3_DATA, _V3_VIDEO)
        splits = (info.get("splits") or {}).items()
        return Info(
            version=int(version),
            fps=fps,
            features={name: dict(stated) for name, stated in info["features"].items()},
            splits={split_name(name): range(*map(int, ends.split(":"))) for name, ends in splits},
            total_episodes=info.get("total_episodes"),
            total_frames=info.get("total_frames"),
            chunk_size=int(info.get("chunks_size") or 1000),
            data_path=str(info.get("data_path") or data_path),
            video_path=str(info.get("video_path") or video_path),
        )


def read_tasks(files: Files, info: Info) -> dict[int, str]:
    """Read the text of each task number."""
    if info.version == 2 or not files.get("meta/tasks.parquet"):
        with _reading(files, "meta/tasks.jsonl") as file:
            return {int(row["task_index"]): _words(row["task"]) for row in _json_lines(file)}
    with _reading(files, "meta/tasks.parquet") as file, open_span(file.span) as opened:
        columns = pq.ParquetFile(opened).read().to_pydict()
        # The text is the index of a pandas table, which older files leave unnamed.
        texts = columns["task"] if "task" in columns else columns["__index_level_0__"]
        return dict(zip(map(int, columns["task_index"]), map(_words, texts), strict=True))


def read_episodes(files: Files, info: Info) -> list[Episode]:
    """List the episodes in the order of their numbers."""
    found: dict[int, Episode] = {}
    for episode in _of_version_2(files, info) if info.version == 2 else _of_version_3(files, info):
        if found.setdefault(episode.number, episode) != episode:
            raise SourceError(
                f"The metadata of {files.listing.where} lists episode {episode.number} twice, with "
                "different facts. Remove the wrong entry."
            )
    return [found[number] for number in sorted(found)]


def _of_version_2(files: Files, info: Info) -> list[Episode]:
    def episode(row: Mapping[str, Any]) -> Episode:
        number = int(row["episode_index"])
        place = {"episode_index": number, "episode_chunk": number // info.chunk_size}
        videos = {c: files.by_template(info.video_path, video_key=c, **place) for c in info.cameras}
        clips = {camera: Clip(file, 0, math.inf) for camera, file in videos.items() if file}
        table = files.by_template(info.data_path, **place)
        return Episode(number, int(row["length"]), _first_task(row), table, clips)

    with _reading(files, "meta/episodes.jsonl") as file:
        return list(map(episode, _json_lines(file)))


def _of_version_3(files: Files, info: Info) -> list[Episode]:
    def file_of(row: Mapping[str, Any], prefix: str, template: str, camera: str) -> Located | None:
        chunk, number = row.get(f"{prefix}/chunk_index"), row.get(f"{prefix}/file_index")
        if chunk is None or number is None:
            return None
        place = {"chunk_index": int(chunk), "file_index": int(number)}
        return files.by_template(template, video_key=camera, **place)

    def episode(row: Mapping[str, Any]) -> Episode:
        clips = {}
        for camera in info.cameras:
            if video := file_of(row, prefix := f"videos/{camera}", info.video_path, camera):
                start, end = (float(row[f"{prefix}/{side}_timestamp"]) for side in ("from", "to"))
                if not 0 <= start <= end:
                    raise ValueError(f"{prefix} runs from {start:g} to {end:g} seconds")
                clips[camera] = Clip(video, start, end)
        table = file_of(row, "data", info.data_path, "")
        return Episode(
            int(row["episode_index"]), int(row["length"]), _first_task(row), table, clips
        )

    episodes: list[Episode] = []
    for each in files.below("meta/episodes/", ".parquet"):
        with _reading(files, each.name) as file, open_span(file.span) as opened:
            parquet = pq.ParquetFile(opened)
            wanted = [name for name in parquet.schema_arrow.names if not name.startswith("stats/")]
            for batch in parquet.iter_batches(1024, columns=wanted):
                episodes += map(episode, batch.to_pylist())
    return episodes


def _first_task(row: Mapping[str, Any]) -> str:
    tasks = row.get("tasks") or [""]
    return _words(tasks if isinstance(tasks, str) else tasks[0])


def _words(value: Any) -> str:
    return ("" if value is None else str(value)).encode(errors="replace").decode()


def _text_of(file: Located) -> str:
    return text.decode(file.span.read(), file.name)


def _json_lines(file: Located) -> Iterator[Any]:
    for number, line in enumerate(_text_of(file).replace("\r", "\n").split("\n"), 1):
        try:
            yield from [json.loads(line)] if line.strip() else ()
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not JSON: {error.msg}") from None


@contextmanager
def _reading(files: Files, name: str) -> Iterator[Located]:
    """Give a file of the metadata, and turn what goes wrong with its content into one message."""
    where = files.listing.where
    if (file := files.get(name)) is None:
        raise SourceError(f"{where} lacks {name}. Copy or download the whole LeRobot dataset.")
    try:
        yield file
    except _MISREAD as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise SourceError(
            f"In {where}, {name} cannot be read: {problem}. Mend it, or download it again (with "
            "`git lfs pull`, if the dataset is a clone)."
        ) from None
