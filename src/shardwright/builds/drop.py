"""Dropping examples between the generation and the commit.

The staged splits are a draft, which the gate's findings examine. It is written again without what
they find, into a folder of its own, so that a crash leaves the checkpoints of both valid.
"""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from shardwright.builds import commit, fingerprints
from shardwright.builds.commit import BuiltSplit
from shardwright.builds.exclude import Excluded, find_excluded
from shardwright.builds.facts import reachable_bucket
from shardwright.builds.generate import shards_of
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.builds.rewrite import SET_ASIDE, Rewrite
from shardwright.engine.split import Positions
from shardwright.errors import DamagedError, NotFoundError, SourceError
from shardwright.progress import Progress
from shardwright.quality import dropping
from shardwright.quality.adoption import open_profile
from shardwright.quality.baseline import find_baseline, published_copy
from shardwright.quality.findings.base import Inputs
from shardwright.quality.profile import Profile
from shardwright.quality.summary import summarise
from shardwright.versions.data_dir import locked
from shardwright.versions.manifest import EXCLUDED
from shardwright.versions.verdict import is_refused, write_verdict
from shardwright.versions.version import Version

_UNDECODABLE = "undecodable"
#: Dropping can uncover a fault, as when a group loses the twin that it kept. What is left after
#: so many looks is the gate's to report.
_MOST_ROUNDS = 10

Splits = dict[str, BuiltSplit]


def drop_examples(
    plan: Plan, made: Splits, positions: dict[str, Positions], progress: Progress
) -> tuple[Plan, Splits, dict[str, Positions]]:
    """Leave out what the job asks for. The plan that is given back stages the result."""
    mending = plan.job.mending
    faults = sorted({*(mending.faults or ()), *[_UNDECODABLE] * mending.decodes})
    named = [*faults, EXCLUDED]
    reasons = [name if name in mending.reasons else SET_ASIDE for name in named]
    for number in range(1, _MOST_ROUNDS + 1):
        job, draft = plan.job, open_profile(commit.write_draft(plan, made), progress)
        marks = {split: np.zeros(size, np.uint8) for split, size in draft.sizes.items()}
        excluded = find_excluded(job, draft) if number == 1 else Excluded({}, {})
        for split, rows in excluded.rows.items():
            marks[split][rows] = len(named)
        if faults:
            found = dropping.find_faults(_inputs(job, draft, progress), faults)
            dropping.mark_faults(list(marks.values()), found, named)
        if not excluded.unstored and not any(map(np.any, marks.values())):
            break
        plan = replace(plan, job=replace(job, staged_as=f"mended-{number}"))
        made = {
            split: _rewrite(plan, draft, built, marks[split], reasons, excluded, progress)
            for split, built in made.items()
        }
        positions = {split: _moved(at, marks.get(split)) for split, at in positions.items()}
        if not mending.faults:
            break
    made = {split: _with_reasons(built, mending.reasons) for split, built in made.items()}
    return plan, made, positions


def refuse_if_undecodable(plan: Plan, progress: Progress) -> bool:
    """Have a stored version built again if the gate would refuse it for what does not decode.

    A plain `build` leaves such a version. It is marked as refused and its input as changed, so
    the next plan replaces it under its number. Tells whether that is so.
    """
    job, stored = plan.job, plan.existing
    if not stored or not stored.manifest or stored.is_from_tfds or plan.decision.reads_whole:
        return False
    if not job.hooks.has_input or published_copy(reachable_bucket(job), stored.manifest):
        return False
    with locked(job.data_dir, job.build_id, progress):
        try:
            profile = open_profile(Version(stored.folder), progress)
            found = dropping.find_faults(_inputs(job, profile, progress), [_UNDECODABLE])
        except (DamagedError, NotFoundError):  # The build or the gate deals with lost files.
            return False
        numbers = {number for fault in found for number in fault.examples["split"].tolist()}
        splits = [split for number, split in enumerate(profile.sizes) if number in numbers]
        if splits:
            if not is_refused(profile.version):
                write_verdict(stored.folder, False)
            recorded = fingerprints.recorded(job.data_dir, job.build_id)
            fingerprints.record(job, recorded | dict.fromkeys(splits, _UNDECODABLE))
    return bool(splits)


def _inputs(job: Job, profile: Profile, progress: Progress) -> Inputs:
    bucket = reachable_bucket(job) if job.mending.faults else None
    baseline = find_baseline(bucket, profile.manifest)
    summaries = summarise(profile, progress).splits
    return Inputs(profile, summaries, bucket, baseline, True, progress, job.budget)


def _rewrite(
    plan: Plan,
    draft: Profile,
    built: BuiltSplit,
    marks: NDArray[np.uint8],
    reasons: list[str],
    excluded: Excluded,
    progress: Progress,
) -> BuiltSplit:
    job, split = plan.job, built.info.name
    if marks.all():
        why = "; ".join(reasons[mark - 1] for mark in np.unique(marks))
        raise SourceError(
            f"The split {split!r} would be empty: all its examples would be left out ({why}). "
            "Mend its input, or drop less."
        )
    unstored, work = excluded.unstored.get(split, ()), f"{job.staged}.work"
    largest = job.options.max_shard_size_mb and job.options.max_shard_size_mb << 20
    rewrite = Rewrite(draft, split, marks, reasons, unstored, job.staged, work)
    return rewrite.run(built, shards_of(plan, split), largest, progress)


def _moved(positions: Positions, marks: NDArray[np.uint8] | None) -> Positions:
    """Give the places of a slice's terms once the marked examples are gone."""
    gone = np.flatnonzero(marks).tolist() if marks is not None else []
    return [(a - bisect_left(gone, a), b - bisect_left(gone, b)) for a, b in positions]


def _with_reasons(built: BuiltSplit, reasons: list[str]) -> BuiltSplit:
    dropped = {reason: built.record.dropped.get(reason, 0) for reason in reasons}
    return built._replace(record=replace(built.record, dropped=dropped))
