"""Running `prepare` from a terminal."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from shardwright import api, quality
from shardwright.build.preflight import preflight
from shardwright.engine.tuning import loading_fast
from shardwright.errors import ShardwrightError
from shardwright.flows.server.connection import connect
from shardwright.options import Options

if TYPE_CHECKING:
    from shardwright.flows.prepare import Prepared

# As long as Prefect waits for a busy SQLite database.
_SECONDS_TO_RECORD = 60


def run_prepare(
    dataset: str, options: Options, *, first: Callable[[], object] = lambda: None, **more: Any
) -> "Prepared":
    """`first` is called before the flow, while the server starts."""
    # The library's log tells the story; Prefect's own is in the UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with connect(first=first, meanwhile=lambda: _get_ready(dataset, options)) as connection:
        _load()
        from prefect.exceptions import Abort, Pause

        from shardwright.flows.prepare import prepare
        from shardwright.tasks.cancellation import RunCancelled

        try:
            state: Any = prepare(dataset, **asdict(options), **more, return_state=True)
        except (Abort, Pause):
            raise ShardwrightError(
                "The run was ended from the Prefect server. Run again; finished work is kept."
            ) from None
        finally:
            if connection.ui_url is None:
                _wait_until_recorded()
        if state.is_cancelled() or state.is_cancelling():
            raise RunCancelled
        prepared: Prepared = state.result()
    return prepared if connection.ui_url else replace(prepared, report_url=None)


def _get_ready(dataset: str, options: Options) -> None:

    # A misspelt name or a missing file need not wait for the server. Looking at the user's own
    # data or at a TFDS builder takes too long to do twice.
    if not (os.path.exists(dataset) or dataset.startswith("tfds:")):
        preflight(api.plan(dataset, options)).check()
    _load()


def _load() -> None:

    with loading_fast():
        import shardwright.flows.prepare  # noqa: F401

        quality.preload()


def _wait_until_recorded() -> None:
    """Task runs and logs reach the database a moment later, and this server is about to stop."""
    from prefect import get_client
    from prefect.events.worker import EventsWorker
    from prefect.exceptions import ObjectNotFound
    from prefect.logging.handlers import APILogWorker

    from shardwright.tasks.step import latest_run

    EventsWorker.drain_all()
    APILogWorker.drain_all()
    deadline = time.monotonic() + _SECONDS_TO_RECORD
    with get_client(sync_client=True) as client:
        while latest_run and time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                if (state := client.read_task_run(latest_run[0]).state) and state.is_final():
                    return
            time.sleep(0.05)
