"""What the flows have in common."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from pydantic_core import to_jsonable_python

from shardwright.sources.urls import public_url
from shardwright.tasks.cancellation import ending_cancelled, pass_on_interrupt
from shardwright.tasks.text import storable

P = ParamSpec("P")
R = TypeVar("R")


class _Flow(Flow[P, R]):
    def __call__(self, *args: Any, return_state: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        state = super().__call__(*args, return_state=True, **kwargs)
        pass_on_interrupt(state)
        return state if return_state else state.result()

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What the server stores and shows. The run itself gets the real values."""
        # Prefect's own way imports FastAPI.
        shown: dict[str, Any] = to_jsonable_python(_storable(parameters), serialize_unknown=True)
        for name, hide in (("mirror", public_url), ("beam_pipeline_options", _flag_names)):
            if given := shown.get(name):
                shown[name] = hide(given) if isinstance(given, str) else list(map(hide, given))
        return shown


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_storable(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_storable, value))
    return storable(value) if isinstance(value, str) else value


def _flag_names(flags: str) -> str:
    name, _, value = flags.replace(" ", "=").partition("=")
    return f"{name}=..." if value else name


def flow(run_name: str | Callable[[], str]) -> Callable[[Callable[P, R]], Flow[P, R]]:
    def decorate(function: Callable[P, R]) -> Flow[P, R]:
        return _Flow(ending_cancelled(function), flow_run_name=run_name, persist_result=False)

    return decorate
