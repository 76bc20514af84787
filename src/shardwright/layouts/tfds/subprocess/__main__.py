"""Answers a build's requests, one at a time, until the build is gone."""

import os
import signal
import sys
import threading
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

from shardwright.engine.tuning import loading_fast
from shardwright.errors import ShardwrightError
from shardwright.layouts.tfds import scratch
from shardwright.layouts.tfds.messages import Reply
from shardwright.layouts.tfds.subprocess import parent
from shardwright.layouts.tfds.subprocess.failures import wrap_builder_errors


def _exit_with_parent(lifeline: int, folder: str) -> None:
    """Clean up and exit when the lifeline closes. Only the parent holds it open."""
    os.read(lifeline, 1)
    scratch.remove(folder)
    os.killpg(os.getpid(), signal.SIGKILL)  # With whatever the builder started.


@cache
def _import_run() -> Any:
    with loading_fast():
        from shardwright.layouts.tfds.subprocess import run
    return run


def _serve() -> None:
    run: Any = None
    while True:
        request, arguments = parent.receive()
        try:
            with wrap_builder_errors("being loaded"):
                module = _import_run()
                if request == "describe":
                    result = module.describe(*arguments)
                elif request == "start":
                    run = module.start(*arguments)
                    result = run.outline()
                elif request == "examples":
                    result = run.examples(*arguments)
                else:
                    result, run = run.finish(), None
        except ShardwrightError as error:
            parent.send(Reply.FAILED, error)
        else:
            parent.send(Reply.DONE, result)


if __name__ == "__main__":
    connection, lifeline, folder = sys.argv[1:]
    del sys.argv[1:]  # Beam and absl read it.
    for handle in (connection, lifeline):
        os.set_inheritable(int(handle), False)
    watch = threading.Thread(target=_exit_with_parent, args=(int(lifeline), folder), daemon=True)
    watch.start()
    parent.connect(Connection(int(connection)))
    with suppress(EOFError, ConnectionError):
        _serve()
    watch.join()
