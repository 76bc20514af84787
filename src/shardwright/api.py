"""What Shardwright does. The command line, the Prefect tasks and users' code all call this."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from shardwright.builds.job import Job
from shardwright.builds.numbering import settle_number
from shardwright.builds.run import build, plan
from shardwright.definition import Dataset
from shardwright.errors import NotFoundError, VersionTakenError
from shardwright.loader import data_source, dataset_info, load
from shardwright.progress import Progress, console
from shardwright.publisher import Published, publish_version, why_incomplete
from shardwright.quality import compute_statistics, validate
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version

__all__ = [
    "Publication",
    "build",
    "compute_statistics",
    "data_source",
    "dataset_info",
    "load",
    "plan",
    "publish",
    "publish_if_complete",
    "validate",
]


def publish(
    folder: str,
    root: str,
    progress: Progress = console,
    *,
    definition: Dataset | None = None,
    provenance: Mapping[str, Any] | None = None,
) -> Published:
    """Publish the version in `folder`, which must be whole and have passed the gate."""
    if (version := Version.at(folder)) is None:
        raise NotFoundError(f"{folder} holds no finished dataset. Build it first.")
    return publish_version(version, Bucket(root), progress, definition, provenance or {})


class Publication(NamedTuple):
    """Where a build was published, if it was, and a line that says so or why not."""

    location: str | None
    message: str
    #: Another machine took the number first. Preparing again takes the next one.
    should_retry: bool = False


def publish_if_complete(
    job: Job, folder: str, progress: Progress = console, provenance: Mapping[str, Any] | None = None
) -> Publication:
    """Publish what a job built, unless that is a slice or lacks a required split."""
    if reason := why_incomplete(Version(folder), job.dataset):
        return Publication(None, f"Nothing was published. {reason}")
    try:
        published = publish(
            folder, job.bucket.root, progress, definition=job.dataset, provenance=provenance
        )
    except VersionTakenError:
        # Unless a new plan would move on, trying again would end here again.
        if settle_number(job).job.dataset.version == Version(folder).info.version:
            raise
        message = f"Another run took {Version(folder).reference} first. Taking the next number."
        return Publication(None, message, should_retry=True)
    done = "Already published" if published.no_op else "Published"
    return Publication(published.location, f"{done} at {published.location}")
