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
from prefect.client.schemas.objects import StateType
from prefect.runtime import flow_run

from shardwright.progress import BYTES, Advance, Progress, console
from shardwright.sizes import format_size
from shardwright.tasks import artifacts
from shardwright.tasks.cancellation import RunCancelled
from shardwright.tasks.text import escape_markdown

_POLL_SECONDS = 2.0

#: A task stops when the event is set that this held as the task was submitted.
stop_request: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("stop request")
_current: contextvars.ContextVar[Progress] = contextvars.ContextVar("progress")
_log = logging.getLogger("shardwright")


@dataclass
class _ProgressBar:
    title: str
    total: int | None
    unit: str
    done: int = 0
    ended: bool = False
    artifact: UUID | None = None

    def show(self) -> None:
        percent = min(100 * self.done / self.total, 100) if self.total else 0
        whole = f" of {self._amount(self.total)}" if self.total else ""
        description = f"{escape_markdown(self.title)}: {self._amount(self.done)}{whole}"
        if self.artifact:
            update_progress_artifact(self.artifact, percent, description)
        else:
            self.artifact = create_progress_artifact(percent, description=description)  # type: ignore[assignment]

    def _amount(self, count: int) -> str:
        return format_size(count) if self.unit == BYTES else f"{count:,} {self.unit}"


class _TaskProgress:
    def __init__(self) -> None:
        self.finished = threading.Event()
        self._cancelled = False
        self._stop_request = stop_request.get(threading.Event())
        self._bars: list[_ProgressBar] = []
        self._lock = threading.Lock()

    def raise_if_cancelled(self) -> None:
        if self._cancelled or self._stop_request.is_set():
            raise RunCancelled

    @contextmanager
    def __call__(self, title: str, total: int | None, unit: str) -> Iterator[Advance]:
        self._bars.append(bar := _ProgressBar(title, total, unit))
        with console(title, total, unit) as advance_console:

            def advance(count: int) -> None:
                self.raise_if_cancelled()
                with self._lock:
                    bar.done += count
                advance_console(count)

            try:
                yield advance
            finally:
                bar.ended = True

    def poll(self) -> None:
        finished = False
        while not finished:
            finished = self.finished.wait(_POLL_SECONDS)
            try:
                # A Prefect worker ends a cancelled run with a signal, but not every run has one.
                # This comes first, because showing a bar that was deleted in the UI raises.
                if flow_run.id and not finished:
                    run = get_client(sync_client=True).read_flow_run(UUID(flow_run.id))
                    self._cancelled = run.state_type in (StateType.CANCELLING, StateType.CANCELLED)
                for bar in list(self._bars):
                    if not bar.ended:
                        bar.show()
                        continue
                    if bar.artifact:  # A finished bar would only stand before the run's report.
                        artifacts.delete(str(bar.artifact))
                    self._bars.remove(bar)
            except Exception as error:
                _log.debug("Progress did not reach the Prefect server: %s", error)


@contextmanager
def report_progress() -> Iterator[None]:
    """Give the block a `progress()`, and raise after it if the run was cancelled."""
    token = _current.set(current := _TaskProgress())
    context = contextvars.copy_context()
    thread = threading.Thread(target=context.run, args=[current.poll], daemon=True)
    thread.start()
    try:
        yield
    finally:
        _current.reset(token)
        current.finished.set()
        thread.join(_POLL_SECONDS)
    current.raise_if_cancelled()


def progress() -> Progress:
    """Give the `Progress` of the running task."""
    return _current.get()
