"""Taking splits, or slices of them, from the published version in place of building them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from shardwright.builds.commit import BuiltSplit, splits_of
from shardwright.builds.generate import built_split, executor_for, split_config
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.definition import Unit
from shardwright.engine import slices
from shardwright.engine.split import Positions, SplitBuild
from shardwright.engine.split_config import SplitConfig, UnitSelection
from shardwright.engine.write import WrittenSplit
from shardwright.features.encoder import Serialized
from shardwright.formats import names, shards
from shardwright.progress import Progress
from shardwright.read.records.pieces import Piece, pieces_of
from shardwright.read.records.reader import Records
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord
from shardwright.versions.download import pull_files
from shardwright.versions.version import Version

#: How a record names a side file.
ASSET = re.compile(rf"{names.ASSETS}/[0-9a-f]{{32}}".encode())


def pull_splits(
    plan: Plan, progress: Progress
) -> tuple[dict[str, BuiltSplit], dict[str, Positions]]:
    """Copy the plan's splits, or its slices of them, from the bucket into the staged folder."""
    job, published = plan.job, plan.published
    assert published
    published_splits = splits_of(published)
    stored = {split: published_splits[split] for split in plan.decision.to_pull}
    if job.is_partial:
        return _pull_slices(job, published, stored, progress)
    files = {name: file for split in stored.values() for name, file in split.record.files.items()}
    pull_files(published.folder, files, job.staged, progress)
    return stored, {}


def _pull_slices(
    job: Job, published: Version, stored: dict[str, BuiltSplit], progress: Progress
) -> tuple[dict[str, BuiltSplit], dict[str, Positions]]:
    built, positions = {}, {}
    with executor_for(job) as executor:
        for split, (info, record) in stored.items():
            ranges = [term.resolve(info.shard_lengths) for term in job.terms(split)]
            intervals = slices.merged(ranges)
            positions[split] = [slices.within(intervals, part) for part in ranges]
            if not intervals:
                continue
            file_format, shards = published.info.file_format, job.options.num_shards
            config = split_config(job, split, file_format, record.files, shards)
            units = [unit for bounds in intervals for unit in _units(published, split, *bounds)]
            written, _ = SplitBuild(
                config=replace(config, shuffled=False),  # The keys here are positions.
                selections=[UnitSelection(unit) for unit in units],
                expected_examples=sum(stop - start for start, stop in intervals),
                executor=executor,
                progress=progress,
            ).run()
            assert written
            assets = _assets_used(config, written, record.files)
            if assets:
                pull_files(published.folder, assets, job.staged, progress)
            written.files.update(assets)
            built[split] = built_split(split, written, record.sources)
    return built, positions


def _assets_used(
    config: SplitConfig, written: WrittenSplit, published: Mapping[str, FileRecord]
) -> dict[str, FileRecord]:
    """Find the side files that the slice's records name."""
    assets = asset_stems(published)
    named: set[bytes] = set()
    count = len(written.shard_lengths)
    for index in range(count if assets else 0):
        shard = names.shard_name(config.name, config.split, config.file_format, index, count)
        with store_for(config.staged).open(f"{config.staged}/{shard}") as file:
            for record in shards.read_records(config.file_format, file, shard):
                named.update(ASSET.findall(record))
    return {name: published[name] for name, stem in assets.items() if stem in named}


def asset_stems(files: Iterable[str]) -> dict[str, bytes]:
    """Give the side files among these, each with what `ASSET` finds of it in a record."""
    return {name: found[0] for name in files if (found := ASSET.match(name.encode()))}


def records_between(version: Version, split: str, start: int, stop: int) -> Iterator[bytes]:
    """Stream a range of a split's records."""
    for piece in pieces_of(version.folder, version.info, f"{split}[{start}:{stop}]"):
        yield from (item.record for _, item in _records(piece, 0))


def _units(published: Version, split: str, start: int, stop: int) -> Iterator[Unit]:
    """Give a unit for each shard's part of the records `start` to `stop`, keyed by position."""
    for piece in pieces_of(published.folder, published.info, f"{split}[{start}:{stop}]"):
        name = f"{os.path.basename(piece.shard.location)}[{piece.start}:{piece.stop}]"
        yield Unit(name, partial(_records, piece, start))
        start += piece.size


def _records(piece: Piece, first: int) -> Iterator[tuple[int, Serialized]]:
    records = Records([piece]).open(piece.shard).records(piece.start, piece.stop)
    return enumerate(map(Serialized, records), first)
