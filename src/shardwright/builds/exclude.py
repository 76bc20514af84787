"""Finding the examples that the keys of `--exclude` stand for."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shardwright.builds.job import Job
from shardwright.errors import UsageError, brief
from shardwright.formats.key_list import Entry, readings
from shardwright.quality.profile import Profile

_log = logging.getLogger("shardwright")
_MOST_SHOWN = 10


class Excluded(NamedTuple):
    """By split, the rows to leave out, and the keys of inputs that were set aside or skipped."""

    rows: dict[str, list[int]]
    unstored: dict[str, set[str]]


def find_excluded(job: Job, profile: Profile) -> Excluded:
    """Match each entry by the most literal reading that names an input, and report the others."""
    roots = [str(path) for path in job.hooks.input_paths()]
    meanings = {each: readings(each, profile.sizes, roots) for each in job.mending.excluded or ()}
    if isinstance(job.dataset.options.get("splits"), Mapping) and job.hooks.layout:
        # Fractions split one set of keys, and do not hold an excluded key to the split that it had.
        for options in meanings.values():
            options += [Entry("", key) for split, key in options if split]
    places = _places(profile, {key for each in meanings.values() for _, key in each})
    found, unmatched = Excluded(defaultdict(list), defaultdict(set)), []
    for entry, options in meanings.items():
        for split, key in options:
            hits = [(where, row) for where, row in places.get(key, ()) if split in ("", where)]
            for where, row in hits:
                if row is None:
                    found.unstored[where].add(key)
                else:
                    found.rows[where].append(row)
            if hits:
                break
        else:
            unmatched += [] if entry.may_be_remark else [str(entry)]
    if unmatched and not job.is_partial:
        _report(job, profile, unmatched, has_match=bool(found.rows or found.unstored))
    return found


def _places(profile: Profile, keys: set[str]) -> dict[str, list[tuple[str, int | None]]]:
    """Give the splits and rows of the keys. An input that is not stored has no row."""
    places: dict[str, list[tuple[str, int | None]]] = defaultdict(list)
    wanted = pa.array(sorted(keys), pa.string())
    for split in profile.sizes if keys else ():
        for first, table in profile.batches(split, ["key"]):
            rows = np.flatnonzero(pc.is_in(table["key"], wanted).to_numpy())
            for row, key in zip(rows.tolist(), table["key"].take(rows).to_pylist(), strict=True):
                places[key].append((split, first + row))
        for note in profile.notes(split):
            if note.kind in ("set_aside", "skipped") and note.key in keys:
                places[note.key].append((split, None))
    return places


def _report(job: Job, profile: Profile, unmatched: list[str], *, has_match: bool) -> None:
    """Warn of keys that name nothing. A new list of only such keys is a mistake, and stops it."""
    more = len(unmatched) - _MOST_SHOWN
    listed = ", ".join(map(brief, unmatched[:_MOST_SHOWN])) + f" and {more:,} more" * (more > 0)
    [example] = profile.first_keys(profile.largest_split, [0])
    advice = f"The keys of {job.dataset.name} look like {brief(example)}."
    if not has_match and not job.mending.excluded_before:
        raise UsageError(f"No example has any key that --exclude lists: {listed}. {advice}")
    _log.warning("No example has these keys, which --exclude lists: %s. %s", listed, advice)
