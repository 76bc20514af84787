"""Choose which URL of a download to try next, and when."""

import logging
import random
import threading
import time
from collections.abc import Sequence

from shardwright.errors import ShardwrightError, TransientError
from shardwright.sources.transfer.http import BusyError
from shardwright.sources.transfer.partial import PartialDownload
from shardwright.sources.urls import public_url

#: Attempts in a row that bring no new byte, for each URL.
ATTEMPTS = 4
FIRST_WAIT = 1.0
LONGEST_WAIT = 300.0

_log = logging.getLogger("shardwright")


def try_urls(
    partial: PartialDownload, urls: Sequence[str], stopped: threading.Event
) -> dict[str, ShardwrightError] | None:
    """Complete a download and give None, or give the last error of each URL.

    Each URL backs off on its own, and the others are tried meanwhile.
    """
    failures: dict[str, ShardwrightError] = {}
    attempts = dict.fromkeys(urls, 0)
    due = dict.fromkeys(urls, 0.0)
    while due:
        url = min(due, key=due.__getitem__)
        if stopped.wait(max(due.pop(url) - time.monotonic(), 0)):
            break
        before = partial.furthest
        try:
            partial.complete_from(url)
        except TransientError as error:
            failures[url] = error
            attempts[url] = 0 if partial.furthest > before else attempts[url] + 1
            backoff = FIRST_WAIT * 2 ** (attempts[url] - 1) * random.uniform(1, 1.25)
            wait = max(backoff, error.seconds if isinstance(error, BusyError) else 0)
            if attempts[url] < ATTEMPTS and wait <= LONGEST_WAIT:
                # A URL that was delivering keeps its turn, so that its bytes are continued.
                at_once = not attempts[url] and not isinstance(error, BusyError)
                due[url] = -1.0 if at_once else time.monotonic() + wait
                _log.info("%s: %s. It will be tried again.", public_url(url), error)
        except ShardwrightError as error:
            failures[url] = error
            if due:
                _log.info("%s: %s. Trying the next mirror.", public_url(url), error)
        else:
            return None
    return failures
