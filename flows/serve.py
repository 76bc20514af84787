"""`shardwright serve`: a server if none is set, the deployments, and a runner for them."""

import asyncio
import os
import shlex
import signal
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from shardwright.flows.server.connection import Connection, connect
from shardwright.sources.urls import public_url

if TYPE_CHECKING:
    from prefect.deployments.runner import RunnerDeployment
    from prefect.runner import Runner


def serve(schedule: str | None, port: int) -> None:
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "2")
    # Each run uses every core and a memory budget of its own. Prefect would start five.
    os.environ.setdefault("PREFECT_RUNNER_PROCESS_LIMIT", "2")
    # Until the runner takes the signal over, it must unwind the stack for the server to be stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    @cache
    def gather() -> list["RunnerDeployment"]:
        from shardwright.flows.deployments import deployments

        return deployments(schedule)

    with suppress(KeyboardInterrupt), connect(ui_port=port, meanwhile=gather) as connection:
        from prefect.runner import Runner

        runner = Runner(name="shardwright")
        for deployment in gather():
            runner.add_deployment(deployment)
        print(_welcome(connection, gather()), flush=True)
        asyncio.run(_run(runner))


async def _run(runner: "Runner") -> None:
    """Ctrl-C asks the runner to cancel its runs, and reaches none of them itself."""

    def stop() -> None:
        if not runner.started and not runner.stopping:
            raise KeyboardInterrupt
        if not runner.stopping:
            runner.execute_in_background(runner.astop)

    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, stop)
    # The runs share the terminal, and inherit this thread's mask. The idle thread takes the signal.
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    await runner.start()


def _welcome(connection: Connection, deployments: list["RunnerDeployment"]) -> str:
    lines = [
        f"Prefect UI: {public_url(connection.ui_url or connection.api_url)}",
        f"Deployments: {', '.join(each.full_name for each in deployments)}",
        "",
        "Start a run in the UI, or in another terminal:",
        f"  export PREFECT_API_URL={shlex.quote(public_url(connection.api_url))}",
        "  prefect deployment run prepare/fashion_mnist --watch",
        "",
        "Ctrl-C stops serving.",
    ]
    return "\n".join(lines)
