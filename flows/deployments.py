"""The deployments that `shardwright serve` registers and runs."""

import os
from functools import partial

from prefect.deployments.runner import RunnerDeployment
from prefect.types.entrypoint import EntrypointType

from shardwright import catalog
from shardwright.flows.audit import audit
from shardwright.flows.prepare import prepare
from shardwright.flows.refresh import refresh
from shardwright.flows.schedule import read_schedule

# Stopping `serve` pauses its deployments, so starting it must undo that.
_deploy = partial(
    RunnerDeployment.from_flow, paused=False, entrypoint_type=EntrypointType.MODULE_PATH
)


def deployments(schedule: str | None) -> list[RunnerDeployment]:
    """List `prepare/any`, `prepare/NAME` for each known dataset, and the scheduled flows."""
    found = [_deploy(prepare, "any")]
    for name, definition in catalog.available().items():
        about = definition.description
        found.append(_deploy(prepare, name, parameters={"dataset": name}, description=about))
    if schedule is not None:
        crons, parameters = read_schedule(schedule).crons, {"schedule": os.path.abspath(schedule)}
        for flow in (refresh, audit):
            when = [crons[flow.name]] if flow.name in crons else []
            found.append(_deploy(flow, "scheduled", parameters=parameters, schedules=when))
    return found
