"""What every task has in common: retries, logs and live progress."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.futures import PrefectFuture
from prefect.runtime import task_run

from shardwright.errors import TransientError, UsageError, from_os_error
from shardwright.tasks import logs, progress
from shardwright.tasks.cancellation import RunCancelled, ending_cancelled, pass_on_interrupt

P = ParamSpec("P")
R = TypeVar("R")

_RETRY_SETTING = "SHARDWRIGHT_RETRY_DELAYS"
_RETRY_DELAYS = "5,20,60,180"

#: The id of the task run that ended last in this process.
latest_run: deque[UUID] = deque(maxlen=1)

_log = logging.getLogger("shardwright")


class _Step(Task[P, R]):
    def __call__(self, *args: Any, return_state: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        """A cancelled task ends its flow."""
        state = super().__call__(*args, return_state=True, **kwargs)
        _raise_if_cancelled(state)
        return state if return_state else state.result()


@contextmanager
def alongside(task: Task[..., R], *args: Any) -> Iterator[PrefectFuture[R]]:
    """Run a task in a thread. The block's end waits for it; an error in the block cancels it."""
    with progress.stoppable() as stop:
        future = task.submit(*args)
    try:
        yield future
        finish(future)
    finally:
        stop.set()
        future.wait()


def finish(future: PrefectFuture[Any]) -> None:
    future.wait()
    _raise_if_cancelled(future.state)
    future.result()


def _raise_if_cancelled(state: State[Any]) -> None:
    pass_on_interrupt(state)
    if state.is_cancelled():
        raise RunCancelled


def step(name: str, run_name: str | None = None) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a task. `run_name` may name the function's arguments in braces."""

    def decorate(function: Callable[P, R]) -> Task[P, R]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            with logs.sent_to_prefect(), progress.watch():
                try:
                    return function(*args, **kwargs)
                except OSError as error:
                    raise from_os_error(error) from error
                finally:
                    latest_run.append(UUID(task_run.id))

        delays = _retry_delays()
        return _Step(
            ending_cancelled(run),
            name=name,
            task_run_name=run_name or name,
            retries=len(delays),
            retry_delay_seconds=delays,
            retry_jitter_factor=0.2,
            retry_condition_fn=_is_transient,
            # The library keeps its own checkpoints, and checks them against the files.
            cache_policy=NO_CACHE,
            persist_result=False,
        )

    return decorate


def _is_transient(task: Task[..., Any], run: TaskRun, state: State[Any]) -> bool:
    if transient := isinstance(state.data, TransientError):
        _log.warning("%s will be tried again: %s", task.name, state.data)
    return transient


def _retry_delays() -> list[float]:
    text = os.environ.get(_RETRY_SETTING) or _RETRY_DELAYS
    try:
        delays = [float(part) for part in text.split(",")]
    except ValueError:
        delays = []
    if not 0 < len(delays) <= 50 or not all(0 <= delay <= 86_400 for delay in delays):
        raise UsageError(
            f"{_RETRY_SETTING} is {text!r}. Give the seconds to wait before each retry, as in "
            f"{_RETRY_DELAYS}."
        )
    return delays
