"""The decorator that makes a flow, and what the server is told about a run."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.runtime import flow_run

from shardwright.sources.urls import public_url
from shardwright.tasks.cancellation import record_cancellation, reraise_interrupt
from shardwright.tasks.text import storable

P = ParamSpec("P")
R = TypeVar("R")


def flow(function: Callable[P, R]) -> Flow[P, R]:
    """Make a flow that names its runs, hides secrets and records Ctrl-C as Cancelled."""
    return _Flow(record_cancellation(function), flow_run_name=_run_name, persist_result=False)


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
        state = super().__call__(*args, return_state=True, **kwargs)
        reraise_interrupt(state)
        if return_state:
            return state
        # On a thread that runs an event loop, as Jupyter's does, `result` gives a coroutine.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(state.result).result()

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Hide secrets from what the server stores. The run itself gets the real values."""
        shown: dict[str, Any] = _to_json(parameters)
        for name, hide in (("mirror", public_url), ("beam_pipeline_options", _hide_flag_value)):
            if given := shown.get(name):
                shown[name] = hide(given) if isinstance(given, str) else list(map(hide, given))
        return shown


def _to_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(str(key)): _to_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set):
        return list(map(_to_json, value))
    return value if isinstance(value, int | float | None) else storable(str(value))


def _hide_flag_value(flag: str) -> str:
    name, _, value = flag.replace(" ", "=").partition("=")
    return f"{name}=..." if value else name
