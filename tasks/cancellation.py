"""Makes a run that was stopped on purpose end Cancelled, where Prefect would say Crashed."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar, cast

from prefect.client.schemas.objects import State
from prefect.states import Cancelled

from shardwright.errors import ShardwrightError
from shardwright.tasks.text import storable

P = ParamSpec("P")
R = TypeVar("R")

_INTERRUPTED = "The run was stopped with Ctrl-C. Finished work is kept."


class RunCancelled(ShardwrightError):
    """The run was cancelled from the Prefect server."""

    def __init__(self, message: str = "The run was cancelled. Finished work is kept.") -> None:
        super().__init__(message)


def record_cancellation(function: Callable[P, R]) -> Callable[P, R]:
    """Wrap the body of a task or flow, so that it returns a Cancelled state when it is stopped."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except KeyboardInterrupt:
            return cast(R, Cancelled(message=_INTERRUPTED))
        except RunCancelled as error:
            return cast(R, Cancelled(message=str(error)))
        except ShardwrightError as error:
            error.args = (storable(str(error)),)  # It becomes the message of the Failed state.
            raise

    return run


def reraise_interrupt(state: State[R]) -> None:
    """Pass a Ctrl-C on to the caller, now that the state is recorded."""
    if state.is_cancelled() and state.message == _INTERRUPTED:
        raise KeyboardInterrupt
