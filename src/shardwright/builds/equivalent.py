"""Recognising a split that differs from a stored one only in how its PNGs are compressed.

ISA-L's output for a few images depends on an address in memory, so it varies from run to run. The
pixels never do, and such a rebuild must not count as new content.
"""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from shardwright.builds.commit import BuiltSplit, splits_of
from shardwright.builds.plan import Plan
from shardwright.errors import DamagedError, NotFoundError
from shardwright.features.images import png
from shardwright.formats import example, names
from shardwright.formats.shards import read_records
from shardwright.progress import Progress
from shardwright.stores import store_for
from shardwright.versions.download import pull_files
from shardwright.versions.version import Version


def reuse_equivalent(
    plan: Plan, version: Version, split: str, made: BuiltSplit, progress: Progress
) -> BuiltSplit:
    """Give `version`'s split in place of the staged one if it holds the same examples."""
    stored, staged = splits_of(version).get(split), plan.job.staged
    if not stored or stored.info.shard_lengths != made.info.shard_lengths:
        return made
    ours, theirs = made.record.content, stored.record.content
    if ours.keys() != theirs.keys():  # Another format, name or side file (named by its hash).
        return made
    shards = [name for name in version.info.shard_names(split) if ours[name] != theirs[name]]
    try:
        if not shards or not all(_same_examples(version, name, staged) for name in shards):
            return made
    except (DamagedError, NotFoundError):
        return made
    # The profile goes with the bytes. The notes say what this build left out.
    notes = names.notes_name(split)
    files = {name: record for name, record in stored.record.files.items() if name != notes}
    pull_files(version.folder, files, staged, progress)
    return BuiltSplit(stored.info, replace(made.record, files=made.record.files | files))


def _same_examples(version: Version, shard: str, staged: str) -> bool:
    with store_for(staged).open(f"{staged}/{shard}") as file:
        ours = read_records(version.info.file_format, file, shard)
        pairs = zip_longest(ours, version.records(shard), fillvalue=b"")
        return all(one == other or _same_example(one, other) for one, other in pairs)


def _same_example(one: bytes, other: bytes) -> bool:
    ours, theirs = example.parse(one), example.parse(other)
    return ours.keys() == theirs.keys() and all(
        len(ours[name]) == len(theirs[name]) and all(map(_same_value, ours[name], theirs[name]))
        for name in ours
    )


def _same_value(one: Any, other: Any) -> bool:
    if not (isinstance(one, bytes) and isinstance(other, bytes)):
        return bool(np.array_equal(one, other, equal_nan=isinstance(one, float | np.floating)))
    # Files are inflated together only if they have one header, and no chunk but their pixels.
    inflated = None if one == other else png.scanlines([one, other])
    return one == other or (inflated is not None and np.array_equal(*inflated[0]))
