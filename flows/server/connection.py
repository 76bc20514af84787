"""Points Prefect at the server that is set, that `serve` runs, or that is started here."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from shardwright.engine.tuning import loading_fast
from shardwright.errors import ShardwrightError
from shardwright.flows.server import server_file
from shardwright.flows.server.process import ServerProcess, prefect_home
from shardwright.sources.urls import public_url

_log = logging.getLogger("shardwright")


@dataclass(frozen=True)
class Connection:
    api_url: str
    #: None for an embedded server.
    ui_url: str | None


@contextmanager
def connect(
    *,
    ui_port: int | None = None,
    first: Callable[[], object] = lambda: None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Iterator[Connection]:
    """With `ui_port`, a server that is started here has a UI and keeps schedules.

    Two pieces of work overlap that server's start. `first` is done before Prefect is imported, in
    any case; `meanwhile` only if there is a start to wait for.
    """
    embedded = ui_port is None
    with ExitStack() as stack:
        address = server_file.announced()
        server = refusal = None
        if not (address or os.environ.get("PREFECT_API_URL")):
            # Started on a guess: asking Prefect for its settings takes seconds.
            try:
                server = stack.enter_context(ServerProcess(embedded=embedded, port=ui_port or 0))
            except ShardwrightError as error:
                refusal = error
        first()
        if _configured_url():
            address = None
            if server:
                server.abandon()
        elif refusal:
            raise refusal
        elif server:
            new = not (prefect_home() / "prefect.db").exists()
            _log.info("Starting a Prefect server%s", " (slower the first time)" if new else "")
            server.proceed()
            meanwhile()
            server.wait_until_ready()
            address = server.address
            if not embedded:
                stack.enter_context(server_file.announcing(address))
        yield stack.enter_context(_using(address, has_ui=not (server and address and embedded)))


def _configured_url() -> str | None:
    with loading_fast():
        from prefect.settings import get_current_settings
    return get_current_settings().api.url


@contextmanager
def _using(address: str | None, *, has_ui: bool) -> Iterator[Connection]:
    import httpx
    from prefect import settings

    updates: dict[Any, str] = {}
    if address:
        updates[settings.PREFECT_API_URL] = f"{address}/api"
        updates[settings.PREFECT_UI_URL] = _current_ui(address) if has_ui else ""
        # A proxy that is meant for downloads cannot reach this machine's loopback.
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if exempt != "*":
            os.environ["no_proxy"] = ",".join(filter(None, [exempt, "127.0.0.1"]))
    with settings.temporary_settings(updates) as current:
        api_url = str(current.api.url)
        try:
            yield Connection(api_url, current.ui_url if has_ui else None)
        except (httpx.HTTPError, RuntimeError) as error:
            # Prefect wraps a failed first contact in a RuntimeError.
            cause = error if isinstance(error, httpx.HTTPError) else error.__cause__
            if not isinstance(cause, httpx.HTTPError):
                raise
            if cause.request.url.host != httpx.URL(api_url).host:
                raise
            refused = isinstance(cause, httpx.HTTPStatusError) and cause.response.status_code
            raise ShardwrightError(_complaint(public_url(api_url), refused or None)) from None


def _current_ui(address: str) -> str:
    """A link without the new UI's prefix opens the old one."""
    import httpx

    with suppress(httpx.HTTPError, ValueError):
        stated = httpx.get(f"{address}/ui-settings", trust_env=False).json()
        return address + (stated.get("v2_base_url") or "").rstrip("/")
    return address


def _complaint(url: str, status: int | None) -> str:
    if status in (401, 403):
        return (
            f"The Prefect server at {url} refused access. Set PREFECT_API_AUTH_STRING to its "
            "user:password, or PREFECT_API_KEY for Prefect Cloud."
        )
    problem = f"answered with status {status}" if status else "does not answer"
    return (
        f"The Prefect server at {url} {problem}. Start it, or correct or unset PREFECT_API_URL, "
        "and run again; finished work is kept."
    )
