"""Choosing a job's version number, and the earlier version that it continues."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from shardwright.builds.decide import is_outdated
from shardwright.builds.facts import built_version, gather_facts, reachable_bucket
from shardwright.builds.job import Job
from shardwright.errors import DamagedError
from shardwright.formats.names import version_order
from shardwright.stores.hashing import hash_bytes
from shardwright.versions.history import History
from shardwright.versions.verdict import is_refused
from shardwright.versions.version import Version


class Numbered(NamedTuple):
    """A job with its number settled."""

    job: Job
    #: Set when the job has moved on to a new number. Equal content goes back to this version.
    predecessor: Version | None = None
    #: The numbers that were known then.
    history: History | None = None


def next_number(taken: Collection[str], refused: Collection[str], *, is_major: bool) -> str:
    """Give the number after the highest one taken, or a higher one that the gate has refused."""
    major, minor, _ = max(map(version_order, taken), default=(0, 0, 0))
    following = f"{major + 1}.0.0" if is_major or not taken else f"{major}.{minor + 1}.0"
    return max([following, *refused], key=version_order)


def settle_number(job: Job) -> Numbered:
    """Keep a stated number. Otherwise take the newest one if the input is the same, or the next."""
    if not job.hooks.takes_next_version:
        return Numbered(_with_stated_number(_mending_as(job, _last_good_version(job))))
    history = History.read(job.data_dir, reachable_bucket(job), job.dataset.reference)
    predecessor = history.predecessor()
    job = _mending_as(job, predecessor)
    if newest := history.newest_built():
        at_newest = _continuing(job.as_version(newest), history)
        if job.options.overwrite or _is_current(at_newest):
            return Numbered(at_newest)
    refused = history.refused
    # The input may have gone back to it. A refused version takes a build, which deletes it.
    if predecessor and newest not in {None, predecessor.info.version, *refused}:
        number = predecessor.info.version
        at_predecessor = _continuing(job.as_version(number), history)
        if not history.is_outrun(number) and _is_current(at_predecessor):
            return Numbered(at_predecessor)
    job = _following(job, predecessor)
    taken = history.reserved | (history.built.keys() - refused)
    is_major = not _fits_last_major(job, history, taken, predecessor)
    if predecessor and job.options.file_format is None:
        options = replace(job.options, file_format=predecessor.info.file_format)
        job = replace(job, options=options)
    number = next_number(taken, refused, is_major=is_major)
    return Numbered(job.as_version(number), predecessor, history)


def _mending_as(job: Job, earlier: Version | None) -> Job:
    """Drop what an earlier version dropped, unless the job says otherwise."""
    with suppress(DamagedError):
        mending = job.mending.following(earlier.manifest if earlier else None, job.data_dir)
        return job if mending == job.mending else replace(job, mending=mending)
    return job


def _last_good_version(job: Job) -> Version | None:
    """Find the job's stated version, or else the one before it, that the gate has not refused."""
    if job.is_stock or not job.hooks.has_input:  # Neither is ever mended.
        return None
    with suppress(DamagedError):
        built = built_version(job) or (Version.at(job.folder) if job.is_partial else None)
        if built and not is_refused(built):
            return built
        history = History.read(job.data_dir, reachable_bucket(job), job.dataset.reference)
        number = job.dataset.version
        return history.whole_copy(number) or history.predecessor(below=number)
    return None


def _with_stated_number(job: Job) -> Job:
    if job.hooks.following(None) is None:
        return job
    history = History.read(job.data_dir, None, job.dataset.reference)
    if job.options.overwrite or not history.whole_copy(job.dataset.version):
        history = History.read(job.data_dir, reachable_bucket(job), job.dataset.reference)
    return _continuing(job, history)


def _continuing(job: Job, history: History) -> Job:
    """Follow the job's own version if that stands, so that a rerun finds it unchanged."""
    number = job.dataset.version
    itself = None if job.options.overwrite else history.whole_copy(number)
    return _following(job, itself or history.predecessor(below=number))


def _following(job: Job, predecessor: Version | None) -> Job:
    return replace(job, dataset=job.hooks.following(predecessor) or job.dataset)


def _is_current(job: Job) -> bool:
    """Tell whether the whole version in the data dir was built from the job's present input."""
    options = replace(job.options, split=(), max_examples_per_split=None)
    facts = gather_facts(replace(job, options=options), with_bucket=False).facts
    return facts.stored is not None and not is_outdated(facts, facts.stored)


def _fits_last_major(
    job: Job, history: History, taken: Collection[str], predecessor: Version | None
) -> bool:
    """Tell whether the job has the features that readers of the highest major number rely on."""
    last = max(taken, key=version_order, default="0.0.0")
    if predecessor and version_order(predecessor.info.version)[0] == version_order(last)[0]:
        return _has_features_of(job, predecessor)
    copy = history.published.get(last) or history.built.get(last)
    with suppress(DamagedError):
        return copy is not None and _has_features_of(job, copy)
    return False


def _has_features_of(job: Job, version: Version) -> bool:
    ours = {name: hash_bytes(data) for name, data in job.feature_files.items()}
    theirs = version.manifest.files if version.manifest else {}
    return all(ours.get(name) == theirs.get(name) for name in {*ours, *theirs} - {"LICENSE"})
