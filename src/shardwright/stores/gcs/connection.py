"""One client per process, which looks for credentials only when a bucket asks for them."""

import functools
import os
import re
import threading
from typing import Any, NamedTuple

import google.auth
import requests
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import DefaultCredentialsError
from google.auth.transport.requests import AuthorizedSession
from google.cloud.storage import Client

from shardwright.errors import UsageError, brief

#: Seconds to connect, and seconds of silence on an open connection.
TIMEOUT = (10, 60)

_LOCATION = re.compile(r"gs://([a-z0-9](?:[a-z0-9._-]*[a-z0-9])?)(?:/(.*))?", re.DOTALL)
_IN_NO_NAME = re.compile("[\r\n\ud800-\udfff]")
_LONGEST_NAME = 1024
_POOLED_CONNECTIONS = 64


class Session:
    """Anonymous until it is refused.

    Off Google Cloud, the search for credentials waits for a metadata server that is not there,
    which a reader of a public bucket should not pay for.
    """

    is_mtls = False

    def __init__(self, *, may_sign_in: bool) -> None:
        self._anonymous = _pooled(requests.Session())
        self._signed: Any = None
        self._may_sign_in = may_sign_in
        self._searches = 0
        self._settings_for = functools.cache(_proxies_and_certificates)
        self._lock = threading.Lock()
        self.why_anonymous = "none are sent while STORAGE_EMULATOR_HOST is set"

    @property
    def signed_in(self) -> bool:
        return self._signed is not None

    def request(self, method: str, url: str, **options: Any) -> Any:
        options = {**self._settings_for("/".join(url.split("/", 3)[:3])), **options}
        if not self.signed_in:
            searches = self._searches
            response = self._anonymous.request(method, url, **options)
            if response.status_code not in (401, 403) or not self._sign_in(searches):
                return response
            response.close()
        return self._signed.request(method, url, **options)

    def _sign_in(self, searches: int) -> bool:
        """Threads that were refused together share one search."""
        with self._lock:
            if self._may_sign_in and self._searches == searches and not self.signed_in:
                try:
                    credentials, _ = google.auth.default(scopes=Client.SCOPE)
                    self._signed = _pooled(AuthorizedSession(credentials))
                except DefaultCredentialsError as error:
                    self.why_anonymous = str(error.args[0]).partition(". To set up")[0].rstrip(".")
                self._searches += 1
            return self.signed_in


def _proxies_and_certificates(origin: str) -> dict[str, Any]:
    """Read once: `requests` would go through the environment again for every request."""
    found = requests.Session().merge_environment_settings(origin, {}, None, None, None)
    return {"proxies": found["proxies"], "verify": found["verify"]}


def _pooled(session: Any) -> Any:
    session.trust_env = False  # Which also keeps ~/.netrc from replacing the credentials.
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=_POOLED_CONNECTIONS))
    return session


class Connection(NamedTuple):
    client: Any
    session: Session


def connection() -> Connection:
    return _connect(os.getpid(), os.environ.get("STORAGE_EMULATOR_HOST"))


@functools.lru_cache(maxsize=1)
def _connect(process: int, emulator: str | None) -> Connection:
    """Keyed by process, because a forked child must not share its parent's sockets."""
    session = Session(may_sign_in=not emulator)
    endpoint = emulator if not emulator or "://" in emulator else f"http://{emulator}"
    client = Client(
        project=None,
        credentials=AnonymousCredentials(),
        client_options={"api_endpoint": endpoint and endpoint.rstrip("/")},
        _http=session,
    )
    # To label its traces, the client would fetch the bucket's settings in a thread of its own.
    # A public bucket refuses that, which would start the search for credentials.
    client._bucket_metadata_cache = None
    return Connection(client, session)


def split(location: str) -> tuple[str, str]:
    """The bucket, and the name within it."""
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


def blob_at(location: str) -> Any:
    bucket, name = split(location)
    return connection().client.bucket(bucket).blob(name)
