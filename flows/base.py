"""The decorator that makes a flow, and what the server is told about a run."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from shardwright.flows.server.connection import connect
from shardwright.options import conceal_options
from shardwright.sources.urls import public_url
from shardwright.tasks.cancellation import record_cancellation, reraise_interrupt
from shardwright.tasks.privacy import may_share_examples, original_error, reword_errors
from shardwright.tasks.step import wait_until_recorded
from shardwright.tasks.text import storable

P = ParamSpec("P")
R = TypeVar("R")

_HIDDEN = "..."
#: Parameters whose text holds no path, key or secret.
_PLAIN = ("split", "as_name", "file_format", "memory", "executor", "accept", "drop")


def flow(function: Callable[P, R]) -> Flow[P, R]:
    """Make a flow that names its runs, hides secrets and records Ctrl-C as Cancelled."""
    body = reword_errors(record_cancellation(function))
    return _Flow(body, flow_run_name=_run_name, persist_result=False)


def dataset_label(parameters: Mapping[str, Any]) -> str:
    """Name what `prepare` is asked for, as in `imagenet2012 train[:1%]` or `photos as pets`."""
    dataset = public_url(str(parameters["dataset"]))
    if os.path.isabs(dataset):
        dataset = os.path.basename(dataset.rstrip("/"))
    split = parameters.get("split") or []
    words = [dataset, *([split] if isinstance(split, str) else split)]
    if as_name := parameters.get("as_name"):
        words += ["as", as_name]
    return storable(" ".join(words))


def _run_name() -> str:
    if "dataset" in flow_run.parameters:
        return dataset_label(flow_run.parameters)
    return f"{flow_run.flow_name} {flow_run.scheduled_start_time:%Y-%m-%d %H:%M} UTC"


class _Flow(Flow[P, R]):
    def __call__(self, *args: Any, return_state: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        with _server():
            state = super().__call__(*args, return_state=True, **kwargs)
        reraise_interrupt(state)
        # On a thread that runs an event loop, as Jupyter's does, `result` gives a coroutine.
        with ThreadPoolExecutor(1) as thread:
            if state.is_failed():
                error = thread.submit(state.result, raise_on_failure=False).result()
                state = state.model_copy(update={"data": original_error(error)})
            return state if return_state else thread.submit(state.result).result()

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Hide secrets from what the server stores. The run itself gets the real values."""
        shown: dict[str, Any] = _to_json(parameters)
        for name, value in shown.items():
            if isinstance(value, dict):
                shown[name] = conceal_options(value, defaults={})
            elif isinstance(value, list):
                shown[name] = [_public_form(name, each) for each in value]
            else:
                shown[name] = _public_form(name, value)
        return shown


@contextmanager
def _server() -> Iterator[None]:
    """Find or start a server if none is set. The one that Prefect would start has no password."""
    if get_current_settings().api.url:
        yield
        return
    with connect():
        try:
            yield
        finally:
            wait_until_recorded()


def _public_form(parameter: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if parameter == "beam_pipeline_options":
        return _hide_flag_value(value)
    if parameter in _PLAIN or may_share_examples():
        return public_url(value)
    return dataset_label({"dataset": value}) if parameter == "dataset" else _HIDDEN


def _to_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(str(key)): _to_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set):
        return list(map(_to_json, value))
    return value if isinstance(value, int | float | None) else storable(str(value))


def _hide_flag_value(flag: str) -> str:
    name, _, value = flag.replace(" ", "=").partition("=")
    return f"{name}={_HIDDEN}" if value else name
