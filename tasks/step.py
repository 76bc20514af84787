"""The decorator that makes a task, with retries, logs and live progress."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast
from uuid import UUID

from prefect import Task, get_client
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.exceptions import ObjectNotFound
from prefect.futures import PrefectFuture
from prefect.logging.handlers import APILogHandler
from prefect.runtime import task_run

from shardwright.errors import ShardwrightError, TransientError, UsageError, from_os_error
from shardwright.tasks.cancellation import RunCancelled, record_cancellation, reraise_interrupt
from shardwright.tasks.logs import forward_logs
from shardwright.tasks.privacy import original_error, reword_errors
from shardwright.tasks.progress import report_progress, stop_request

P = ParamSpec("P")
R = TypeVar("R")

_RETRY_SETTING = "SHARDWRIGHT_RETRY_DELAYS"
_RETRY_DELAYS = "5,20,60,180"
_SECONDS_TO_RECORD = 60  # As long as Prefect waits for a busy SQLite database.

#: The id of the task run that ended last in this process.
_last_run: deque[UUID] = deque(maxlen=1)
_log = logging.getLogger("shardwright")


def step(name: str, run_name: str | None = None) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a task. `run_name` may name the function's arguments in braces."""

    def decorate(function: Callable[P, R]) -> Task[P, R]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            with forward_logs(), report_progress():
                try:
                    return function(*args, **kwargs)
                except OSError as error:
                    raise from_os_error(error) from error
                finally:
                    _last_run.append(UUID(task_run.id))

        delays = _retry_delays()
        return _Task(
            reword_errors(record_cancellation(run)),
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


@contextmanager
def in_background(task: Task[..., R], *args: Any) -> Iterator[PrefectFuture[R]]:
    """Run a task in a thread. The block's end waits for it; an error in the block cancels it."""
    token = stop_request.set(stop := threading.Event())
    future = task.submit(*args)
    stop_request.reset(token)
    try:
        yield future
        wait_for(future)
    finally:
        stop.set()
        future.wait()


def wait_for(future: PrefectFuture[Any]) -> None:
    """Wait for a task, and raise if it failed or was cancelled."""
    future.wait()
    _result(future.state)


def wait_until_recorded() -> None:
    """Wait until the server has stored the logs and task runs, which Prefect sends later."""
    APILogHandler().flush()
    deadline = time.monotonic() + _SECONDS_TO_RECORD
    with get_client(sync_client=True) as client:
        while _last_run and time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                if (state := client.read_task_run(_last_run[0]).state) and state.is_final():
                    return
            time.sleep(0.05)


class _Task(Task[P, R]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _result(super().__call__(*args, return_state=True, **kwargs))


def _result(state: State[Any]) -> Any:
    """Give a task's result. A cancelled task ends its flow, where Prefect would go on."""
    reraise_interrupt(state)
    if state.is_cancelled():
        raise RunCancelled
    try:
        return state.result()
    except ShardwrightError as error:
        original = original_error(error)
    raise cast(Exception, original)


def _is_transient(task: Task[..., Any], run: TaskRun, state: State[Any]) -> bool:
    if transient := isinstance(error := original_error(state.data), TransientError):
        _log.warning("%s will be tried again: %s", task.name, error)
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
