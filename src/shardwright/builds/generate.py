"""Running the engine on each split of a job."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from shardwright import __version__
from shardwright.builds import fingerprints, inputs
from shardwright.builds.commit import BuiltSplit
from shardwright.builds.estimates import stated_split
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.builds.verifier import Verifier
from shardwright.definition import Dataset, Files
from shardwright.engine import spill
from shardwright.engine.executors import Executor
from shardwright.engine.executors.beam import BeamExecutor
from shardwright.engine.executors.pool import LocalPool
from shardwright.engine.split import Positions, SplitBuild
from shardwright.engine.split_config import SplitConfig, UnitSelection, digest
from shardwright.engine.write import WrittenSplit
from shardwright.errors import SourceError
from shardwright.formats.dataset_info import SplitInfo
from shardwright.formats.sharding import shard_count
from shardwright.progress import Progress
from shardwright.sources import checksums
from shardwright.sources.source import SourceRecord
from shardwright.stores import is_remote, store_for
from shardwright.versions import data_dir
from shardwright.versions.manifest import SplitRecord


@contextmanager
def executor_for(job: Job) -> Iterator[Executor]:
    """Open the executor that the job asks for."""
    executor: Executor
    if job.options.executor == "beam":
        executor = BeamExecutor(f"{job.work_folder}/beam", job.options.beam_pipeline_options)
    else:
        executor = LocalPool(job.budget.workers)
    with closing(executor):
        yield executor


def split_config(
    job: Job, split: str, file_format: str, origin: object, num_shards: int | None
) -> SplitConfig:
    """Configure the engine for a split. Checkpoints of other settings or `origin` are deleted."""
    dataset, options = job.dataset, job.options
    engine = (__version__, spill.LAYOUT, sys.version_info[:2])
    code = digest(engine, fingerprints.of_definition(job))
    checks = digest(code, options.deep, options.spill_all, dataset.disable_shuffling)
    shards = (file_format, num_shards, options.max_shard_size_mb)
    key = digest(checks, shards, origin, options.overwrite, _plain_state(dataset))
    in_bucket = options.executor == "beam" and is_remote(job.work_folder)
    name = f"{split}.{(digest(key, 'sorted spills') if in_bucket else key)[:16]}"
    store = store_for(job.work_folder)
    for child in store.children(job.work_folder):
        if child.startswith(f"{split}.") and child != f"{name}/":
            store.delete_tree(f"{job.work_folder}/{child[:-1]}")
    return SplitConfig(
        name=dataset.name,
        split=split,
        features=job.features,
        supervised_keys=dataset.supervised_keys,
        shuffled=job.is_shuffled,
        folder=f"{job.work_folder}/{name}",
        staged=job.staged,
        check_cache_folder=data_dir.memo_folder(job.data_dir, dataset.reference),
        check_cache_key=checks,
        reuse_checks=not options.overwrite,
        file_format=file_format,
        num_shards=num_shards,
        largest_shard=options.max_shard_size_mb and options.max_shard_size_mb << 20,
        deep=options.deep,
        spill_all=options.spill_all,
        in_bucket=in_bucket,
        buffer_bytes=job.budget.buffer_bytes,
        sort_rows=job.budget.sort_rows,
    )


def _plain_state(dataset: Dataset) -> list[object]:
    """Collect a definition's plain attributes and bytecode.

    They identify a definition that has no file to hash, such as one made in a notebook.
    """
    plain = (bool, int, float, str, bytes)
    state: list[object] = [
        *sorted((k, v) for k, v in vars(dataset).items() if isinstance(v, plain))
    ]
    for cls in type(dataset).__mro__[:-2]:
        for value in vars(cls).values():
            if code := getattr(value, "__code__", None):
                state += (code.co_code, [c for c in code.co_consts if isinstance(c, plain)])
    return state


def built_split(split: str, written: WrittenSplit, sources: list[SourceRecord]) -> BuiltSplit:
    """Describe a split that the engine has written."""
    info = SplitInfo(split, tuple(written.shard_lengths), written.num_bytes)
    return BuiltSplit(info, SplitRecord(written.files, sources, written.notes))


def generate_splits(
    plan: Plan, progress: Progress
) -> tuple[dict[str, BuiltSplit], dict[str, Positions]]:
    """Build the plan's splits into the staged folder, checking the sources' pins meanwhile."""
    job, file_format = plan.job, plan.decision.file_format
    sources_by_split = {split: inputs.sources_of(job, split) for split in plan.decision.to_generate}
    needed = [source for sources in sources_by_split.values() for source in sources.values()]
    found = inputs.fetch_all(job, needed, progress)
    stamps = {location: checksums.stamp(location) for location in found.values()}
    positions: dict[str, Positions] = {}
    results: dict[str, tuple[WrittenSplit, list[Future[SourceRecord]]]] = {}
    with closing(Verifier(job.source_dirs, progress)) as verifier, executor_for(job) as executor:
        verifier.start_all(found)
        for split, sources in sources_by_split.items():
            files = {name: found[source] for name, source in sources.items()}
            origin = [(name, at, stamps[at]) for name, at in files.items()], plan.dataset_stamp
            shards = shards_of(plan, split)
            config = split_config(job, split, file_format, origin, shards)
            with verifier.blamed_first():
                selections = inputs.select_units(job, split, files)
                written, positions[split] = SplitBuild(
                    config=config,
                    selections=selections,
                    terms=job.slices(split),
                    check_all=job.dataset.uses_spans or job.options.deep,
                    expected_examples=_expected_examples(job, split),
                    fetch_sources=partial(_fetch_unit_sources, job, progress),
                    executor=executor,
                    progress=verifier.guarding(progress),
                ).run()
            if written:
                used = set(written.units)
                own = inputs.unit_sources(job, [s for s in selections if s.unit.name in used])
                located = {source: found[source] for source in sources.values()}
                located |= inputs.fetch_all(job, own, progress)
                results[split] = written, [verifier.start(*pair) for pair in located.items()]
        verifier.wait()
    read = {split: job.hooks.source_records(split) for split in results}
    _check_unchanged(job, stamps, plan.dataset_stamp)
    built = {
        split: built_split(
            split, written, [job.without_secrets(r.result()) for r in records] + read[split]
        )
        for split, (written, records) in results.items()
    }
    return built, positions


def shards_of(plan: Plan, split: str) -> int | None:
    """Give the number of shards, or None for TFDS's rule. What is compared must be cut alike."""
    job = plan.job
    is_afresh = job.options.overwrite or job.is_partial or plan.decision.replaces_refused
    if plan.existing and not is_afresh and (stored := plan.existing.info.splits.get(split)):
        return stored.num_shards
    before = plan.predecessor.info.splits.get(split) if plan.predecessor else None
    if before and not (job.options.num_shards or job.options.max_shard_size_mb or job.is_partial):
        was_chosen = before.num_shards != shard_count(before.num_examples, before.num_bytes)
        return before.num_shards if was_chosen else None
    return job.options.num_shards


def _expected_examples(job: Job, split: str) -> int | None:
    count = stated_split(job, split).num_examples
    cap = job.options.max_examples_per_split
    return min(count, cap) if count and cap else count or cap


def _fetch_unit_sources(
    job: Job, progress: Progress, selections: Sequence[UnitSelection]
) -> list[UnitSelection]:
    """Fetch and verify the sources that single units name, and tell each unit where they are."""
    sources = inputs.unit_sources(job, selections)
    found = inputs.fetch_all(job, sources, progress)
    checksums.hash_on_cluster(found, job.source_dirs, progress)
    for source, location in found.items():
        checksums.verify(source, location, job.source_dirs, progress)
    locations = (found[source] for source in sources)
    return [_with_files(s, {name: next(locations) for name in s.unit.sources}) for s in selections]


def _with_files(selection: UnitSelection, files: Files) -> UnitSelection:
    stamp = digest([(location, checksums.stamp(location)) for location in files.values()])
    return replace(selection, files=files, files_stamp=stamp)


def _check_unchanged(job: Job, stamps: Mapping[str, str], dataset_stamp: str) -> None:
    changed = [location for location, stamp in stamps.items() if checksums.stamp(location) != stamp]
    if file := job.hooks.changed_file():
        changed.append(file)
    if changed or job.dataset.stamp() != dataset_stamp:
        raise SourceError(
            f"{changed[0] if changed else 'The input'} changed during the build, so nothing was "
            "committed. Run again when it is at rest."
        )
