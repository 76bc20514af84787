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
from shardwright.parameter_names import with_parameter_names
from shardwright.tasks.cancellation import RunCancelled

P = ParamSpec("P")
R = TypeVar("R")

SETTING = "SHARDWRIGHT_SHARE_EXAMPLES"
WITHHELD = (
    "Details may name examples, so they stay on the machine that ran the flow. To send them to "
    f"this server, set {SETTING}=true there."
)

_ABSOLUTE_PATH = re.compile(r"""(?<![^\s'"`(\[=*])(?:file://)?(/[^\s/]+)/[^\s'"`|<]+""")
_COMMAND = re.compile(r"^(`{3,})sh\n.*?^\1$", re.M | re.S)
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
    """Cut each local path in a text to its last part, or to the version that it leads to.

    A command in Markdown stays whole for a server that may see examples: it is there to be run.
    """
    commands = [range(*each.span()) for each in _COMMAND.finditer(text) if may_share_examples()]

    def shorten(match: re.Match[str]) -> str:
        if not os.path.isdir(match[1]) or any(match.start() in each for each in commands):
            return match[0]
        version = re.search(r"/[^/]+/\d+\.\d+\.\d+(/.*|\W*)$", match[0])
        return "..." + (version[0] if version else "/" + os.path.basename(match[0].rstrip("/")))

    return _ABSOLUTE_PATH.sub(shorten, text)


class WithheldError(ShardwrightError):
    """What Prefect records in place of an error whose text the server may not see."""


def reword_errors(function: Callable[P, R]) -> Callable[P, R]:
    """Wrap the body of a task or flow, so that Prefect records its errors in the server's terms.

    They name parameters in place of flags, and reach only a server that may see them.
    """

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if isinstance(error, RunCancelled):
                raise
            if may_share_examples():
                if not isinstance(error, ShardwrightError):
                    raise
                raise _in_place_of(error, type(error)(with_parameter_names(str(error)))) from None
            # A deployment's run has no caller to raise it to, so its worker prints it.
            if deployment.id and not getattr(error, "is_printed", False):
                _log.error("%s", error, exc_info=not isinstance(error, ShardwrightError))
                error.is_printed = True  # type: ignore[attr-defined]
            withheld = WithheldError(f"{type(error).__name__}. {WITHHELD}")
            raise _in_place_of(error, withheld) from None

    return run


def original_error(error: object) -> object:
    """Give the error that a recorded one stands for, and anything else as it is."""
    return getattr(error, "shardwright_original", error)


def _in_place_of(original: Exception, recorded: ShardwrightError) -> ShardwrightError:
    recorded.shardwright_original = original  # type: ignore[attr-defined]
    return recorded
