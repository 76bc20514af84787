"""Which of GCS's failures are tried again, and how each is put to the user.

The client's own retries are switched off, so that one policy covers every request.
"""

import http.client
import re
from collections.abc import Callable
from typing import Any, TypeVar

import requests
import tenacity
import urllib3
from google.api_core import exceptions as api
from google.auth import exceptions as auth
from google.cloud.storage.exceptions import DataCorruption

from shardwright.errors import NotFoundError, ShardwrightError, StorageError, TransientError
from shardwright.stores.gcs.connection import connection, split

T = TypeVar("T")

ATTEMPTS = 10
FIRST_WAIT = 0.2
_LONGEST_WAIT = 15

_SIGN_IN = (
    "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a "
    "credentials file"
)
_NETWORK = (
    ConnectionError,
    TimeoutError,
    http.client.HTTPException,
    requests.RequestException,
    urllib3.exceptions.HTTPError,
    auth.TransportError,
)
#: Besides 5xx. 409 is a write that met another; 410, an upload or a copy that GCS has forgotten.
_MAY_PASS = (408, 409, 410, 429)
#: The reasons for a 403 or a 412 that neither a role nor another run explains.
_POLICIES = (
    "accountDisabled",
    "countryBlocked",
    "objectUnderActiveHold",
    "orgPolicyConstraintFailed",
    "retentionPolicyNotMet",
)
_FAILURES = (*_NETWORK, api.GoogleAPICallError, auth.GoogleAuthError, DataCorruption)


class RefusedError(StorageError):
    """A permission or a precondition was not met."""


def check(response: Any, *accepted: int) -> Any:
    if response.status_code not in accepted:
        raise api.from_http_response(response)
    return response


def once(location: str, verb: str, request: Callable[[], T]) -> T:
    """`verb` completes "Cannot ... gs://bucket/name"."""
    try:
        return request()
    except _FAILURES as error:
        raise _translate(error, location, verb) from None


def retried(location: str, verb: str, request: Callable[[], T]) -> T:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_random_exponential(FIRST_WAIT, _LONGEST_WAIT),
        reraise=True,
    )
    return retrying(lambda: once(location, verb, request))


def _translate(error: Exception, location: str, verb: str) -> ShardwrightError:
    cannot = f"Cannot {verb} {location}"
    if isinstance(error, api.GoogleAPICallError):
        return _from_status(error, location, verb)
    if isinstance(error, DataCorruption):
        return TransientError(f"{cannot}: the bytes changed on the way. Run again.")
    if isinstance(error, _NETWORK) or getattr(error, "retryable", False):
        return TransientError(
            f"{cannot}: the connection to GCS failed ({_root_cause(error)}). Check the network "
            "and run again; finished work is kept."
        )
    return StorageError(f"{cannot}: the credentials were refused ({error.args[0]}). {_SIGN_IN}.")


def _from_status(error: Any, location: str, verb: str) -> ShardwrightError:
    status, detail = int(error.code or 0), _detail(error)
    cannot = f"Cannot {verb} {location}"
    answer = f"GCS answered {status}" + (f" ({detail})" if detail else "")
    bucket, session = split(location)[0], connection().session
    if status in _MAY_PASS or status >= 500 or re.search("(CRC32C|MD5).*match", detail):
        return TransientError(f"{cannot}: {answer}. Run again later; finished work is kept.")
    if status == 404 and (verb in ("list", "write") or "bucket does not exist" in detail):
        return StorageError(
            f"{cannot}: there is no bucket {bucket}. Check the name, or make it with "
            f"`gcloud storage buckets create gs://{bucket}`."
        )
    if status == 404:
        return NotFoundError(f"There is no file {location}.")
    by_policy = _reason(error) in _POLICIES
    if status == 412 and not by_policy:
        return RefusedError(f"{cannot}: another run wrote it meanwhile. Run again.")
    if status == 401:
        why = "were refused" if session.signed_in else f"are missing ({session.why_anonymous})"
        return StorageError(f"{cannot}: Google Cloud credentials {why}. {_SIGN_IN}.")
    if status == 403 and re.search(r"scope\(s\)|authentication scopes", detail):
        return RefusedError(
            f"{cannot}: {answer}. A Compute Engine machine may only read storage by default, "
            "whatever its roles. Add cloud-platform to its access scopes."
        )
    if status == 403 and not by_policy:
        role = "objectViewer" if verb in ("read", "list") else "objectUser"
        return RefusedError(
            f"{cannot}: permission is missing. {answer}. Ask the bucket's owner for "
            f"roles/storage.{role} on gs://{bucket}, or use another account's credentials."
        )
    kind = RefusedError if by_policy else StorageError
    return kind(f"{cannot}: {answer}. Check the address and the bucket's settings.")


def _reason(error: Any) -> str:
    try:
        return str(error.response.json()["error"]["errors"][0]["reason"])
    except (AttributeError, ValueError, LookupError, TypeError):
        return ""


def _detail(error: Any) -> str:
    """The server's own words. The client's message holds the URL, which may be an upload's key."""
    try:
        text = str(error.response.json()["error"]["message"])
    except (AttributeError, ValueError, LookupError, TypeError):
        text = getattr(error.response, "text", "")
    return " ".join(text.split())[:400].rstrip(".")


def _root_cause(error: BaseException) -> str:
    """The system's words, from under the layers of wrapping that name the URL."""
    cause: BaseException | None = error
    while isinstance(cause, _NETWORK):
        if isinstance(cause, OSError) and isinstance(cause.errno, int):
            return str(cause.strerror)
        error, cause = cause, cause.__cause__ or cause.__context__
    return str(getattr(cause, "strerror", None) or type(error).__name__)
