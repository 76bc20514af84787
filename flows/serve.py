"""`shardwright serve`: a server if none is set, the deployments, and a runner for them."""

import asyncio
import contextvars
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from shardwright import settings
from shardwright.sources.urls import public_url
from shardwright.versions.bucket import Bucket

if TYPE_CHECKING:
    from prefect.runner import Runner

_SECONDS_BETWEEN_LISTINGS = 300
_WELCOME = """\
Prefect UI: {ui}
{password}{catalogue}Deployments: {deployments}

Start a run in the UI, or in another terminal:
  export PREFECT_API_URL={api}
  prefect deployment run prepare/fashion_mnist --watch

Ctrl-C stops serving."""


def serve(schedule: str | None, port: int) -> None:
    """Register the deployments, and execute their runs until Ctrl-C."""
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "2")
    # Each run uses every core and a memory budget of its own. Prefect would start five.
    os.environ.setdefault("PREFECT_RUNNER_PROCESS_LIMIT", "2")
    # Until the runner takes the signal over, it must unwind the stack for the server to be stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    with suppress(KeyboardInterrupt):
        from prefect.runner import Runner

        from shardwright.flows.deployments import deployments
        from shardwright.flows.schedule import read_schedule
        from shardwright.flows.server import password
        from shardwright.flows.server.connection import connect
        from shardwright.tasks import catalogue

        served = deployments(schedule)
        buckets = [Bucket(settings.bucket(settings.data_dir()))]
        buckets += read_schedule(schedule).buckets if schedule else []
        with connect(ui_port=port) as server:
            runner = Runner(name="shardwright")
            for deployment in served:
                runner.add_deployment(deployment)
            is_generated = server.is_ours and not password.own_password()
            url = catalogue.update()
            welcome = _WELCOME.format(
                ui=public_url(server.ui_url or server.api_url),
                password=f"Its password is in {password.password_file()}\n" * is_generated,
                catalogue=f"The catalogue: {url}\n" if url else "",
                deployments=", ".join(each.full_name for each in served),
                api=shlex.quote(public_url(server.api_url)),
            )
            print(welcome, flush=True)
            with _repeated(partial(catalogue.update, dict.fromkeys(buckets))):
                asyncio.run(_run(runner))


@contextmanager
def _repeated(update: Callable[[], object]) -> Iterator[None]:
    """Call `update` in a thread, now and at intervals: others publish to the buckets too."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            update()
            stop.wait(_SECONDS_BETWEEN_LISTINGS)

    threading.Thread(target=contextvars.copy_context().run, args=[repeat], daemon=True).start()
    try:
        yield
    finally:
        stop.set()


async def _run(runner: "Runner") -> None:
    """Start the runner. Ctrl-C makes it cancel its runs, and does not reach them directly."""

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
