"""The steps before generation: download, verify checksums, check manual files.

Each does nothing that is already done, so it may be retried.
"""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import accumulate
from pathlib import Path

from shardwright.builds import fingerprints, inputs, outline
from shardwright.builds.decide import Action
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.errors import UsageError
from shardwright.progress import Progress
from shardwright.sources import checksums, pins
from shardwright.sources.cache_guard import relying_on
from shardwright.sources.manual import require_manual
from shardwright.sources.source import Manual, Source, SourceRecord
from shardwright.stores import store_for

_log = logging.getLogger("shardwright")


def download(plan: Plan, progress: Progress, *, even_if_built: bool = False) -> dict[Source, str]:
    """Fetch what the plan needs, and give the location of each source, the manual ones too."""
    even_if_built |= plan.job.options.register_checksums
    if plan.job.options.register_checksums:
        _pins_table(plan.job)  # Refuse before anything is fetched.
    with using_downloads(plan):
        plan = outline.discover(plan, progress, even_if_built=even_if_built)
        job, splits = plan.job, plan.decision.to_generate
        if even_if_built:
            splits = [*plan.decision.splits_to(Action.KEEP, Action.PULL), *splits]
        sources: list[Source] = []
        for split in splits:
            stated = inputs.sources_of(job, split)
            found = inputs.fetch_all(job, stated.values(), progress)
            files = {name: found[source] for name, source in stated.items()}
            sources += (*stated.values(), *inputs.likely_unit_sources(job, split, files))
        return inputs.fetch_all(job, sources, progress) | _sources_of_kept_splits(plan)


def verify_checksums(
    plan: Plan, found: Mapping[Source, str], progress: Progress, *, hash_unpinned: bool = False
) -> list[SourceRecord]:
    """Check what `download` found against its pins, or pin it under --register-checksums."""
    job, register = plan.job, plan.job.options.register_checksums
    hash_unpinned = hash_unpinned or register
    with using_downloads(plan):
        checksums.hash_on_cluster(found, job.source_dirs, progress, hash_unpinned=hash_unpinned)
        records = [
            checksums.verify(
                source, location, job.source_dirs, progress, hash_unpinned=hash_unpinned
            )
            for source, location in found.items()
        ]
    if register:
        table = _pins_table(job)
        pins.write_pins(table, records)
        _log.info("Pinned %d files in %s.", len(records), table)
    return list(map(job.without_secrets, records))


def should_verify_in_background(plan: Plan, found: Mapping[Source, str]) -> bool:
    """Tell whether the sources are large enough to be hashed while the build runs.

    That is safe, because the build commits nothing until the pins are met.
    """
    stats = (store_for(location).stat(location) for location in found.values())
    totals = accumulate(stat.size for stat in stats if stat)
    return not plan.job.options.register_checksums and any(n > checksums.SMALL for n in totals)


def check_manual_files(plan: Plan) -> None:
    """Raise SourceError, with instructions, for each file that the user has yet to supply."""
    job, splits = plan.job, plan.decision.to_generate
    sources = (source for split in splits for source in inputs.sources_of(job, split).values())
    require_manual([source for source in sources if isinstance(source, Manual)], job.source_dirs)


def using_downloads(plan: Plan) -> AbstractContextManager[None]:
    """Keep `gc` out of the download cache, if the plan has work to do."""
    return nullcontext() if plan.decision.is_done else relying_on(plan.job.source_dirs.download_dir)


def _sources_of_kept_splits(plan: Plan) -> dict[Source, str]:
    """Locate the unpinned files that an earlier run built from. Provenance needs their hashes."""
    job = plan.job
    recorded = fingerprints.recorded(job.data_dir, job.build_id)
    return {
        source: location
        for split in plan.decision.splits_to(Action.KEEP)
        if recorded.get(split, "") == fingerprints.of_input(job, split, plan.dataset_stamp)
        for source in inputs.sources_of(job, split).values()
        if inputs.can_change(job, source) or not job.dataset.official
        if (location := inputs.local_path(job, source))
    }


def _pins_table(job: Job) -> Path:
    if (table := inputs.pins_file(job)) is None or not job.dataset.official:
        raise UsageError("--register-checksums pins the files of your own definition file only.")
    return table
