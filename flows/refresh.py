"""The flow that keeps the buckets up to date."""

from typing import Any

from prefect import get_run_logger

from shardwright.builds.due import Due
from shardwright.errors import GateError, WithdrawnError
from shardwright.flows.base import dataset_label, flow
from shardwright.flows.prepare import prepare
from shardwright.flows.results import FAILED, WITHDRAWN, Outcome, Outcomes
from shardwright.flows.schedule import read_schedule
from shardwright.options import GateOptions, Options
from shardwright.tasks import catalogue, scheduled

_UP_TO_DATE = "up to date"


@flow
def refresh(schedule: str) -> list[Outcome]:
    """Prepare and publish each scheduled dataset that is missing from its bucket or has changed.

    Args:
        schedule: The schedule file, on the machine that runs the flow.
    """
    entries, outcomes = read_schedule(schedule), Outcomes()
    for run, keep in zip(entries.runs, entries.keeps, strict=True):
        with outcomes.catch_failure(name := dataset_label(run)):
            options, gate = Options.from_parameters(run), GateOptions.from_parameters(run)
            due = scheduled.check_due(name, run["dataset"], options, gate)
            if not isinstance(due, Due):
                outcomes.add(name, WITHDRAWN, due)
                continue
            if due.reason:
                _prepare(name, run, due, outcomes)
            else:
                outcomes.add(name, _UP_TO_DATE)
            if keep:
                scheduled.free_old_versions(name, due.job, keep)
    catalogue.update_in_run(entries.buckets)
    return outcomes.report(entries.notify)


def _prepare(name: str, run: dict[str, Any], due: Due, outcomes: Outcomes) -> None:
    get_run_logger().info("Preparing %s: %s.", name, due.reason)
    try:
        prepared = prepare(**run)
    except GateError as error:
        due.remember(error)
        raise
    except WithdrawnError as error:
        due.remember(error)
        outcomes.add(name, WITHDRAWN, str(error))
        return
    if prepared.published in due.published:  # The input was touched, and gives the same content.
        outcomes.add(name, _UP_TO_DATE, prepared.message)
    else:
        result = "published" if prepared.published else FAILED
        outcomes.add(name, result, prepared.message, prepared.warnings)
