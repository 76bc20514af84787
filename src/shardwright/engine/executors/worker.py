"""The program that each process of the local pool runs."""

import os
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from shardwright.engine.executors.envelope import perform
from shardwright.engine.tuning import tune_memory


def _die_with_parent() -> None:
    """Standard input is a pipe that only the parent holds, so it closes however that ends."""
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    tune_memory()
    threading.Thread(target=_die_with_parent, daemon=True).start()
    connection = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(perform(connection.recv_bytes()))


if __name__ == "__main__":
    main()
