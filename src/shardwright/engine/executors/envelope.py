"""Tasks and their outcomes as bytes."""

import pickle
from typing import Any

import cloudpickle

from shardwright.engine.executors import Task
from shardwright.engine.user_errors import explain
from shardwright.errors import DefinitionError, ShardwrightError


def seal(task: Task) -> bytes:
    try:
        return bytes(cloudpickle.dumps(task, 5))
    except (TypeError, pickle.PicklingError) as error:
        raise DefinitionError(
            f"Cannot send {task.title} to a worker: {error}. Open files and connections inside "
            "`items` and `example`, not before."
        ) from None


def perform(sealed: bytes) -> bytes:
    title = "a task"
    try:
        title, run = pickle.loads(sealed)
        outcome = run()
    except Exception as error:
        outcome = explain(error, f"working on {title}")
    return bytes(cloudpickle.dumps(outcome, 5))


def result_of(outcome: bytes) -> Any:
    result = pickle.loads(outcome)
    if isinstance(result, ShardwrightError):
        raise result
    return result
