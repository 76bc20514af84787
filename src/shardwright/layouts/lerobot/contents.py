"""From a LeRobot dataset's metadata to its features, splits and units."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from shardwright.definition import Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SetAside, Skip, SourceError, UsageError
from shardwright.layouts import splitting
from shardwright.layouts.base import Contents, some
from shardwright.layouts.earlier_splits import with_kept_splits
from shardwright.layouts.lerobot import metadata, rows, steps
from shardwright.layouts.lerobot.files import Files
from shardwright.layouts.lerobot.frames import Camera
from shardwright.layouts.lerobot.metadata import Episode, Info
from shardwright.layouts.lerobot.steps import Schema
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import Options, nfc

_MOST_UNITS = 512
#: How many episodes may be damaged before the one that gives the features.
_MOST_TRIED = 10


@dataclass(frozen=True)
class _Assignment:
    """The split of each episode, by its key."""

    splits: Mapping[str, str]

    @property
    def counts(self) -> Mapping[str, int]:
        return Counter(self.splits.values())

    def keys(self) -> Iterator[tuple[str, str]]:
        return iter(self.splits.items())

    def moved(self, moves: Mapping[str, str]) -> Self:
        return replace(self, splits={**self.splits, **moves})


def read_episodes(listing: Listing, root: str, options: Options) -> Contents:
    """Read the dataset in the folder `root` of a listing."""
    files = Files(listing, root)
    info = metadata.read_info(files)
    episodes = {f"episode_{each.number:06d}": each for each in metadata.read_episodes(files, info)}
    if not episodes:
        raise SourceError(f"The metadata of {listing.where} lists no episode. Copy all of `meta`.")
    cameras = [name for name in info.cameras if any(name in e.clips for e in episodes.values())]
    if info.cameras and not cameras:
        raise SourceError(
            f"{listing.where} has no video of its cameras ({some(info.cameras)}). Copy or download "
            "its `videos` folder too."
        )
    schema = _schema(files, info, list(episodes.values()), cameras)
    flaws = list(_flaws(files, info, list(episodes.values()), schema))
    fractions = _fractions(info, options)
    assignment = _assign(listing, info, episodes, fractions)
    contents_of = partial(_contents, files, episodes, schema, flaws)
    return with_kept_splits(assignment, fractions, contents_of)


def _problem(episode: Episode, cameras: list[str]) -> str | None:
    if episode.table is None:
        return "the metadata lists it, but its Parquet file is not there"
    lacking = [name for name in cameras if name not in episode.clips]
    return f"its video of {lacking[0]} is not there" if lacking else None


def _schema(files: Files, info: Info, episodes: list[Episode], cameras: list[str]) -> Schema:
    """Take the features from the first sound episode, since the metadata's are often wrong."""
    tasks, shares_files = metadata.read_tasks(files, info), info.version == 3
    problem = _problem(episodes[0], cameras)
    for episode in [each for each in episodes if not _problem(each, cameras)][:_MOST_TRIED]:
        assert episode.table
        try:
            table = rows.read_rows(episode.table, episode.number if shares_files else None)
            found = {name: Camera.of(episode.clips[name]) for name in cameras}
        except SetAside as error:
            problem = problem or str(error)
            continue
        return Schema(steps.fields_of(table, found), found, tasks, info.fps, shares_files)
    raise SourceError(
        f"The first episodes of {files.listing.where} cannot be read. Of episode "
        f"{episodes[0].number}: {problem}. Copy or download the dataset again (with `git lfs "
        "pull`, if it is a clone)."
    )


def _flaws(files: Files, info: Info, episodes: list[Episode], schema: Schema) -> Iterator[str]:
    """Say where meta/info.json disagrees with the rest."""
    sources = {field.source: field.feature for field in schema.fields} | {"episode_index": None}
    for name, stated in info.features.items():
        if name not in sources:
            what = "the camera" if name in info.cameras else "the column"
            yield f"meta/info.json names {what} {name}, of which there is no data; it is left out"
        elif name in schema.cameras and not _is_size_of(schema.cameras[name], stated.get("shape")):
            yield f"meta/info.json states another size for {name} than its videos have"
    for entry, template in (("data_path", info.data_path), ("video_path", info.video_path)):
        if template in files.wrong_templates:
            yield f"{entry} in meta/info.json names the wrong folders; files are found by name"
    for entry, stated, found in (
        ("total_episodes", info.total_episodes, len(episodes)),
        ("total_frames", info.total_frames, sum(episode.length for episode in episodes)),
    ):
        if stated not in (None, found):
            yield f"{entry} in meta/info.json is {stated}, and the list of episodes gives {found}"
    numbers = {episode.number for episode in episodes}
    for name, span in info.splits.items():
        if (found := sum(number in span for number in numbers)) != span.stop - span.start:
            yield (
                f"meta/info.json gives {name} the episodes {span.start}:{span.stop}, of which "
                f"{found:,} are listed"
            )


def _is_size_of(camera: Camera, shape: Any) -> bool:
    return isinstance(shape, list) and list(camera[:2]) in (shape[:2], shape[1:])


def _fractions(info: Info, options: Options) -> Mapping[str, float] | None:
    if options.splits is None:
        return None
    if isinstance(options.splits, str) or len(info.splits) > 1:
        raise UsageError(
            "For a LeRobot dataset that is not already in several splits, `splits` takes "
            "fractions, such as train:0.95,val:0.05."
        )
    return options.splits


def _assign(
    listing: Listing,
    info: Info,
    episodes: Mapping[str, Episode],
    fractions: Mapping[str, float] | None,
) -> _Assignment:
    if fractions:
        splits = dict(zip(episodes, splitting.split_names(episodes, fractions), strict=True))
        splitting.refuse_empty(Counter(splits.values()), fractions)
        return _Assignment(splits)
    if len(info.splits) < 2:  # A single range is often left as it was when episodes are added.
        return _Assignment(dict.fromkeys(episodes, next(iter(info.splits), "train")))
    splits = {}
    for key, episode in episodes.items():
        homes = [name for name, numbers in info.splits.items() if episode.number in numbers]
        if len(homes) != 1:
            raise SourceError(
                f"In {listing.where}, meta/info.json puts episode {episode.number} in "
                f"{' and '.join(homes) or 'no split'}. Mend the ranges under `splits` there."
            )
        splits[key] = homes[0]
    return _Assignment(splits)


def _contents(
    files: Files,
    episodes: Mapping[str, Episode],
    schema: Schema,
    flaws: list[str],
    assignment: _Assignment,
) -> Contents:
    names = splitting.in_usual_order(assignment.counts)
    items: dict[str, list[tuple[str, Any]]] = {name: [] for name in names}
    unreported = flaws  # Notes belong to an example, so the first carries those of the whole.
    for key, split in assignment.keys():  # noqa: SIM118
        if problem := _problem(episodes[key], list(schema.cameras)):
            items[split].append((key, SetAside(problem)))
        else:
            items[split].append((key, (episodes[key], unreported)))
            unreported = []
    counts = {name: sum(type(item) is tuple for _, item in own) for name, own in items.items()}
    left_out = list(_left_out(files))
    items[names[0]] += left_out
    lacking = len(episodes) - sum(counts.values())
    notes = [*flaws, *[f"episodes that lack a file are set aside ({lacking:,})"] * bool(lacking)]
    if left_out:
        shown = some([name for name, _ in left_out[:4]], 3)
        notes.append(f"files that no episode uses are left out ({len(left_out):,}): {shown}")
    used = [each.table for each in episodes.values() if each.table]
    used += [clip.file for each in episodes.values() for clip in each.clips.values()]
    stamp = digest(schema.fields, schema.cameras, schema.tasks, schema.fps)
    return Contents(
        features=schema.features(),
        splits={name: Split(count) for name, count in counts.items()},
        units={name: list(_units(own, schema, stamp)) for name, own in items.items()},
        settings=stamp,
        revisions=lambda: {(file.span.location, file.revision) for file in used},
        supervised_keys=None,
        uses_spans=False,
        summary=_summary(schema, counts),
        notes=notes,
    )


def _left_out(files: Files) -> Iterator[tuple[str, Exception]]:
    for file in files.unused():
        name = nfc(file.name.removeprefix(files.root))
        if name.startswith("data/") and name.endswith(".parquet"):
            yield name, SetAside("it holds steps, but the metadata lists no episode for it")
        else:
            yield name, Skip("no episode uses it")


def _units(items: list[tuple[str, Any]], schema: Schema, stamp: str) -> Iterator[Unit]:
    """Give runs of neighbouring episodes, which share their files in version 3."""
    size = math.ceil(len(items) / _MOST_UNITS)
    for start in range(0, len(items), size):
        own = items[start : start + size]
        yield Unit(
            f"episodes-{start}", partial(list, own), schema.example, stamp=digest(stamp, own)
        )


def _summary(schema: Schema, counts: Mapping[str, int]) -> list[tuple[str, str, str]]:
    lines = []
    for field in sorted(schema.fields, key=lambda field: field.path):
        feature, path = field.feature, "/".join(field.path)
        kind = {"numbers": feature.dtype.name, "text": "text"}.get(field.kind, "image")
        shape = " x ".join(str(size or "any") for size in feature.shape)
        origin = f"from {field.source}" * (field.source != path)
        lines.append((f"steps/{path}", kind, ", ".join(filter(None, (shape, origin)))))
    sizes = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    return [*lines, ("(layout)", "", "lerobot"), ("(splits)", "", f"{sizes} episodes")]
