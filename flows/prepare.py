"""The flow that takes one dataset from its sources to the bucket."""

from dataclasses import dataclass
from typing import Any, Literal

from prefect import get_run_logger
from prefect.runtime import flow_run

from shardwright.builds.cluster import on_cluster
from shardwright.builds.fetch import should_verify_in_background
from shardwright.engine.tuning import loading_fast
from shardwright.errors import GateError
from shardwright.flows.base import flow
from shardwright.flows.parameters import with_parameters
from shardwright.options import GateOptions, Options
from shardwright.quality import preload
from shardwright.tasks import artifacts, build, catalogue, quality
from shardwright.tasks.step import in_background, wait_for
from shardwright.versions.read_back import reading_back_once


@dataclass(frozen=True)
class Prepared:
    """The result of `prepare`."""

    dataset: str
    location: str
    outcome: Literal["built", "reused", "pulled"]
    #: The gate's verdict, in a line.
    quality: str
    #: The report as an HTML file, and in the Prefect UI.
    report: str
    report_url: str | None
    #: None when the build is not the whole dataset; `message` then says why.
    published: str | None
    message: str
    flow_run_id: str
    #: A line for each of the gate's warnings, and each failure that was accepted.
    warnings: tuple[str, ...] = ()
    #: The list of all published versions, in the Prefect UI.
    catalogue_url: str | None = None


@flow
@with_parameters(Options, GateOptions)
def prepare(dataset: str, **parameters: Any) -> Prepared:
    """Fetch, build, validate and publish a dataset.

    Args:
        dataset: name[/config][:version], a definition file, an image folder or a manifest file.
    """
    options, gate = Options.from_parameters(parameters), GateOptions.from_parameters(parameters)
    with on_cluster(options), reading_back_once(meanwhile=load_gate):
        return _prepare(dataset, options, gate)


def load_gate() -> None:
    """Import the gate's libraries, which takes seconds."""
    with loading_fast():
        preload()


def _prepare(dataset: str, options: Options, gate: GateOptions) -> Prepared:
    while True:
        plan = build.make_plan(dataset, options, gate.expectations)
        found = build.download(plan)
        with in_background(build.verify_checksums, plan, found) as sources:
            # Large sources are hashed during the build, so that one read from disk serves both.
            if not should_verify_in_background(plan, found):
                wait_for(sources)
            build.check_manual_files(plan)
            built = build.generate(plan, quick=gate.quick)
        statistics = quality.statistics(built)
        try:
            validated = quality.validate(plan.job, built, gate, statistics)
        except GateError as error:
            if url := catalogue.update_in_run():
                error.add_note(f"The catalogue: {url}")
            raise
        publication = build.publish(plan.job, built.folder, sources.result())
        get_run_logger().info("%s", publication.message)
        if not publication.should_retry:
            break
    if publication.location:
        quality.mark_published(validated, built, plan.job.bucket)
    catalogue_url = catalogue.update_in_run([plan.job.bucket] if publication.location else [])
    return Prepared(
        dataset=str(built.reference),
        location=built.folder,
        outcome=built.outcome,
        quality=validated.report.summary,
        report=validated.report.html_location,
        report_url=artifacts.address(validated.artifact),
        published=publication.location,
        message=publication.message,
        flow_run_id=flow_run.id,
        warnings=tuple(validated.report.warnings),
        catalogue_url=catalogue_url,
    )
