"""Carrying out a plan: generate or pull, compare, commit."""

import logging
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from shardwright.builds import commit, fetch, fingerprints, outline
from shardwright.builds.cluster import on_cluster
from shardwright.builds.command import record_command
from shardwright.builds.commit import BuiltSplit
from shardwright.builds.compare import check_fits_number, check_not_withdrawn, holds_the_same
from shardwright.builds.decide import Action
from shardwright.builds.equivalent import reuse_equivalent
from shardwright.builds.generate import generate_splits
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan, make_plan, plan_for_number
from shardwright.builds.preflight import preflight
from shardwright.builds.pull import pull_splits
from shardwright.builds.result import BuildResult
from shardwright.definition import Dataset
from shardwright.engine.split import Positions
from shardwright.errors import StorageError, UsageError, WithdrawnError
from shardwright.formats.names import version_order
from shardwright.options import Options
from shardwright.progress import Progress, console
from shardwright.stores import store_for
from shardwright.versions.data_dir import BuildLock, locked
from shardwright.versions.files import delete_version
from shardwright.versions.history import History
from shardwright.versions.withdrawal import mark_withdrawn

_log = logging.getLogger("shardwright")


def plan(dataset: str | Dataset, options: Options) -> Plan:
    """Resolve a dataset and decide what to do with each split. Nothing is changed."""
    return make_plan(outline.recall(Job.create(dataset, options)))


def build(
    dataset: str | Dataset, options: Options | None = None, progress: Progress = console
) -> BuildResult:
    """Fetch, check and generate a dataset, or reuse or pull what is already made."""
    options = options or Options()
    with on_cluster(options):
        return check_and_run(plan(dataset, options), progress)


def check_and_run(plan: Plan, progress: Progress, *, for_gate: bool = False) -> BuildResult:
    """Run a plan, unless this machine lacks the files or the space for it."""
    if not plan.decision.is_done:
        preflight(plan).check()
    if plan.job.options.register_checksums:
        fetch.verify_checksums(plan, fetch.download(plan, progress), progress)
    return run(plan, progress, for_gate=for_gate)


def run(plan: Plan, progress: Progress, *, for_gate: bool = False) -> BuildResult:
    """Do what the plan says, resuming any unfinished work, and give the finished version.

    `for_gate` says that the full gate is next. What it would decode is then decoded before the
    commit, so that an example that fails can be set aside; the gate reuses the measures.
    """
    if for_gate and _should_decode(plan.job):
        plan = _setting_aside_undecodable(plan, progress)
    with fetch.using_downloads(plan), closing(plan.job.hooks):
        plan = outline.discover(plan, progress)
        job, decision = plan.job, plan.decision
        record_command(job)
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
        if withdrawal := plan.existing.withdrawal:
            _log.warning("%s Readers pass over it unless they name it exactly.", withdrawal)
        return BuildResult.of(plan.existing.folder, "reused")


def _should_decode(job: Job) -> bool:
    # A dataset that others know by its name loses no example unasked. The gate blocks it instead.
    has_payload = any(slot.leaf.is_payload for slot in job.features.slots())
    return has_payload and not job.is_stock and not job.hooks.quick


def _setting_aside_undecodable(plan: Plan, progress: Progress) -> Plan:
    from shardwright.builds.drop import refuse_if_undecodable

    job = replace(plan.job, mending=replace(plan.job.mending, decodes=True))
    return make_plan(job) if refuse_if_undecodable(plan, progress) else replace(plan, job=job)


def _run_under_lock(job: Job, progress: Progress) -> BuildResult:
    with locked(job.data_dir, job.build_id, progress) as lock:
        plan = make_plan(job)  # Another build may have done the work, or taken the number.
        if plan.job.build_id == job.build_id:
            if plan.existing and plan.decision.is_done:
                commit.commit(plan, {}, {})
                return BuildResult.of(plan.existing.folder, "reused")
            commit.check_target_is_safe(plan.job)
            result = _make_splits(plan, lock, progress)
            store_for(job.work_folder).delete_tree(job.work_folder)
            return result
    return _run_under_lock(plan.job, progress)  # The new number has a lock of its own.


def _make_splits(plan: Plan, lock: BuildLock, progress: Progress) -> BuildResult:
    if plan.decision.to_pull:
        made, positions = pull_splits(plan, progress)
    else:
        made, positions = generate_splits(plan, progress)
        plan = replace(plan, job=outline.finish(plan.job))
        if made and (plan.job.mending or plan.job.mending.decodes):
            from shardwright.builds.drop import drop_examples

            plan, made, positions = drop_examples(plan, made, positions, progress)
        is_compared = plan.decision.splits_to(Action.COMPARE)
        earlier = plan.predecessor or (plan.existing if is_compared else plan.published)
        if earlier and not plan.job.is_partial:
            made = {s: reuse_equivalent(plan, earlier, s, made[s], progress) for s in made}
    job = plan.job
    lock.check()
    try:
        if not made:
            raise UsageError(f"{' and '.join(job.asked)} holds no examples. Ask for a wider slice.")
        if job.is_partial:
            return _store(plan, made, _aliases(job, positions))
        return _store_as_next(plan, made, progress) if plan.history else _store(plan, made)
    except (UsageError, WithdrawnError):  # No later run can use this work.
        store_for(job.work_folder).delete_tree(job.work_folder)
        raise


def _store_as_next(plan: Plan, made: dict[str, BuiltSplit], progress: Progress) -> BuildResult:
    """Store under the new number, or under the predecessor's if the content is the same."""
    job, before, history = plan.job, plan.predecessor, plan.history
    assert history
    superseded = _superseded(plan, history, made)
    if before and not history.is_outrun(before.info.version) and holds_the_same(plan, before, made):
        job = replace(job.as_version(before.info.version), work_of=job.build_id)
        with locked(job.data_dir, job.build_id, progress):
            result = _store(replace(plan_for_number(job), dataset_stamp=plan.dataset_stamp), made)
    else:
        check_not_withdrawn(plan, made)
        result = _store(plan, made)
    for number in superseded - {result.info.version}:
        delete_version(history.built[number].folder)
    return result


def _superseded(plan: Plan, history: History, made: dict[str, BuiltSplit]) -> set[str]:
    """List the builds that this one replaces: refused ones, and its twin that lost its number."""
    if not {*made, *plan.decision.kept} >= set(plan.facts.required):
        return set()
    last_good = version_order(plan.predecessor.info.version if plan.predecessor else "0.0.0")
    refused = {number for number in history.refused if version_order(number) > last_good}
    return refused | {
        number
        for number, version in history.built.items()
        if history.is_outrun(number) and holds_the_same(plan, version, made)
    }


def _store(
    plan: Plan, made: dict[str, BuiltSplit], aliases: dict[str, str] | None = None
) -> BuildResult:
    existing = plan.existing
    if existing and plan.decision.replaces_refused and holds_the_same(plan, existing, made):
        # Nothing was mended after all, so the version stays, and its verdict with it.
        actions, kept = dict.fromkeys(made, Action.COMPARE), list(existing.info.splits)
        plan = replace(plan, decision=replace(plan.decision, actions=actions, kept=kept))
    job, decision = plan.job, plan.decision
    check_fits_number(plan, made)
    if plan.published and not job.is_partial and (withdrawal := plan.published.withdrawal):
        # Without its marker, the copy would pass for the newest version here.
        mark_withdrawn(job.folder.removesuffix(f"/{job.dataset.reference.path}"), withdrawal)
    compared = {split: made[split] for split in decision.splits_to(Action.COMPARE)}
    new = {split: built for split, built in made.items() if split not in decision.kept}

    recorded = fingerprints.recorded(job.data_dir, job.build_id)
    current = {split: recorded[split] for split in decision.kept if split in recorded}
    for split in decision.to_generate:
        if fingerprint := fingerprints.of_input(job, split, plan.dataset_stamp):
            current[split] = fingerprint
    # A crash in the commit must leave each split with a fingerprint: the old one, if it has one.
    fingerprints.record(job, current | recorded)
    job.mending.remember_keys(job.data_dir, job.dataset.reference)
    commit.commit(plan, new, compared, aliases)
    fingerprints.record(job, current)
    if existing and not new:
        return BuildResult.of(existing.folder, "reused")
    return BuildResult.of(job.folder, "pulled" if decision.to_pull else "built")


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
