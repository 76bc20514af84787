"""Shows the library's log in the Prefect UI, and each error there once, with no traceback."""

import contextvars
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from prefect.logging.handlers import APILogHandler

from shardwright.errors import ShardwrightError
from shardwright.parameter_names import with_parameter_names
from shardwright.tasks.privacy import may_share_examples, shorten_paths
from shardwright.tasks.text import storable

_FAILED = re.compile(
    r"Finished in state Failed\(.(?:Task|Flow) run encountered an exception:? (\w+)"
)
_log = logging.getLogger("shardwright")
_current: contextvars.ContextVar["_TaskLogHandler"] = contextvars.ContextVar("log handler")


class _TaskLogHandler(APILogHandler):
    """Sends one task's records. Those of a thread that has no task go to the newest task."""

    def __init__(self) -> None:
        super().__init__()
        self._context, self._pid = contextvars.copy_context(), os.getpid()
        # Any line of the library's may name an example.
        self._is_allowed = may_share_examples()

    def emit(self, record: logging.LogRecord) -> None:
        handlers = [each for each in _log.handlers if isinstance(each, _TaskLogHandler)]
        newest = handlers[-1] if handlers else self
        if self._is_allowed and os.getpid() == self._pid and _current.get(newest) is self:
            self._context.copy().run(super().emit, record)

    def format(self, record: logging.LogRecord) -> str:
        return storable(with_parameter_names(super().format(record)))


@contextmanager
def forward_logs() -> Iterator[None]:
    """Send what the library logs in the block to the running task's log."""
    if _log.level == logging.NOTSET:
        _log.setLevel(logging.INFO)
    token = _current.set(handler := _TaskLogHandler())
    _log.addHandler(handler)
    try:
        yield
    finally:
        _log.removeHandler(handler)
        _current.reset(token)


def _make_fit_to_send(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, ShardwrightError):
        # Prefect logs an error for the task, for the flow and for the process. The flow's stays.
        logged_for = vars(error).setdefault("logged_for", set())
        run = getattr(record, "flow_run_id", None)
        if record.name == "prefect.task_runs" or run in logged_for:
            return False
        logged_for.add(run)
        record.msg, record.args, record.exc_info = "%s", (str(error),), None
    text = storable(record.getMessage())
    if (failed := _FAILED.match(text)) and failed[1] in _names_of(ShardwrightError):
        text = f"Finished in state Failed ({failed[1]})"
    record.msg, record.args = text if may_share_examples() else shorten_paths(text), ()
    return True


def _names_of(kind: type) -> set[str]:
    return {kind.__name__}.union(*map(_names_of, kind.__subclasses__()))


for _name in ("prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(_name).addFilter(_make_fit_to_send)
