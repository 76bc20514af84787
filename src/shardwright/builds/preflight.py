"""What a plan would fetch and write, and whether this machine can do it. Nothing is changed."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from shardwright.builds import commit, disks, inputs
from shardwright.builds.disks import Mount, Need
from shardwright.builds.estimates import Estimate, estimate
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.engine.executors.beam import isolated_runner
from shardwright.errors import ShardwrightError, SourceError, StorageError, UsageError
from shardwright.features import Image
from shardwright.sizes import format_size
from shardwright.sources.download import locate_download
from shardwright.sources.manual import copies_in, require_manual
from shardwright.sources.source import Download, Manual, Source
from shardwright.sources.urls import is_fetched
from shardwright.stores import is_remote, store_for


@dataclass(frozen=True)
class PlannedSource:
    """A source, and how the build will come by it."""

    name: str
    #: "here", "fetch" or "supply".
    state: str
    where: str
    #: Still to fetch; None when that is not known.
    remaining: int | None = 0


@dataclass
class Preflight:
    """What a plan needs, and what stands in its way."""

    memory: int = 0
    estimates: list[Estimate] = field(default_factory=list)
    sources: list[PlannedSource] = field(default_factory=list)
    mounts: list[Mount] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    #: A manual file is missing, or is not the one that the definition pins.
    lacks_files: bool = False

    def check(self) -> None:
        """Raise the problems, if there are any."""
        if self.problems:
            raise (SourceError if self.lacks_files else StorageError)("\n".join(self.problems))


def preflight(plan: Plan) -> Preflight:
    """Work out the sources, disk and memory that a plan needs."""
    job, decision, needs = plan.job, plan.decision, Preflight()
    if not plan.knows_splits:
        needs.remarks = ["Its splits and downloads are known once it runs.", *job.hooks.remarks]
        needs.problems = _problems(job, needs, [])
        return needs
    if decision.is_done:
        return needs
    by_split = {split: _sources(job, split, needs) for split in decision.to_generate}
    sources = list(dict.fromkeys(source for each in by_split.values() for source in each))
    needs.sources = [_planned(job, source) for source in sources]
    needs.estimates = [
        estimate(plan, split, by_split.get(split, [])) for split in (*by_split, *decision.to_pull)
    ]
    needs.memory = job.budget.peak(max(each.num_examples or 0 for each in needs.estimates))
    needs.mounts = disks.mounts(_disk_needs(plan, needs))
    needs.remarks += _remarks(plan)
    needs.problems = _problems(job, needs, sources)
    return needs


def _sources(job: Job, split: str, needs: Preflight) -> list[Source]:
    stated = inputs.sources_of(job, split)
    files = {name: at for name, source in stated.items() if (at := inputs.local_path(job, source))}
    if len(files) == len(stated):
        return [*stated.values(), *inputs.likely_unit_sources(job, split, files)]
    if job.dataset.has_unit_sources:
        needs.remarks.append(
            f"More files of {split} are fetched once the first say which are needed."
        )
    return list(stated.values())


def _planned(job: Job, source: Source) -> PlannedSource:
    name = source.file_name
    if location := inputs.local_path(job, source):
        return PlannedSource(name, "here", location)
    if isinstance(source, Manual):
        return PlannedSource(name, "supply", job.source_dirs.manual_dir)
    _, remaining, origin = locate_download(source, job.source_dirs)
    return PlannedSource(name, "fetch", origin, remaining)


def _disk_needs(plan: Plan, needs: Preflight) -> list[Need]:
    job, root = plan.job, plan.job.bucket.root
    downloads = [
        Need(job.source_dirs.download_dir, "downloads", s.remaining or 0) for s in needs.sources
    ]
    if is_remote(job.data_dir):
        return downloads
    is_linked = not is_remote(root) and disks.mount_of(root) == disks.mount_of(job.folder)
    if plan.decision.to_pull and is_linked and not job.is_partial:
        return downloads
    output = sum(each.num_bytes or 0 for each in needs.estimates)
    draft = output if job.mending and plan.decision.to_generate else 0
    # Splits are built one at a time, and each one's spill goes before the next begins.
    spill = max(each.spill_bytes or 0 for each in needs.estimates)
    for name, found in store_for(job.work_folder).walk(job.work_folder):
        if name.startswith("staged/"):
            output -= found.size
        else:
            spill -= found.size
    is_staged_elsewhere = disks.mount_of(job.folder) != disks.mount_of(job.work_folder)
    is_firm = all(each.is_firm for each in needs.estimates)
    return [
        *downloads,
        Need(job.folder, "shards", output, is_firm),
        Need(job.work_folder, "staged shards", output * is_staged_elsewhere, is_firm),
        Need(job.work_folder, "spill files, freed at the end", spill, is_firm),
        # It is written after the spill is freed, and only for the splits that lose examples.
        Need(job.work_folder, "shards before dropping", draft - max(spill, 0), False),
    ]


def _remarks(plan: Plan) -> list[str]:
    job, remarks = plan.job, []
    if plan.decision.to_pull:
        remarks.append(f"It is taken from {job.bucket}; --no-try-gcs builds it from its sources.")
    elif job.hooks.remarks:
        remarks += job.hooks.remarks
    else:
        remarks.append("Sources are read where they lie: nothing is unpacked, changed or removed.")
        if any(isinstance(slot.leaf, Image) for slot in job.features.slots()):
            remarks.append(
                "CMYK and misnamed images are converted in the shards, unreadable ones are set "
                "aside, and each is named in the notes."
            )
    if plan.predecessor and not job.is_partial:
        before = plan.predecessor.reference
        remarks.append(f"If the examples turn out to be those of {before}, that version is kept.")
    if job.is_incomplete and not job.is_partial:
        remarks.append("Until it has every required split, stock TFDS does not see this version.")
    if job.mending and job.options.split:
        remarks.append("Every split is built whole, since that decides which examples are dropped.")
    if job.is_partial:
        remarks.append("A slice or a capped build is stored apart, and cannot be published.")
    return remarks


def _errors_of(check: Callable[[], object]) -> list[str]:
    try:
        check()
    except ShardwrightError as error:
        return [str(error)]
    return []


def _problems(job: Job, needs: Preflight, sources: list[Source]) -> list[str]:
    manuals = [source for source in sources if isinstance(source, Manual)]
    problems = _errors_of(lambda: require_manual(manuals, job.source_dirs))
    needs.lacks_files = bool(problems)
    # With other files than the pinned ones, the sizes that the definition states say nothing.
    has_other_files = needs.lacks_files and all(each.state != "supply" for each in needs.sources)
    problems += _errors_of(lambda: commit.check_target_is_safe(job))
    problems += _errors_of(lambda: _check_workers_reach(job, needs, sources))
    if job.source_dirs.offline and not is_remote(job.source_dirs.manual_dir):
        absent = [
            planned.name
            for source, planned in zip(sources, needs.sources, strict=True)
            if planned.state == "fetch" and isinstance(source, Download) and is_fetched(source.url)
        ]
        if absent:
            more = f" and {len(absent) - 5:,} more" if len(absent) > 5 else ""
            problems.append(
                f"--offline forbids fetching {', '.join(absent[:5])}{more}, and no right copy is "
                f"here. Put them in {job.source_dirs.manual_dir}, or name their folder with "
                "--mirror."
            )
    if not is_remote(job.data_dir):
        nearest = disks.nearest_existing(job.data_dir)
        if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK | os.X_OK):
            problems.append(f"{nearest} is not a folder you can write to. Name another --data-dir.")
    for mount in needs.mounts:
        if mount.firm > mount.free and not has_other_files:
            parts = ", ".join(
                f"{format_size(size)} of {what}" for what, size in mount.needs.items()
            )
            problems.append(
                f"The disk at {mount.path} has {format_size(mount.free)} free, and this needs "
                f"{format_size(mount.needed)} ({parts}). Free some space (see `shardwright gc`), "
                "name another --data-dir or --download-dir, or build a slice with --split."
            )
    return problems


def _check_workers_reach(job: Job, needs: Preflight, sources: list[Source]) -> None:
    """Refuse local files where Beam's workers would look for them in containers of their own."""
    if (runner := isolated_runner(job.options.beam_pipeline_options)) is None:
        return
    if not is_remote(job.data_dir):
        raise UsageError(f"The workers of {runner} cannot reach a local --data-dir. Use gs://.")
    if job.hooks.outline:  # A TFDS builder reads its sources on this machine.
        return
    manual_dir = job.source_dirs.manual_dir
    local = [str(path) for path in job.hooks.input_paths() if not is_remote(str(path))]
    for source, planned in zip(sources, needs.sources, strict=True):
        if planned.state == "here" and not is_remote(planned.where):
            local.append(planned.where)
        elif planned.state == "fetch" and not (
            is_remote(manual_dir) and any(copies_in(manual_dir, source))
        ):
            local.append(f"{planned.name}, which would be downloaded to this machine")
    if local:
        raise UsageError(
            f"The workers of {runner} cannot read {local[0]}. Copy the sources to a bucket, and "
            "name them by gs:// or with --manual-dir gs://BUCKET/FOLDER; or build locally."
        )
