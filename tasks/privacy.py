"""What a Prefect server may be told: one off this machine gets verdicts and counts by default."""

import ipaddress
import logging
import os
import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar
from urllib.parse import urlsplit

from prefect.runtime import deployment
from prefect.settings import get_current_settings

from shardwright.errors import ShardwrightError
from shardwright.tasks.cancellation import RunCancelled

P = ParamSpec("P")
R = TypeVar("R")

SETTING = "SHARDWRIGHT_SHARE_EXAMPLES"
WITHHELD = (
    "Details may name examples, so they stay on the machine that ran the flow. To send them to "
    f"this server, set {SETTING}=true there."
)

_ABSOLUTE_PATH = re.compile(r"""(?<![^\s'"`(\[=*])(?:file://)?(/[^\s/]+)/[^\s'"`|<]+""")
_log = logging.getLogger("shardwright")


def may_share_examples() -> bool:
    """Tell whether the server may be sent thumbnails, keys and texts that could hold them."""
    if chosen := os.environ.get(SETTING):
        return chosen.lower() in ("true", "1", "yes")
    host = urlsplit(get_current_settings().api.url or "//localhost").hostname
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def shorten_paths(text: str) -> str:
    """Cut each local path in a text to its last part, or to the version that it leads to."""

    def shorten(match: re.Match[str]) -> str:
        if not os.path.isdir(match[1]):
            return match[0]
        version = re.search(r"/[^/]+/\d+\.\d+\.\d+(/.*|\W*)$", match[0])
        return "..." + (version[0] if version else "/" + os.path.basename(match[0].rstrip("/")))

    return _ABSOLUTE_PATH.sub(shorten, text)


class WithheldError(ShardwrightError):
    """What Prefect records in place of an error whose text the server may not see."""

    def __init__(self, original: Exception) -> None:
        super().__init__(f"{type(original).__name__}. {WITHHELD}")
        self.original = original


def withhold_errors(function: Callable[P, R]) -> Callable[P, R]:
    """Wrap the body of a task or flow, so that its errors reach only a server that may see them."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if isinstance(error, RunCancelled) or may_share_examples():
                raise
            # A deployment's run has no caller to raise it to, so its worker prints it.
            if deployment.id and not getattr(error, "is_printed", False):
                _log.error("%s", error, exc_info=not isinstance(error, ShardwrightError))
                error.is_printed = True  # type: ignore[attr-defined]
            raise WithheldError(error) from None

    return run


def original_error(error: object) -> object:
    """Give the error that a `WithheldError` stands for, and anything else as it is."""
    return error.original if isinstance(error, WithheldError) else error
