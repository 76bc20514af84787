"""Shows a task's progress in the UI, and notices when its run is cancelled.

A thread does all the talking to the server, so that a slow or absent one never holds up the work.
"""

import contextvars
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from prefect import get_client
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.runtime import flow_run

from shardwright.progress import BYTES, Advance, console
from shardwright.sizes import format_size
from shardwright.tasks.cancellation import RunCancelled
from shardwright.tasks.text import plain

_SECONDS_BETWEEN_LOOKS = 2.0

_log = logging.getLogger("shardwright")


@dataclass
class _Stage:
    title: str
    total: int | None
    unit: str
    done: int = 0
    ended: bool = False
    artifact: UUID | None = None

    def show(self) -> None:
        percent = min(100 * self.done / self.total, 100) if self.total else 0
        whole = f" of {self._amount(self.total)}" if self.total else ""
        description = f"{plain(self.title)}: {self._amount(self.done)}{whole}"
        if self.artifact:
            update_progress_artifact(self.artifact, percent, description)
        elif not self.ended:
            self.artifact = create_progress_artifact(percent, description=description)  # type: ignore[assignment]

    def _amount(self, count: int) -> str:
        return format_size(count) if self.unit == BYTES else f"{count:,} {self.unit}"


class _Watcher:
    def __init__(self) -> None:
        self.finished = threading.Event()
        self._cancelled = False
        self._stop = _stop.get(threading.Event())
        self._stages: list[_Stage] = []
        self._lock = threading.Lock()

    def raise_if_cancelled(self) -> None:
        if self._cancelled or self._stop.is_set():
            raise RunCancelled

    @contextmanager
    def __call__(self, title: str, total: int | None, unit: str) -> Iterator[Advance]:
        stage = _Stage(title, total, unit)
        self._stages.append(stage)
        with console(title, total, unit) as on_console:

            def advance(count: int) -> None:
                self.raise_if_cancelled()
                with self._lock:
                    stage.done += count
                on_console(count)

            try:
                yield advance
                stage.total = stage.done
            finally:
                stage.ended = True

    def run(self) -> None:
        last = False
        while not last:
            last = self.finished.wait(_SECONDS_BETWEEN_LOOKS)
            try:
                if not last:  # First, because a bar that was deleted in the UI raises.
                    self._look_for_cancellation()
                self._show_stages()
            except Exception as error:
                _log.debug("Progress did not reach the Prefect server: %s", error)

    def _show_stages(self) -> None:
        for stage in list(self._stages):
            ended = stage.ended
            stage.show()
            if ended:
                self._stages.remove(stage)

    def _look_for_cancellation(self) -> None:
        """A worker ends a cancelled run with a signal, but not every run has a worker."""
        if flow_run.id:
            state = get_client(sync_client=True).read_flow_run(UUID(flow_run.id)).state
            self._cancelled = bool(state and (state.is_cancelling() or state.is_cancelled()))


_current: contextvars.ContextVar[_Watcher] = contextvars.ContextVar("watcher")
_stop: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("stop")


@contextmanager
def stoppable() -> Iterator[threading.Event]:
    """Setting the event cancels the tasks that were submitted in the block."""
    token = _stop.set(event := threading.Event())
    try:
        yield event
    finally:
        _stop.reset(token)


@contextmanager
def watch() -> Iterator[None]:
    watcher = _Watcher()
    token = _current.set(watcher)
    thread = threading.Thread(target=contextvars.copy_context().run, args=[watcher.run])
    thread.daemon = True
    thread.start()
    try:
        yield
    finally:
        _current.reset(token)
        watcher.finished.set()
        thread.join(_SECONDS_BETWEEN_LOOKS)
    watcher.raise_if_cancelled()


def progress() -> _Watcher:
    """The `Progress` of the running task."""
    return _current.get()
