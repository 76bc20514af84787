"""The local process pool.

The standard pools will not do: forking is unsafe under Prefect's threads, spawning runs the user's
script again, and one killed worker breaks the pool without saying which task it had.
"""

import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from multiprocessing.connection import Connection
from typing import Any

from shardwright.engine.executors import Task
from shardwright.engine.executors.envelope import dump_task, load_result
from shardwright.errors import ShardwrightError

_log = logging.getLogger("shardwright")
_ATTEMPTS = 3
_SECONDS_BETWEEN_TICKS = 0.5
_ONE_THREAD_EACH = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class _Worker:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-Pm", f"{__package__}.worker", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=2,  # What a definition prints must not get into --json output.
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is the parent's to handle.
                env={
                    **_ONE_THREAD_EACH,
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
                },
            )
        self.connection = Connection(ours.detach())

    def stop(self) -> int:
        self.process.kill()
        self.process.communicate()
        self.connection.close()
        return self.process.returncode


class LocalPool:
    """Runs tasks in worker processes on this machine, and retries those whose worker dies."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="shardwright-pool")
        self._idle: list[_Worker] = []
        self._workers: set[_Worker] = set()
        self._lock = threading.Lock()
        self._is_closed = False

    def run(self, tasks: Iterable[Task], tick: Callable[[], object]) -> Generator[Any, None, None]:
        running: set[Future[bytes]] = set()

        def until_at_most(count: int) -> Iterator[Any]:
            while len(running) > count:
                done, _ = wait(running, _SECONDS_BETWEEN_TICKS, FIRST_COMPLETED)
                running.difference_update(done)
                yield from (load_result(future.result()) for future in done)
                tick()

        try:
            for task in tasks:
                running.add(self._threads.submit(self._run_task, task.title, dump_task(task)))
                yield from until_at_most(self._size + 1)
            yield from until_at_most(0)
        finally:
            self._abandon(running)

    def close(self) -> None:
        self._is_closed = True
        self._threads.shutdown(cancel_futures=True)
        self._stop_workers()

    def _stop_workers(self) -> None:
        while self._workers:
            self._workers.pop().stop()
        self._idle.clear()

    def _abandon(self, running: set[Future[bytes]]) -> None:
        """Kill the tasks of a failed run, so that none writes during the next run."""
        if not running:
            return
        with self._lock:
            self._is_closed = True
            for worker in self._workers:
                worker.process.kill()
        wait([future for future in running if not future.cancel()])
        self._stop_workers()
        self._is_closed = False

    def _run_task(self, title: str, pickled: bytes) -> bytes:
        for _ in range(_ATTEMPTS):
            worker = self._free_worker()
            if worker is None:
                return b""
            try:
                worker.connection.send_bytes(pickled)
                outcome = worker.connection.recv_bytes()
            except (EOFError, OSError):
                with self._lock:
                    self._workers.discard(worker)
                status = worker.stop()
                if not self._is_closed:
                    _log.warning("A worker died (status %d) on %s.", status, title)
            else:
                self._idle.append(worker)
                return outcome
        raise ShardwrightError(
            f"Workers died {_ATTEMPTS} times on {title} (last status {status}). Status -9 most "
            "often means that memory ran out: use fewer --workers, or make the unit smaller. "
            "Finished work is kept."
        )

    def _free_worker(self) -> _Worker | None:
        with self._lock:
            if self._is_closed:
                return None
            if self._idle:
                return self._idle.pop()
            self._workers.add(worker := _Worker())
            return worker
