"""Progress of long steps: bars on a terminal, plain log lines elsewhere."""

import logging
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from shardwright.sizes import format_size

Advance = Callable[[int], object]
BYTES = "B"

_log = logging.getLogger("shardwright")
_SECONDS_BETWEEN_LINES = 10.0


class Progress(Protocol):
    """Opens a stage of work, and gives the function that counts it."""

    def __call__(self, title: str, total: int | None, unit: str) -> AbstractContextManager[Advance]:
        """Open a stage. The function it yields adds to the count, from any thread.

        That function may raise, which is how a cancelled run stops a long step.
        """


def console(title: str, total: int | None, unit: str) -> AbstractContextManager[Advance]:
    """Show a bar on a terminal and in a notebook, and log lines elsewhere."""
    return (_bar if sys.stderr.isatty() or _in_notebook() else log_lines)(title, total, unit)


def _in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel.")


@contextmanager
def silent(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Show nothing."""
    yield lambda amount: None


@contextmanager
def _bar(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    from tqdm import tqdm

    suffix = unit if unit == BYTES else f" {unit}"
    columns, rows = shutil.get_terminal_size()  # tqdm draws nothing where a terminal says 0 by 0.
    with tqdm(
        desc=title,
        total=total,
        unit=suffix,
        unit_scale=unit == BYTES,
        ncols=columns - 1,
        nrows=rows,
        delay=_in_notebook(),  # There, only a stage that takes over a second is worth a line.
    ) as bar:
        yield bar.update


@contextmanager
def log_lines(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Log a line every few seconds, and one at the end."""
    lock = threading.Lock()
    started = last_line = time.monotonic()
    done = 0

    def amount(count: float) -> str:
        if unit == BYTES:
            return format_size(count)
        return f"{count:,.0f} {unit.removesuffix('s') if round(count) == 1 else unit}"

    def advance(count: int) -> None:
        nonlocal done, last_line
        with lock:
            done += count
            now = time.monotonic()
            if now - last_line < _SECONDS_BETWEEN_LINES or not done:
                return
            last_line = now
        rate = done / (now - started)
        rest = f" of {amount(total)}, {max(total - done, 0) / rate:.0f} s left" if total else ""
        _log.info("%s: %s%s (%s/s)", title, amount(done), rest, amount(rate))

    yield advance
    _log.info("%s: %s in %.1f s", title, amount(done), time.monotonic() - started)
