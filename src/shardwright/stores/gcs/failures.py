"""Which failures of GCS are retried, and how each is put to the user."""

import http.client
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import requests
import urllib3
from google.api_core import exceptions as api
from google.auth import exceptions as auth
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse
from google.cloud.storage.retry import DEFAULT_RETRY

from shardwright.errors import NotFoundError, ShardwrightError, StorageError, TransientError
from shardwright.stores.gcs.client import account, split

T = TypeVar("T")

#: The client's own policy, which gives up after two minutes, with shorter waits.
RETRY = DEFAULT_RETRY.with_delay(initial=0.2, maximum=15)
#: Seconds to connect, and seconds of silence on an open connection.
TIMEOUT = (10, 60)
#: The options of a request that `call` retries as a whole.
ONE_TRY: dict[str, Any] = {"retry": None, "timeout": TIMEOUT}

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
_ANSWERS = (api.GoogleAPICallError, InvalidResponse)
#: Every answer but success. A 401 to the anonymous client comes as an InvalidOperation.
REFUSALS = (*_ANSWERS, auth.InvalidOperation)
#: The reasons for a 403 or a 412 that neither a role nor another run explains.
_POLICIES = (
    "accountDisabled",
    "countryBlocked",
    "objectUnderActiveHold",
    "orgPolicyConstraintFailed",
    "retentionPolicyNotMet",
)


class RefusedError(StorageError):
    """A permission or a precondition was not met."""


def call(location: str, verb: str, request: Callable[[], T]) -> T:
    """Make a request, with credentials if it needs them, and again while it may yet succeed."""
    with translated(location, verb):
        result: T = RETRY.with_predicate(_may_pass)(account().authorized)(request)
        return result


@contextmanager
def translated(location: str, verb: str) -> Iterator[None]:
    """Turn the client's errors into ours. `verb` completes "Cannot ... gs://bucket/name"."""
    try:
        yield
    except api.RetryError as error:
        raise _translate(error.cause, location, verb) from None
    except (*_NETWORK, *_ANSWERS, auth.GoogleAuthError, DataCorruption) as error:
        raise _translate(error, location, verb) from None


def _may_pass(error: Exception) -> bool:
    """Add to the client's policy: 409 (two writes met), 410 (a lost copy) and bad checksums."""
    if isinstance(error, _ANSWERS):
        status, _, message = _answer(error)
        is_corrupt = bool(re.search("(CRC32C|MD5).*match", message))
        return status in (408, 409, 410, 429) or status >= 500 or is_corrupt
    return isinstance(error, (*_NETWORK, DataCorruption)) or getattr(error, "retryable", False)


def _translate(error: Exception, location: str, verb: str) -> ShardwrightError:
    cannot = f"Cannot {verb} {location}"
    if isinstance(error, _ANSWERS):
        return _from_status(error, location, verb)
    if isinstance(error, DataCorruption):
        return TransientError(f"{cannot}: its CRC32C shows that it changed on the way. Run again.")
    if _may_pass(error):
        return TransientError(
            f"{cannot}: the connection to GCS failed ({_root_cause(error)}). Check the network "
            "and run again; finished work is kept."
        )
    if isinstance(error, auth.InvalidOperation):  # A 401 to the anonymous client.
        why = account().why_anonymous
        return StorageError(f"{cannot}: Google Cloud credentials are missing ({why}). {_SIGN_IN}.")
    return StorageError(f"{cannot}: the credentials were refused ({error.args[0]}). {_SIGN_IN}.")


def _from_status(error: Exception, location: str, verb: str) -> ShardwrightError:
    status, reason, message = _answer(error)
    cannot, bucket = f"Cannot {verb} {location}", split(location)[0]
    answer = f"GCS answered {status}" + (f" ({message})" if message else "")
    if _may_pass(error):
        return TransientError(f"{cannot}: {answer}. Run again later; finished work is kept.")
    if status == 404 and (verb in ("list", "write") or "bucket does not exist" in message):
        return StorageError(
            f"{cannot}: there is no bucket {bucket}. Check the name, or make it with "
            f"`gcloud storage buckets create gs://{bucket}`."
        )
    if status == 404:
        return NotFoundError(f"There is no file {location}.")
    if status == 401:
        return StorageError(f"{cannot}: Google Cloud credentials were refused. {_SIGN_IN}.")
    if reason in _POLICIES or status not in (403, 412):
        kind = RefusedError if reason in _POLICIES else StorageError
        return kind(f"{cannot}: {answer}. Check the address and the bucket's settings.")
    if status == 412:
        return RefusedError(f"{cannot}: another run wrote it meanwhile. Run again.")
    if re.search(r"scope\(s\)|authentication scopes", message):
        return RefusedError(
            f"{cannot}: {answer}. A Compute Engine machine may only read storage by default, "
            "whatever its roles. Add cloud-platform to its access scopes."
        )
    role = "objectViewer" if verb in ("read", "list") else "objectUser"
    return RefusedError(
        f"{cannot}: permission is missing. {answer}. Ask the bucket's owner for "
        f"roles/storage.{role} on gs://{bucket}, or use another account's credentials."
    )


def _answer(error: Any) -> tuple[int, str, str]:
    """Give the server's status, reason and message. The client's may hold an upload's key."""
    reason, message = "", error.response.text
    with suppress(ValueError, LookupError, TypeError):
        stated = error.response.json()["error"]
        message = str(stated["message"])
        reason = stated["errors"][0]["reason"]
    return error.response.status_code, reason, " ".join(message.split())[:400].rstrip(".")


def _root_cause(error: BaseException) -> str:
    """Find the system's own words, under the layers of wrapping that name the URL."""
    cause: BaseException | None = error
    while isinstance(cause, _NETWORK):
        if isinstance(cause, OSError) and isinstance(cause.errno, int):
            return str(cause.strerror)
        error, cause = cause, cause.__cause__ or cause.__context__
    return str(getattr(cause, "strerror", None) or type(error).__name__)
