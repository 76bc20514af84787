"""Statistics and the gate."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from prefect import get_run_logger

from shardwright import api
from shardwright.builds.job import Job
from shardwright.errors import GateError
from shardwright.options import GateOptions
from shardwright.quality.report import Report, describe, state
from shardwright.tasks import artifacts, reports
from shardwright.tasks.progress import progress
from shardwright.tasks.step import step
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version

if TYPE_CHECKING:
    from shardwright.quality.summary import Statistics

_log = logging.getLogger("shardwright")


@dataclass(frozen=True)
class Validated:
    """What the flow keeps of a gate that passed."""

    report: Report
    #: The id of the report's artifact, unless the server refused it.
    artifact: str | None


@step("statistics")
def statistics(built: Version) -> "Statistics":
    """Compute the statistics and write them into dataset_info.json."""
    return api.compute_statistics(built.folder, progress())


@step("validate")
def validate(
    job: Job, built: Version, gate: GateOptions, computed: "Statistics | None" = None
) -> Validated:
    """Run the gate, post the report as artifacts, and fail if the gate does."""
    report = api.validate(
        built.folder,
        job.bucket,
        gate,
        progress(),
        definition=job.dataset,
        deep=job.options.deep,
        statistics=computed,
        budget=job.budget,
    )
    artifact = _post_report(reports.title(report), report, built)
    url = artifacts.address(artifact)
    for check in report.with_status("accepted", "warning"):
        _log.warning("%s", "\n".join(describe(check)))
    get_run_logger().info("%s The report: %s", report.summary, url or report.html_location)
    try:
        report.raise_if_failed()
    except GateError as error:
        if url:
            error.add_note(f"In the Prefect UI: {url}")
        raise
    return Validated(report, artifact)


def mark_published(validated: Validated, built: Version, bucket: Bucket) -> None:
    """Let the posted report say that its version is published."""
    if validated.artifact and not validated.report.is_published:
        stated = state.published(bucket, built.reference)
        published = replace(validated.report, is_published=True, state=stated)
        reports.revise(validated.artifact, published, built.sizes)


# A task of its own, because a key's history shows nothing of a report but the name of its task.
@step("post report", "{title}")
def _post_report(title: str, report: Report, built: Version) -> str | None:
    is_slice = bool(built.manifest and built.manifest.partial is not None)
    key = reports.report_key(built.reference, is_slice=is_slice)
    return reports.post(key, report, built.sizes)
