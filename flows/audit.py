"""Checks that what was published is still whole, and could still be built."""

from collections.abc import Iterator
from typing import Any

from prefect.client.schemas.objects import State

from shardwright import settings
from shardwright.flows import names
from shardwright.flows.base import flow
from shardwright.flows.results import FAILED, Finding, conclude, failure
from shardwright.flows.schedule import read_schedule
from shardwright.options import Options
from shardwright.tasks import scheduled
from shardwright.versions.bucket import Bucket


@flow(names.dated)
def audit(schedule: str) -> list[Finding]:
    """Verify every version in the scheduled buckets, and that the sources are still offered.

    Args:
        schedule: The schedule file, on the machine that runs the flow.
    """
    read = read_schedule(schedule)
    roots = dict.fromkeys(
        settings.bucket(settings.data_dir(each.get("data_dir")), each.get("publish"))
        for each in read.datasets
    )
    findings = [finding for root in roots for finding in _verify(Bucket(root))]
    for each in read.datasets:
        name = names.run_name(each)
        checked = scheduled.check_sources(
            name, each["dataset"], Options.from_parameters(each), return_state=True
        )
        findings.append(_finding(name, checked, "sources reachable"))
    return conclude(findings, read.notify)


def _verify(bucket: Bucket) -> Iterator[Finding]:
    listed = scheduled.list_published(bucket, return_state=True)
    if failed := failure(bucket.root, listed):
        yield failed
        return
    for reference in listed.result():
        name, folder = reference.path, bucket.folder(reference)
        yield _finding(
            folder, scheduled.verify_published(name, folder, return_state=True), "intact"
        )


def _finding(subject: str, check: State[Any], if_well: str) -> Finding:
    if failed := failure(subject, check):
        return failed
    problems = check.result()
    return Finding(subject, FAILED if problems else if_well, " ".join(problems))
