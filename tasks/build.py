"""The tasks that lead from sources to shards, and the one that publishes them."""

import logging
from collections.abc import Sequence

from prefect.runtime import deployment, flow_run

from shardwright import api, quality
from shardwright.builds import fetch, plan_text, run
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.builds.preflight import preflight
from shardwright.builds.result import BuildResult
from shardwright.options import Options
from shardwright.publisher import check_can_publish
from shardwright.sources.source import Source, SourceRecord
from shardwright.tasks.progress import progress
from shardwright.tasks.step import step

_log = logging.getLogger("shardwright")


@step("plan")
def make_plan(dataset: str, options: Options, suites: Sequence[str]) -> Plan:
    """Plan the build, and refuse now whatever would otherwise fail after hours of work."""
    plan = api.plan(dataset, options)
    needs = preflight(plan)
    needs.check()
    _log.info("%s", plan_text.describe(plan, needs))
    own = plan.job.dataset.expectations
    quality.check_suites([own, *suites] if own else suites)  # The user's amend the definition's.
    # What cannot be published needs no more than read access to the bucket.
    if not (plan.job.is_partial or (plan.job.is_incomplete and plan.knows_splits)):
        check_can_publish(plan.job.bucket)
    return plan


@step("download")
def download(plan: Plan) -> dict[Source, str]:
    """Fetch the sources, and give the location of each."""
    return fetch.download(plan, progress())


@step("verify checksums")
def verify_checksums(plan: Plan, found: dict[Source, str]) -> list[SourceRecord]:
    """Check the pinned sources, and hash the others for the provenance."""
    return fetch.verify_checksums(plan, found, progress(), hash_unpinned=not plan.job.is_partial)


@step("check manual files")
def check_manual_files(plan: Plan) -> None:
    """Fail, with instructions, if the user has yet to supply a file."""
    fetch.check_manual_files(plan)


@step("generate")
def generate(plan: Plan, *, quick: bool = False) -> BuildResult:
    """Run the plan, and commit the version."""
    return run.run(plan, progress(), for_gate=not quick)


@step("publish")
def publish(job: Job, folder: str, sources: list[SourceRecord]) -> api.Publication:
    """Publish the build if it is whole, with this run and the sources' hashes as provenance."""
    origin = {"id": flow_run.id, "name": flow_run.name, "deployment": deployment.name}
    provenance = {"flow_run": origin, "sources": sources}
    return api.publish_if_complete(job, folder, progress(), provenance)
