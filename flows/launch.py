"""What commands ask of a Prefect server. Prefect is imported only when it is needed."""

import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from shardwright import api
from shardwright.builds.preflight import preflight
from shardwright.engine.tuning import loading_fast
from shardwright.errors import ShardwrightError
from shardwright.options import Options
from shardwright.stores import is_remote
from shardwright.versions.bucket import Bucket

if TYPE_CHECKING:
    from shardwright.flows.prepare import Prepared


def run_prepare(dataset: str, options: Options, **more: Any) -> "Prepared":
    """Find or start a Prefect server, and run the flow there."""
    # The console shows the library's log. Prefect's own is in the UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with loading_fast():
        from shardwright.flows.server.connection import connect

    def while_server_starts() -> None:
        # A misspelt name or a missing file need not wait for the server. Looking at the user's
        # own data, at parents or at a TFDS builder takes too long to do twice.
        if not (
            os.path.exists(dataset) or is_remote(dataset) or dataset.startswith(("tfds:", "from:"))
        ):
            preflight(api.plan(dataset, options)).check()
        with loading_fast():
            from shardwright.flows.prepare import load_gate
        load_gate()

    with connect(meanwhile=while_server_starts) as server:
        # With a running server, the gate's libraries load while the shards are written.
        with loading_fast():
            from prefect.exceptions import Abort, Pause

            from shardwright.flows.prepare import prepare
            from shardwright.tasks.cancellation import RunCancelled
            from shardwright.tasks.step import wait_until_recorded

        try:
            state: Any = prepare(dataset, **asdict(options), **more, return_state=True)
        except (Abort, Pause):
            raise ShardwrightError(
                "The run was ended from the Prefect server. Run again; finished work is kept."
            ) from None
        finally:
            if server.ui_url is None:  # An embedded server is about to stop.
                wait_until_recorded()
        if state.is_cancelled() or state.is_cancelling():
            raise RunCancelled
        prepared: Prepared = state.result()
    return prepared


def update_catalogue(bucket: Bucket) -> None:
    """Update the catalogue if a server is running. None is started for that."""
    from shardwright.flows.server.connection import connect, has_server

    if has_server():
        from shardwright.tasks import catalogue

        with connect():
            catalogue.update_if_listed(bucket)
