"""Statistics and the gate."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

from prefect import get_run_logger

from shardwright import api
from shardwright.builds.job import Job
from shardwright.options import GateOptions
from shardwright.quality.report import describe
from shardwright.tasks import artifacts
from shardwright.tasks.progress import progress
from shardwright.tasks.step import step
from shardwright.versions.version import Version

if TYPE_CHECKING:
    from shardwright.quality.summary import Statistics

_log = logging.getLogger("shardwright")


@dataclass(frozen=True)
class Validated:
    """What the flow keeps of a gate that passed."""

    summary: str
    #: The report as an HTML file.
    report: str
    report_url: str | None
    #: A line for each warning and accepted failure, for notifications.
    warnings: list[str]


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
    )
    reference = built.info.reference
    # A slice has a history of its own.
    part = "slice" if built.manifest and built.manifest.partial is not None else None
    key = artifacts.key("quality", reference.name, reference.config, part)
    url = artifacts.post_report(key, report, built.sizes)
    for check in report.with_status("accepted", "warning"):
        _log.warning("%s", "\n".join(describe(check)))
    get_run_logger().info("%s The report: %s", report.summary, url or report.html_location)
    report.raise_if_failed()
    return Validated(report.summary, report.html_location, url, report.warnings)
