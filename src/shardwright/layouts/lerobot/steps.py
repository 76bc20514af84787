"""The RLDS features of a LeRobot dataset, and the making of one episode in a worker."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from shardwright.definition import Example
from shardwright.errors import SetAside
from shardwright.features import Dataset, Tensor, Text
from shardwright.features.encoder import Noted
from shardwright.formats.example import LARGEST_RECORD
from shardwright.formats.profile import OF_THE_METADATA
from shardwright.layouts import image_features, links
from shardwright.layouts.lerobot import frames, rows
from shardwright.layouts.lerobot.frames import Camera
from shardwright.layouts.lerobot.metadata import Episode

Path = tuple[str, ...]

#: The group that has the exact values of what trainers get as float32.
_EXACT = "float64"
_FLAGS = ("is_first", "is_last", "is_terminal")
_SHIFTED = "its timestamps do not start at 0, so frames are matched from its first row"


class Steps(Dataset):
    """A `Dataset` that takes its columns as they are, without making rows of them."""

    def flatten(self, value: Any, path: str) -> list[Any]:
        return self.feature.flatten(value, path)


class Field(NamedTuple):
    """One value of a step, and the column or camera that it comes from."""

    source: str
    path: Path
    kind: Literal["numbers", "text", "picture", "video"]
    feature: Any
    #: Another field has the exact values.
    is_rounded: bool = False


@dataclass(frozen=True)
class Schema:
    """What every episode of a dataset has."""

    fields: list[Field]
    cameras: Mapping[str, Camera]
    tasks: Mapping[int, str]
    fps: float
    #: Version 3 keeps many episodes in a file.
    shares_files: bool

    def features(self) -> dict[str, Any]:
        """Give the features of an episode."""
        step: dict[str, Any] = dict.fromkeys(_FLAGS, np.bool_) | {"language_instruction": Text()}
        if any(field.path == ("reward",) for field in self.fields):
            step["discount"] = np.float32
        for field in self.fields:
            _put(step, field.path, field.feature)
        about = {"episode_index": np.int64, "file_path": Text(), "fps": np.float32}
        return {"steps": Steps(step), "episode_metadata": about}

    def example(self, item: tuple[Episode, list[str]]) -> Example:
        """Make an episode, given with the flaws of the whole dataset that it is to report."""
        episode, of_the_whole = item
        assert episode.table
        table = rows.read_rows(episode.table, episode.number if self.shares_files else None)
        sources = {field.source for field in self.fields if field.kind != "video"}
        if differing := sorted(sources ^ {*_stored_columns(table, self.cameras)}):
            raise SetAside(f"only it or the first episode has the column {differing[0]}")
        flaws: list[str] = []
        steps = self._usual_fields(episode, table, flaws)
        videos = dict(self._videos(episode, table, flaws))
        for field in self.fields:
            values = videos[field.source] if field.kind == "video" else _values(field, table)
            _put(steps, field.path, values)
        about = {"episode_index": episode.number, "file_path": episode.table.name, "fps": self.fps}
        notes = [("flagged", OF_THE_METADATA, flaw) for flaw in of_the_whole]
        notes += [("flagged", "steps", flaw) for flaw in dict.fromkeys(flaws)]
        example = Noted({"steps": steps, "episode_metadata": about}, notes)
        files = (episode.table, *(clip.file for clip in episode.clips.values()))
        return links.noted_as_outside(example) if any(f.is_outside for f in files) else example

    def _usual_fields(self, episode: Episode, table: Any, flaws: list[str]) -> dict[str, Any]:
        """Make what RLDS has and LeRobot lacks. A column of the same name takes its place."""
        count, names = table.num_rows, table.column_names
        is_first, is_last = np.arange(count) == 0, np.arange(count) == count - 1
        is_done = "next.done" not in names or np.any(table["next.done"][-1].as_py())
        steps = dict(zip(_FLAGS, (is_first, is_last, is_last & bool(is_done)), strict=True))
        if any(field.path == ("reward",) for field in self.fields):
            steps["discount"] = np.ones(count, np.float32)
        texts = [episode.task] * count
        if "task_index" in names and (numbers := rows.as_array(table["task_index"])) is not None:
            numbers = numbers.reshape(count, -1)[:, 0].tolist()
            if not self.tasks.keys() >= set(numbers):
                flaws.append("a task_index is not among the tasks, so the episode's task stands in")
            texts = [self.tasks.get(number, episode.task) for number in numbers]
        return steps | {"language_instruction": texts}

    def _videos(self, episode: Episode, table: Any, flaws: list[str]) -> Iterator[tuple[str, Any]]:
        """Give each camera's pictures, once the counts of rows and frames have been checked."""
        count, times = table.num_rows, self._timestamps(table)
        matches = {
            name: frames.match(episode.clips[name], camera, times, self.fps)
            for name, camera in self.cameras.items()
        }
        if count != episode.length:
            if {match.available for match in matches.values()} != {count}:
                raise SetAside(f"it has {count:,} rows, and the metadata says {episode.length:,}")
            flaws.append("its rows and frames agree, but the metadata states another length")
        size = 0
        for name, match in matches.items():
            flaws += [_SHIFTED] * match.is_shifted
            distinct, positions = np.unique(match.times, return_inverse=True)
            if len(distinct) < match.available:
                flaws.append(f"{name} has frames that no row asks for, which are left out")
            pictures = []
            for picture in frames.pictures(episode.clips[name], self.cameras[name], distinct):
                pictures.append(picture)
                if (size := size + len(picture)) > 0.9 * LARGEST_RECORD:
                    raise SetAside("its pictures pass the 2 GB that a record holds; cut it shorter")
            yield name, [pictures[position] for position in positions]

    def _timestamps(self, table: Any) -> Any:
        if "timestamp" not in table.column_names:
            return np.arange(table.num_rows) / self.fps
        times = rows.as_array(table["timestamp"])
        if times is None or times.size != table.num_rows:
            raise SetAside("its timestamp is not one number in each row")
        return times.ravel()


def _stored_columns(table: Any, cameras: Mapping[str, Camera]) -> list[str]:
    """List the columns that go into the steps. A camera's own only points into its video."""
    return [name for name in table.column_names if name != "episode_index" and name not in cameras]


def fields_of(table: Any, cameras: Mapping[str, Camera]) -> list[Field]:
    """Choose the name and the feature of each column and camera, from one episode's rows."""
    columns = _stored_columns(table, cameras)
    paths = _paths([*columns, *cameras])
    fields = [Field(name, paths[name], "video", each.feature()) for name, each in cameras.items()]
    for name in columns:
        column, path = table[name], paths[name]
        if rows.holds_pictures(column):
            feature = image_features.for_column(name, rows.as_pictures(column[:8]), lambda _: None)
            fields.append(Field(name, path, "picture", feature))
        elif (array := rows.as_array(column)) is None:
            fields.append(Field(name, path, "text", Text()))
        else:
            fields += _number_fields(name, path, array.shape[1:], array.dtype)
    return fields


def _number_fields(name: str, path: Path, shape: tuple[int, ...], dtype: Any) -> Iterator[Field]:
    if dtype != np.float64:
        yield Field(name, path, "numbers", Tensor(shape=shape, dtype=dtype))
        return
    # TFDS keeps float64 only as bytes, which trainers that read steps undecoded cannot use.
    if path[0] in ("action", "observation", "reward"):
        yield Field(name, path, "numbers", Tensor(shape=shape, dtype=np.float32), is_rounded=True)
        path = (_EXACT, "_".join(path))
    yield Field(name, path, "numbers", Tensor(shape=shape, dtype=dtype, encoding="bytes"))


def _paths(names: list[str]) -> dict[str, Path]:
    """Name each source as RLDS does: `observation.images.top` is `top` in `observation`."""
    paths: dict[str, Path] = {}
    # Shorter names first, so that `observation.state` keeps `state` beside `...images.state`.
    for name in sorted(names, key=lambda name: (name.count("."), name)):
        group, *rest = [part for part in re.split("[./]", name) if part] or ["column"]
        whole = "_".join((group, *rest))
        choices: list[Path] = [(whole,), *((f"{whole}_{n}",) for n in range(2, len(names) + 2))]
        if rest and (group,) not in paths.values() and group in ("observation", "action"):
            short = rest[1:] if rest[0] == "images" and rest[1:] else rest
            choices[:0] = [(group, "_".join(short)), (group, "_".join(rest))]
        elif name == "next.reward":
            choices.insert(0, ("reward",))
        paths[name] = next(each for each in choices if each not in {*paths.values(), (_EXACT,)})
    return paths


def _values(field: Field, table: Any) -> Any:
    column = table[field.source]
    if field.kind == "text":
        return rows.as_texts(column)
    if field.kind == "picture":
        if not (rows.holds_pictures(column) and all(pictures := rows.as_pictures(column))):
            raise SetAside(f"some rows do not hold the bytes of {field.source}")
        return pictures
    array, feature = rows.as_array(column), field.feature
    if array is None or array.shape[1:] != feature.shape:
        raise SetAside(f"{field.source} does not have the shape {feature.shape} in every row")
    with np.errstate(over="ignore", invalid="ignore"):
        converted = array.astype(feature.dtype)
    if not (field.is_rounded or np.array_equal(converted, array, equal_nan=True)):
        raise SetAside(f"{field.source} is {array.dtype}, and in the first episode {feature.dtype}")
    return converted


def _put(tree: dict[str, Any], path: Path, value: Any) -> None:
    for name in path[:-1]:
        tree = tree.setdefault(name, {})
    tree[path[-1]] = value
