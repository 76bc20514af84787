"""The tasks that lead from sources to shards."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture

from shardwright import api, quality
from shardwright.build import fetch, plan_text, run
from shardwright.build.plan import Plan
from shardwright.build.preflight import preflight
from shardwright.build.result import BuildResult
from shardwright.options import Options
from shardwright.publish import check_can_publish
from shardwright.sources.source import Source, SourceRecord
from shardwright.tasks.progress import progress
from shardwright.tasks.step import alongside, finish, step

_log = logging.getLogger("shardwright")


@step("plan")
def make_plan(dataset: str, options: Options, suites: Sequence[str]) -> Plan:
    """Plan the build, and refuse now whatever would otherwise fail after hours of work."""
    plan = api.plan(dataset, options)
    needs = preflight(plan)
    needs.check()
    _log.info("%s", plan_text.describe(plan, needs))
    context = FlowRunContext.get()
    if context and context.flow_run and context.flow_run.deployment_id:
        quality.preload()  # The process is this run's alone.
    own = plan.job.dataset.expectations
    quality.check_suites([own, *suites] if own else suites)  # The user's amend the definition's.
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


@contextmanager
def verifying(plan: Plan, found: dict[Source, str]) -> Iterator[PrefectFuture[list[SourceRecord]]]:
    """Verify checksums: large sources during the block, so that one read can serve both."""
    with alongside(verify_checksums, plan, found) as verified:
        if not fetch.should_verify_in_background(plan, found):
            finish(verified)
        yield verified


@step("check manual files")
def check_manual_files(plan: Plan) -> None:
    """Fail, with instructions, if the user has yet to supply a file."""
    fetch.check_manual_files(plan)


@step("generate")
def generate(plan: Plan) -> BuildResult:
    """Run the plan, and commit the version."""
    return run.run(plan, progress())
