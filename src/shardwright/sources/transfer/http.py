"""Make one HTTP request for a file, or for the rest of it."""

import logging
import os
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache

import httpx

import shardwright
from shardwright.errors import SourceError, TransientError
from shardwright.sources import checksums
from shardwright.sources.source import Download
from shardwright.sources.urls import public_url

TIMEOUT = httpx.Timeout(60, connect=15)

_TRANSIENT_STATUSES = {408, 425, 429, 500, 502, 503, 504, *range(520, 525)}
_CONTENT_RANGE = re.compile(r"bytes[ =](\d+)-(\d+)/(\d+|\*)", re.IGNORECASE)
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_DIR")


@dataclass(frozen=True)
class FileResponse:
    """A file, or the rest of it, as a server or a store sends it."""

    #: Where in the file `pieces` begin, which may be earlier than was asked.
    start: int
    #: The size of the whole file, when the server tells it.
    total: int | None
    #: An ETag or the like, which changes when the file does. Empty when there is none.
    validator: str
    pieces: Iterator[bytes]
    #: A compression that the server put on top of the file.
    encoding: str = ""
    #: Whether `pieces` raises when the connection closes early.
    framed: bool = True

    def check_size(self, download: Download) -> None:
        """Raise PinMismatchError if the stated size alone shows that this is another file."""
        comparable = download.size is not None and not (download.content_sha256 or self.encoding)
        if comparable and self.total is not None and self.total != download.size:
            raise checksums.PinMismatchError(checksums.difference(download, self.total))


class BusyError(TransientError):
    """The server cannot answer now, and may have said when to come back."""

    seconds: float = 0


class CannotResumeError(TransientError):
    """The bytes already fetched cannot be continued from this server."""


def _without_secrets(record: logging.LogRecord) -> bool:
    """Redact the URL that httpx logs for each request."""
    if isinstance(record.args, tuple):
        record.args = tuple(
            public_url(str(item)) if isinstance(item, httpx.URL) else item for item in record.args
        )
    return True


logging.getLogger("httpx").addFilter(_without_secrets)


@contextmanager
def request(
    url: str, headers: Mapping[str, str], offset: int, validator: str
) -> Iterator[FileResponse]:
    """Request a file from `offset` on, or from its start if `validator` no longer matches."""
    asked = {"Accept-Encoding": "identity", "User-Agent": f"shardwright/{shardwright.__version__}"}
    if offset:
        asked["Range"] = f"bytes={offset}-"
        if validator:
            asked["If-Range"] = validator
    with (
        _wrap_errors(),
        _client(httpx.URL(url), headers) as client,
        client.stream("GET", url, headers=asked, follow_redirects=True) as response,
    ):
        yield _parse_response(response, offset, validator)


def _client(home: httpx.URL, private: Mapping[str, str]) -> httpx.Client:
    """Make a client that sends the `private` headers to the server of `home` only."""

    def set_headers(step: httpx.Request) -> None:
        same = (step.url.scheme, step.url.port) == (home.scheme, home.port)
        upgraded = (step.url.scheme, step.url.port, home.port) == ("https", None, None)
        for name in private:
            step.headers.pop(name, None)
        if step.url.host == home.host and (same or upgraded):
            step.headers.update(private)

    variable = next((name for name in _CA_VARIABLES if os.environ.get(name)), "")
    context = _ssl_context(variable, os.environ.get(variable, ""))
    try:
        return httpx.Client(verify=context, timeout=TIMEOUT, event_hooks={"request": [set_headers]})
    except (ValueError, ImportError, httpx.InvalidURL):
        raise SourceError(
            "the proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY cannot be used. Write it like "
            "http://host:port; a SOCKS proxy needs `pip install socksio`"
        ) from None


@cache
def _ssl_context(variable: str, path: str) -> ssl.SSLContext:
    if not path:
        context = httpx.create_ssl_context(trust_env=False)
        context.load_default_certs()
        return context
    try:
        if all(map(os.path.isdir, path.split(os.pathsep))):
            return ssl.create_default_context(capath=path)
        return ssl.create_default_context(cafile=path)
    except OSError:
        raise SourceError(f"{variable} names {path}, where there are no certificates") from None


def _parse_response(response: httpx.Response, offset: int, expected: str) -> FileResponse:
    status, headers = response.status_code, response.headers
    tag = headers.get("ETag", "W/")
    validator = headers.get("Last-Modified", "") if tag.startswith("W/") else tag
    validator = validator if validator.isascii() else ""
    encoding = headers.get("Content-Encoding", "").lower().replace("identity", "")
    length = headers.get("Content-Length", "")
    chunked = "Transfer-Encoding" in headers
    if status == 416 and offset:
        if headers.get("Content-Range") != f"bytes */{offset}" or validator not in ("", expected):
            raise CannotResumeError("it refused to send the rest")
        return FileResponse(offset, offset, expected, iter(()))
    if status not in (200, 203, 206):
        raise _status_error(response)
    # Some servers send a part under status 200.
    if part := _CONTENT_RANGE.fullmatch(headers.get("Content-Range", "")):
        start, total = int(part[1]), None if part[3] == "*" else int(part[3])
        # Not every server heeds If-Range.
        if start > offset or (start and expected and validator not in ("", expected)):
            raise CannotResumeError("it sent a part that does not fit")
        validator = validator or (expected if start else "")
        framed = total is not None
    elif status == 206:
        raise CannotResumeError("it sent a part without saying which")
    else:
        start, total = 0, int(length) if length.isdecimal() and not chunked else None
        framed = chunked or total is not None
    return FileResponse(start, total, validator, response.iter_raw(), encoding, framed)


def _status_error(response: httpx.Response) -> Exception:
    status = response.status_code
    text = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    if status not in _TRANSIENT_STATUSES:
        hint = " (it needs credentials, or its link has expired)" if status in (401, 403) else ""
        return SourceError(text + hint)
    busy = BusyError(text)
    wait = response.headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        seconds = (
            int(wait) if wait.isdecimal() else parsedate_to_datetime(wait).timestamp() - time.time()
        )
        busy.seconds = max(float(seconds), 0)
    return busy


@contextmanager
def _wrap_errors() -> Iterator[None]:
    """Reword httpx's errors, whose own messages may quote a URL or a header."""
    try:
        yield
    except httpx.TimeoutException:
        raise TransientError("it did not answer in time") from None
    except httpx.TooManyRedirects:
        raise SourceError("it redirects more than 20 times") from None
    except httpx.ConnectError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise SourceError(
                "its TLS certificate is not trusted (for a private CA, set SSL_CERT_FILE)"
            ) from None
        raise TransientError(f"cannot connect ({error})") from None
    except httpx.ProxyError as error:
        kind = SourceError if str(error).startswith("40") else TransientError
        raise kind(f"the proxy refused ({error})") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        raise SourceError("its URL, a redirect or a header is not valid") from None
    except httpx.HTTPError:
        raise TransientError("the connection broke off") from None
