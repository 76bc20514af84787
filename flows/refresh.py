"""Keeps the buckets up to date."""

from typing import Any

from prefect import get_run_logger

from shardwright.flows import names
from shardwright.flows.base import flow
from shardwright.flows.prepare import prepare
from shardwright.flows.results import FAILED, Finding, conclude, failure
from shardwright.flows.schedule import read_schedule
from shardwright.options import Options
from shardwright.tasks import scheduled


@flow(names.dated)
def refresh(schedule: str) -> list[Finding]:
    """Prepare and publish each scheduled dataset that is missing from its bucket or has changed.

    Args:
        schedule: The schedule file, on the machine that runs the flow.
    """
    read = read_schedule(schedule)
    return conclude([_refresh(parameters) for parameters in read.datasets], read.notify)


def _refresh(parameters: dict[str, Any]) -> Finding:
    name = names.run_name(parameters)
    due = scheduled.why_due(
        name, parameters["dataset"], Options.from_parameters(parameters), return_state=True
    )
    if failed := failure(name, due):
        return failed
    if (reason := due.result()) is None:
        return Finding(name, "up to date")
    get_run_logger().info("Preparing %s: %s.", name, reason)
    run = prepare(**parameters, return_state=True)
    if failed := failure(name, run):
        return failed
    prepared = run.result()
    return Finding(name, "published" if prepared.published else FAILED, prepared.message)
