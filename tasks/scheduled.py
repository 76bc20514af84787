"""The tasks of `refresh` and `audit`. A parameter `name` only names the task's run."""

from dataclasses import replace

import httpx
from prefect import get_run_logger
from prefect.blocks.abstract import NotificationBlock, NotificationError
from prefect.blocks.core import Block
from prefect.runtime import flow_run

from shardwright import api
from shardwright.builds import due, gc, outline
from shardwright.builds.cluster import on_cluster
from shardwright.builds.job import Job
from shardwright.errors import (
    DamagedError,
    ShardwrightError,
    TransientError,
    UsageError,
    WithdrawnError,
)
from shardwright.formats.names import Reference
from shardwright.options import GateOptions, Options
from shardwright.sources.download import check_reachable
from shardwright.sources.source import Download
from shardwright.tasks.progress import progress
from shardwright.tasks.step import step
from shardwright.versions.bucket import Bucket
from shardwright.versions.finder import all_versions, find_version
from shardwright.versions.verify import verify
from shardwright.versions.withdrawal import Withdrawal, read_withdrawal, withdrawn_numbers


@step("check", "check {name}")
def check_due(name: str, dataset: str, options: Options, gate: GateOptions) -> due.Due | str:
    """Find whether the dataset needs preparing, or say that its content was withdrawn."""
    try:
        with on_cluster(options):
            return due.check_due(api.plan(dataset, replace(options, try_gcs=True)), gate)
    except WithdrawnError as error:  # It is the owner's decision, and no failure of this task.
        return str(error)


@step("free old versions", "free old versions of {name}")
def free_old_versions(name: str, job: Job, keep: int) -> None:
    """Delete the local copies of published versions but for the newest `keep`."""
    old = gc.old_versions(job.data_dir, job.bucket, keep, free=True, name=job.dataset.name)
    if freed := [version.name for version in old if version.unneeded]:
        get_run_logger().info("Freed the local copies of %s.", ", ".join(freed))


@step("list published")
def list_published(bucket: Bucket) -> dict[Reference, Withdrawal | None]:
    """List every version in the bucket, each with its withdrawal if it has one."""
    return {each: read_withdrawal(bucket.datasets, each) for each in all_versions(bucket.datasets)}


@step("verify published", "verify {name}")
def verify_published(name: str, folder: str) -> None:
    """Read a published version back, and fail if it is damaged."""
    if problems := verify(folder, progress()):
        raise DamagedError(" ".join(problems))


@step("check sources", "check sources of {name}")
def check_sources(name: str, dataset: str, options: Options) -> None:
    """Fail if a download is no longer offered, or the dataset was never published."""
    job = outline.recall(Job.create(dataset, options))
    sources = (each for split in job.dataset.splits for each in job.dataset.sources(split).values())
    downloads = dict.fromkeys(each for each in sources if isinstance(each, Download))
    problems = [
        problem for each in downloads if (problem := check_reachable(each, job.source_dirs))
    ]
    wanted = job.dataset.reference
    wanted = replace(wanted, version=None) if job.hooks.takes_next_version else wanted
    was_withdrawn = any(map(wanted.accepts, withdrawn_numbers(job.bucket.datasets, wanted)))
    if not (was_withdrawn or find_version(job.bucket.datasets, wanted)):
        problems.append(f"{wanted} is not published in {job.bucket}.")
    if problems:
        raise ShardwrightError(" ".join(problems))


@step("notify")
def notify(block: str, subject: str, lines: list[str]) -> None:
    """Send a message through a notification block."""
    try:
        loaded = Block.load(block)
    except ValueError:
        loaded = None
    if not isinstance(loaded, NotificationBlock):
        raise UsageError(
            f"The Prefect server has no notification block {block}. Create it under Blocks in "
            "the UI, or correct `notify` in the schedule file."
        )
    body = "\n".join(filter(None, [*lines, flow_run.ui_url]))
    try:
        with loaded.raise_on_failure():
            # Outside an event loop, a block runs this at once.
            loaded.notify(body, subject)  # type: ignore[unused-coroutine]
    except (NotificationError, httpx.HTTPError) as error:
        # The error's own text may hold the webhook's address, which is a secret.
        raise TransientError(f"{block} did not deliver: {type(error).__name__}.") from None
