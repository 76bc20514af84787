"""Starting and talking to the process that runs TFDS. Idle ones are reused, as a start is slow."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from shardwright.definition import Fetch
from shardwright.errors import ShardwrightError
from shardwright.layouts.tfds import scratch
from shardwright.layouts.tfds.messages import Reply

_SECONDS_KEPT = 20.0
_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "HIP_VISIBLE_DEVICES": "-1",
    "JAX_PLATFORMS": "cpu",
    "TPU_LOAD_LIBRARY": "0",
    # Many builders number the members of a set, whose order would differ from run to run.
    "PYTHONHASHSEED": "0",
}


class BuilderProcess:
    """A subprocess that has TFDS loaded and answers requests."""

    def __init__(self, owner: object) -> None:
        #: None while it has run only TFDS's own code, so that any catalogue builder may use it.
        self.owner = owner
        #: False from a request until its last reply.
        self.is_idle = True
        folder = tempfile.mkdtemp(prefix="shardwright-tfds-")
        self._connection, theirs = Pipe()
        watched, lifeline = Pipe(duplex=False)
        handles = [theirs.fileno(), watched.fileno()]
        program = [sys.executable, "-P", "-u", "-m", f"{__package__}.subprocess"]
        with theirs, watched:
            self._process = subprocess.Popen(
                [*program, *map(str, handles), folder],
                stdin=subprocess.DEVNULL,
                stdout=2,  # What a builder prints must not get into --json output.
                pass_fds=handles,
                env={"TF_CPP_MIN_LOG_LEVEL": "3", **os.environ, **_ENVIRONMENT, "TMPDIR": folder},
                start_new_session=True,
            )
        self.end = weakref.finalize(
            self, _end, os.getpid(), self._process, folder, self._connection, lifeline
        )

    @property
    def is_ready(self) -> bool:
        """Whether it is alive and can take a request."""
        return self.is_idle and self.end.alive and self._process.poll() is None

    def ask(self, request: str, *arguments: Any, fetch: Fetch | None = None) -> Any:
        """Send a request that gives no examples, and return its result."""
        [result] = self.stream(request, *arguments, fetch=fetch)
        return result

    def stream(self, request: str, *arguments: Any, fetch: Fetch | None) -> Iterator[Any]:
        """Send a request, and yield its batches of examples and then its result.

        Stopping before the result kills the process, since nothing else can interrupt a builder.
        """
        self.is_idle = False
        fetch_error: ShardwrightError | None = None
        try:
            self._send((request, arguments))
            while True:
                kind, content = self._receive()
                if kind is Reply.EXAMPLES:
                    yield content
                elif kind is Reply.FETCH and fetch:
                    try:
                        self._send(fetch(content))
                    except ShardwrightError as error:
                        fetch_error = error
                        self._send(None)
                else:
                    self.is_idle = True
                    if kind is Reply.FAILED:
                        raise fetch_error or content
                    break
        finally:
            if not self.is_idle:
                self.end()
        yield content

    def _send(self, message: object) -> None:
        with suppress(ConnectionError):  # The next receive says what happened.
            self._connection.send(message)

    def _receive(self) -> Any:
        with suppress(EOFError, OSError):
            # Processes that the builder forked may hold the pipe open after its own has died.
            while not self._connection.poll(1):
                if self._process.poll() is not None:
                    raise EOFError
            return self._connection.recv()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        status = self._process.returncode
        if status == -signal.SIGKILL:
            how = "was killed, which often means that memory ran out"
        else:
            how = f"ended with status {status}; its own output, above, may say why"
        raise ShardwrightError(f"The TFDS builder's process {how}. Finished work is kept.")


def _end(parent: int, process: subprocess.Popen[bytes], folder: str, *pipes: Connection) -> None:
    if os.getpid() != parent:
        return
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    for pipe in pipes:
        pipe.close()
    scratch.remove(folder)


_lock = threading.Lock()
_kept: dict[BuilderProcess, threading.Timer] = {}


def acquire(owner: object) -> BuilderProcess:
    """Take an idle process of this owner, or start a new one."""
    with _lock:
        for process, timer in list(_kept.items()):
            if process.owner is owner and process.is_ready:
                timer.cancel()
                del _kept[process]
                return process
    return BuilderProcess(owner)


def release(process: BuilderProcess) -> None:
    """Keep an idle process for the next `acquire`, and end it if none comes soon."""
    timer = threading.Timer(_SECONDS_KEPT, _drop, [process])
    timer.daemon = True
    with _lock:
        _kept[process] = timer
    timer.start()


def _drop(process: BuilderProcess) -> None:
    with _lock:
        if _kept.get(process) is threading.current_thread():
            del _kept[process]
            process.end()
