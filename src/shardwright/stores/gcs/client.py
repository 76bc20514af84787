"""Google's client, which is anonymous until a bucket asks for credentials.

Off Google Cloud, the search for credentials waits for a metadata server that is not there. A
reader of a public bucket should not pay for that.
"""

import functools
import os
import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import google.auth
from google.api_core.exceptions import Forbidden
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import DefaultCredentialsError, InvalidOperation
from google.cloud.storage import Client
from google.cloud.storage.exceptions import InvalidResponse

from shardwright.errors import UsageError, brief

T = TypeVar("T")

_LOCATION = re.compile(r"gs://([a-z0-9](?:[a-z0-9._-]*[a-z0-9])?)(?:/(.*))?", re.DOTALL)
_IN_NO_NAME = re.compile("[\r\n\ud800-\udfff]")
_LONGEST_NAME = 1024


class Account:
    """The credentials of one process, and a client for each of its threads."""

    def __init__(self, emulator: str | None) -> None:
        self._emulator = emulator if not emulator or "://" in emulator else f"http://{emulator}"
        self._credentials: Any = None
        self._searches = 0
        self._lock = threading.Lock()
        # One client keeps only ten connections, and logs a warning for each one more.
        self._clients = threading.local()
        self.why_anonymous = "none are sent while STORAGE_EMULATOR_HOST is set"
        # Or the client would fetch each bucket's settings in the background, to label traces.
        os.environ.setdefault("DISABLE_GCS_PYTHON_CLIENT_OTEL_BUCKET_METADATA", "true")

    def client(self) -> Any:
        """Give this thread's client."""
        clients, credentials = vars(self._clients), self._credentials
        kind = "signed in" if credentials else "anonymous"
        if kind not in clients:
            options = {"api_endpoint": self._emulator and self._emulator.rstrip("/")}
            clients[kind] = Client(
                None, credentials or AnonymousCredentials(), client_options=options
            )
        return clients[kind]

    def authorized(self, request: Callable[[], T]) -> T:
        """Make a request. If it is refused for being anonymous, sign in and make it again."""
        was_anonymous, searches = self._credentials is None, self._searches
        try:
            return request()
        except (InvalidOperation, Forbidden, InvalidResponse) as error:
            # At a 401 the client tries to refresh its credentials, which anonymous ones refuse.
            refused = isinstance(error, InvalidOperation) or error.response.status_code == 403
            if not (refused and was_anonymous and self._sign_in(searches)):
                raise
        return request()

    def _sign_in(self, searches: int) -> bool:
        with self._lock:
            # Threads that were refused together share one search.
            if not self._emulator and self._searches == searches:
                try:
                    self._credentials, _ = google.auth.default(scopes=Client.SCOPE)
                except DefaultCredentialsError as error:
                    self.why_anonymous = str(error.args[0]).partition(". To set up")[0].rstrip(".")
                self._searches += 1
            return self._credentials is not None


def account() -> Account:
    """Give this process's account. A forked child gets its own, and so shares no socket."""
    return _account(os.getpid(), os.environ.get("STORAGE_EMULATOR_HOST"))


@functools.lru_cache(maxsize=1)
def _account(process: int, emulator: str | None) -> Account:
    return Account(emulator)


def split(location: str) -> tuple[str, str]:
    """Split a gs:// URL into the bucket and the name within it."""
    match = _LOCATION.fullmatch(location)
    if not match:
        raise UsageError(
            f"{brief(location)} names no bucket. Write gs://bucket/prefix; a bucket's name holds "
            "lower-case letters, digits, dashes, underscores and dots."
        )
    name = match[2] or ""
    if _IN_NO_NAME.search(name) or len(name.encode()) > _LONGEST_NAME:
        raise UsageError(
            f"GCS cannot hold {brief(location)}: an object's name is at most {_LONGEST_NAME:,} "
            "bytes of UTF-8, with no line break. Change the prefix or the name."
        )
    return match[1], name


def blob_at(location: str, generation: int | None = None) -> Any:
    """Give the client's handle on an object. This makes no request."""
    bucket, name = split(location)
    return account().client().bucket(bucket).blob(name, generation=generation)
