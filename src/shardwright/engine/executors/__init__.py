"""Executors run the engine's tasks in parallel: in a local process pool, or on Beam."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")


class Task(NamedTuple):
    """A call to make in a worker."""

    #: Names the task in error messages.
    title: str
    #: Must be idempotent. It is small once pickled, unless it holds a sequential unit's batch.
    run: Callable[[], Any]


class Executor(Protocol):
    """Runs tasks in worker processes."""

    def run(self, tasks: Iterable[Task], tick: Callable[[], object]) -> Iterator[Any]:
        """Yield results as they finish, taking tasks only as they are needed.

        `tick` is called while waiting, and may raise to stop the run.
        """

    def close(self) -> None:
        """Stop the workers and remove temporary files."""


def numbered(number: int, call: Callable[[], T]) -> tuple[int, T]:
    """Give a call's result with its number, since an executor yields results as they finish."""
    return number, call()
