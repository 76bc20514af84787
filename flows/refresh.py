"""The flow that keeps the buckets up to date."""

from prefect import get_run_logger

from shardwright.flows.base import dataset_label, flow
from shardwright.flows.prepare import prepare
from shardwright.flows.results import FAILED, Outcome, Outcomes
from shardwright.flows.schedule import read_schedule
from shardwright.options import Options
from shardwright.tasks import scheduled


@flow
def refresh(schedule: str) -> list[Outcome]:
    """Prepare and publish each scheduled dataset that is missing from its bucket or has changed.

    Args:
        schedule: The schedule file, on the machine that runs the flow.
    """
    entries, outcomes = read_schedule(schedule), Outcomes()
    for run in entries.runs:
        with outcomes.catch_failure(name := dataset_label(run)):
            if reason := scheduled.why_due(name, run["dataset"], Options.from_parameters(run)):
                get_run_logger().info("Preparing %s: %s.", name, reason)
                prepared = prepare(**run)
                outcomes.add(name, "published" if prepared.published else FAILED, prepared.message)
            else:
                outcomes.add(name, "up to date")
    return outcomes.report(entries.notify)
