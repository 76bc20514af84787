"""Carrying out a plan: generate or pull, compare, commit."""

import logging
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from shardwright.build import commit, fetch, fingerprints, outline
from shardwright.build.commit import BuiltSplit, splits_of
from shardwright.build.decide import Action, check_compatible, needs_new_version
from shardwright.build.generate import generate_splits
from shardwright.build.job import Job
from shardwright.build.plan import Plan, make_plan
from shardwright.build.preflight import preflight
from shardwright.build.pull import pull_splits
from shardwright.build.result import BuildResult, Outcome
from shardwright.definition import Dataset
from shardwright.engine.split import Positions
from shardwright.errors import StorageError, UsageError
from shardwright.options import Options
from shardwright.progress import Progress, console
from shardwright.stores import store_for
from shardwright.versions.data_dir import locked

_log = logging.getLogger("shardwright")


def plan(dataset: str | Dataset, options: Options) -> Plan:
    """Resolve a dataset and decide what to do with each split. Nothing is changed."""
    return make_plan(outline.recall(Job.create(dataset, options)))


def build(
    dataset: str | Dataset, options: Options | None = None, progress: Progress = console
) -> BuildResult:
    """Fetch, check and generate a dataset, or reuse or pull what is already made."""
    return check_and_run(plan(dataset, options or Options()), progress)


def check_and_run(plan: Plan, progress: Progress) -> BuildResult:
    """Run a plan, unless this machine lacks the files or the space for it."""
    if not plan.decision.is_done:
        preflight(plan).check()
    if plan.job.options.register_checksums:
        fetch.verify_checksums(plan, fetch.download(plan, progress), progress)
    return run(plan, progress)


def run(plan: Plan, progress: Progress) -> BuildResult:
    """Do what the plan says, resuming any unfinished work, and give the finished version."""
    with fetch.using_downloads(plan), closing(plan.job.hooks):
        plan = outline.discover(plan, progress)
        job, decision = plan.job, plan.decision
        for split in decision.splits_to(Action.LEAVE_OUT):
            _log.warning(
                "The split %s is left out, because its manual files are not in %s.",
                split,
                job.source_dirs.manual_dir,
            )
        if not decision.is_done:
            return _run_under_lock(job, progress)
        if decision.update_metadata:
            try:
                return _run_under_lock(job, progress)
            except (OSError, StorageError) as error:  # A read-only data dir must still be usable.
                _log.warning("%s keeps its description and suite: %s", job.dataset.reference, error)
        assert plan.existing
        return BuildResult.of(plan.existing.folder, "reused")


def _run_under_lock(job: Job, progress: Progress) -> BuildResult:
    with locked(job.data_dir, job.build_id, progress):
        plan = make_plan(job)  # Another build may have done the work meanwhile.
        if plan.existing and plan.decision.is_done:
            commit.commit(plan, {}, {})
            return BuildResult.of(plan.existing.folder, "reused")
        commit.check_target_is_safe(job)
        outcome = _make_splits(plan, progress)
        store_for(job.work_folder).delete_tree(job.work_folder)
        return BuildResult.of(job.folder, outcome)


def _make_splits(plan: Plan, progress: Progress) -> Outcome:
    decision = plan.decision
    if decision.to_pull:
        made, positions = pull_splits(plan, progress)
    else:
        made, positions = generate_splits(plan, progress)
        plan = replace(plan, job=outline.finish(plan.job))
    job = plan.job
    if not made:
        store_for(job.work_folder).delete_tree(job.work_folder)
        raise UsageError(f"{' and '.join(job.asked)} holds no examples. Ask for a wider slice.")
    _check_fits_existing(plan, made)
    compared = {split: made.pop(split) for split in decision.splits_to(Action.COMPARE)}

    recorded = fingerprints.recorded(job.data_dir, job.build_id)
    current = {split: recorded[split] for split in decision.kept if split in recorded}
    for split in decision.to_generate:
        if fingerprint := fingerprints.of_input(job, split, plan.dataset_stamp):
            current[split] = fingerprint
    # A crash in the commit must leave each split with a fingerprint: the old one, if it has one.
    fingerprints.record(job, current | recorded)
    commit.commit(plan, made, compared, _aliases(job, positions) if job.is_partial else None)
    fingerprints.record(job, current)
    return "pulled" if decision.to_pull else "built" if made else "reused"


def _check_fits_existing(plan: Plan, made: Mapping[str, BuiltSplit]) -> None:
    """Refuse what only shows now: a builder's final features, and examples that differ."""
    existing, facts = plan.existing, plan.facts
    if not (existing and facts.stored):
        return
    same_features = existing.manifest is not None and plan.job.matches(existing.manifest)
    stored = replace(facts.stored, same_features=same_features)
    check_compatible(replace(facts, stored=stored, provisional=False), plan.decision)
    before = splits_of(existing)
    for split in plan.decision.splits_to(Action.COMPARE, Action.REPAIR):
        if made[split].record.content != before[split].record.content:
            raise needs_new_version(facts, f"the content of {split}")


def _aliases(job: Job, positions: Mapping[str, Positions]) -> dict[str, str]:
    """Give, for each split string asked for, the one that reads it from the partial build."""
    places = {split: iter(found) for split, found in positions.items() if found}
    aliases = {}
    for spec, terms in job.asked.items():
        parts = []
        for term in terms:
            if term.split not in places:
                parts.append(term.split)
            elif (place := next(places[term.split]))[1]:
                parts.append(f"{term.split}[{place[0]}:{place[1]}]")
        if not parts:
            raise UsageError(f"{spec} holds no examples. Ask for a wider slice.")
        aliases[spec] = "+".join(parts)
    return aliases
