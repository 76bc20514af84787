"""Pickling tasks and their outcomes, to pass them between processes."""

import pickle
from typing import Any

import cloudpickle

from shardwright.engine.executors import Task
from shardwright.engine.user_errors import translate_error
from shardwright.errors import DefinitionError, ShardwrightError


def dump_task(task: Task) -> bytes:
    """Pickle a task, with the definition's code if a worker cannot import it."""
    try:
        return bytes(cloudpickle.dumps(task, 5))
    except (TypeError, pickle.PicklingError) as error:
        raise DefinitionError(
            f"Cannot send {task.title} to a worker: {error}. Open files and connections inside "
            "`items` and `example`, not before."
        ) from None


def run_task(pickled: bytes) -> bytes:
    """Run a pickled task, and pickle its result or its error."""
    title = "a task"
    try:
        title, run = pickle.loads(pickled)
        outcome = run()
    except Exception as error:
        outcome = translate_error(error, f"working on {title}")
    return bytes(cloudpickle.dumps(outcome, 5))


def load_result(outcome: bytes) -> Any:
    """Unpickle an outcome: return the result, or raise the error."""
    result = pickle.loads(outcome)
    if isinstance(result, ShardwrightError):
        raise result
    return result
