"""Learning the splits, downloads and features of a TFDS builder, which only its own code knows.

Each function gives a new job. For any other definition it gives the same one.
"""

import base64
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from shardwright.builds import fingerprints, inputs
from shardwright.builds.facts import built_version, may_pull, reachable_bucket
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan, make_plan
from shardwright.definition import Dataset, Outline, hooks_of
from shardwright.engine import checkpoints
from shardwright.engine.split_config import digest
from shardwright.errors import DamagedError
from shardwright.formats import splits
from shardwright.progress import Progress
from shardwright.sources import checksums
from shardwright.sources.archives.folders import files_below, is_folder
from shardwright.sources.source import Download
from shardwright.sources.urls import public_url
from shardwright.versions.data_dir import outline_file
from shardwright.versions.version import Version


def recall(job: Job) -> Job:
    """Take the outline from an earlier run or a finished version, without running the builder."""
    if (outline := job.hooks.outline) is None:
        return job
    saved = checkpoints.load(outline_file(job.data_dir, job.dataset.reference))
    if saved and saved[0]["definition"] == fingerprints.of_definition(job):
        facts = saved[0]
        files = {name: base64.b64decode(text) for name, text in facts["files"].items()}
        downloads = [Download(**each) for each in facts["downloads"]]
        outline = Outline(
            outline.builder, files, facts["splits"], downloads, facts.get("manual", ())
        )
        return replace(job, dataset=job.hooks.with_outline(_stamped(job, outline)))
    with suppress(DamagedError):
        outline = outline if job.options.overwrite else _of_finished(job, outline)
    # Only the builder's code can say that a split does not exist.
    named = [term.split for spec in job.options.split for term in splits.parse(spec)]
    assumed = [name for name in named if name != splits.ALL]
    return replace(job, dataset=job.hooks.with_outline(outline, assumed))


def discover(plan: Plan, progress: Progress, *, even_if_built: bool = False) -> Plan:
    """Run the builder as far as its splits, fetching what it asks for, and plan again."""
    job = plan.job
    if job.hooks.outline is None or not (plan.decision.to_generate or even_if_built):
        return plan

    def fetch(downloads: Sequence[Download]) -> list[str]:
        sources = inputs.with_pins(job, {str(i): each for i, each in enumerate(downloads)}).values()
        found = inputs.fetch_all(job, sources, progress)
        for source, location in found.items():  # The builder opens them at once.
            checksums.verify(source, location, job.source_dirs, progress)
        return [found[source] for source in sources]

    dataset = job.hooks.discover(job.source_dirs, fetch, job.options.max_examples_per_split)
    hooks = hooks_of(dataset)
    assert hooks.outline
    return make_plan(_saved(job, hooks.with_outline(_stamped(job, hooks.outline))))


def finish(job: Job) -> Job:
    """Take the builder's features as they are once it has made its examples."""
    return _saved(job, job.hooks.finish()) if job.hooks.outline else job


def _stamped(job: Job, outline: Outline) -> Outline:
    """Note the sizes and times of the manual dir's files, if the builder reads any of them."""
    if not outline.manual_names:
        return outline
    folder = job.source_dirs.manual_dir
    # The manual dir may hold the folders that a build writes to.
    written = (job.data_dir, job.source_dirs.download_dir, job.bucket.root)
    own = tuple(
        f"{at}/".removeprefix(f"{folder}/") for at in written if at.startswith(f"{folder}/")
    )
    below = files_below(folder) if is_folder(folder) else ()
    files = [(name, *stat) for name, stat in below if not name.startswith(own)]
    tops = {name.partition("/")[0] for name, *_ in files}
    is_there = any(name.rstrip("/") in tops for name in outline.manual_names)
    return replace(outline, manual_stamp=digest(files) if is_there else None)


def _saved(job: Job, dataset: Dataset) -> Job:
    job = replace(job, dataset=dataset)
    outline = job.hooks.outline
    assert outline
    facts = {
        "definition": fingerprints.of_definition(job),
        "files": {name: base64.b64encode(data).decode() for name, data in outline.files.items()},
        "splits": list(outline.splits),
        "manual": list(outline.manual_names),
        "downloads": [asdict(d) | {"url": public_url(d.url)} for d in outline.downloads],
    }
    checkpoints.save(outline_file(job.data_dir, dataset.reference), facts)
    return job


def _of_finished(job: Job, outline: Outline) -> Outline:
    version = built_version(job)
    if version is None and may_pull(job, "") and (bucket := reachable_bucket(job)):
        version = Version.at(bucket.folder(job.dataset.reference))
    if version is None:
        return outline
    if (manifest := version.manifest) is None:
        return replace(outline, splits=list(version.info.splits))
    known = list(dict.fromkeys([*manifest.required_splits, *version.info.splits]))
    return Outline(outline.builder, {name: version.read(name) for name in manifest.files}, known)
