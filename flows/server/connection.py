"""Points Prefect at a server: the configured one, that of `serve`, or one started here."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import httpx
from prefect import settings

from shardwright.errors import ShardwrightError
from shardwright.flows.server import password, server_file
from shardwright.flows.server.process import start_server
from shardwright.sources.urls import public_url


class ServerUrls(NamedTuple):
    """Where a server answers. An embedded one has no UI."""

    api_url: str
    ui_url: str | None
    #: Whether it was started here or by `serve`, and so asks for `password.read_password()`.
    is_ours: bool


def has_server() -> bool:
    """Tell whether `connect` would find a server, and so start none."""
    return bool(settings.get_current_settings().api.url or server_file.read_address())


@contextmanager
def connect(
    *, ui_port: int | None = None, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[ServerUrls]:
    """Use a server for the block, and start one if there is none.

    That one has a UI and keeps schedules if `ui_port` is given. `meanwhile` is called as it loads.
    """
    with ExitStack() as stack:
        embedded, is_ours = False, not settings.get_current_settings().api.url
        if is_ours:
            if not (address := server_file.read_address()):
                embedded = ui_port is None
                server = start_server(embedded=embedded, port=ui_port or 0, meanwhile=meanwhile)
                address = stack.enter_context(server)
                if not embedded:
                    stack.enter_context(server_file.announce(address))
                    stack.enter_context(password.in_profile(password.read_password()))
            stack.enter_context(settings.temporary_settings(_local_settings(address, embedded)))
        current = settings.get_current_settings()
        if not is_ours and current.api.url == f"{current.ui_url}/api":  # Prefect's own guess.
            found: dict[Any, str] = {settings.PREFECT_UI_URL: _ui_url(str(current.ui_url))}
            current = stack.enter_context(settings.temporary_settings(found))
        api_url = str(current.api.url)
        try:
            yield ServerUrls(api_url, None if embedded else current.ui_url, is_ours)
        except (httpx.HTTPError, RuntimeError) as error:
            # Prefect wraps a failed first contact in a RuntimeError.
            cause = error if isinstance(error, httpx.HTTPError) else error.__cause__
            host = cause.request.url.host if isinstance(cause, httpx.HTTPError) else None
            if host == httpx.URL(api_url).host:
                raise _server_error(public_url(api_url), cause) from None
            raise


def _local_settings(address: str, embedded: bool) -> dict[Any, str]:
    # A proxy that is meant for downloads cannot reach this machine's loopback.
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if exempt != "*":
        os.environ["no_proxy"] = ",".join(filter(None, [exempt, "127.0.0.1"]))
    return {
        settings.PREFECT_API_URL: f"{address}/api",
        settings.PREFECT_API_AUTH_STRING: password.read_password(),
        settings.PREFECT_UI_URL: "" if embedded else _ui_url(address),
    }


def _ui_url(address: str) -> str:
    """Give the address of a server's current UI. A link without its prefix opens the old one."""
    with suppress(httpx.HTTPError, ValueError):
        prefix = httpx.get(f"{address}/ui-settings", trust_env=False).json().get("v2_base_url")
        return address + (prefix or "").rstrip("/")
    return address


def _server_error(url: str, cause: BaseException | None) -> ShardwrightError:
    status = cause.response.status_code if isinstance(cause, httpx.HTTPStatusError) else None
    if status in (401, 403):
        return ShardwrightError(
            f"The Prefect server at {url} refused access. Set PREFECT_API_AUTH_STRING to its "
            "user:password, or PREFECT_API_KEY for Prefect Cloud."
        )
    problem = f"answered with status {status}" if status else "does not answer"
    return ShardwrightError(
        f"The Prefect server at {url} {problem}. Start it, or correct or unset PREFECT_API_URL, "
        "and run again; finished work is kept."
    )
