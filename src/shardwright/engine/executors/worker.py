"""The program that each process of the local pool runs."""

import os
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from shardwright.engine.executors.envelope import run_task
from shardwright.engine.tuning import tune_memory


def _exit_with_parent() -> None:
    """Exit when standard input closes. Only the parent holds that pipe open."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    tune_memory()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(run_task(connection.recv_bytes()))
