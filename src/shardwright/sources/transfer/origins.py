"""Request a file from a web server or a store, and tell a web page from data."""

import html
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

from shardwright.errors import SourceError
from shardwright.sources.source import Download
from shardwright.sources.transfer.http import FileResponse, request
from shardwright.stores import SCHEMES, has_store, store_for

_WEB_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype html|html|head)\b",
    re.IGNORECASE | re.DOTALL,
)
_TITLE = re.compile(rb"<title[^>]*>([^<]*)", re.IGNORECASE)
_HEAD = 1 << 14


@contextmanager
def request_file(
    download: Download, url: str, offset: int = 0, validator: str = ""
) -> Iterator[FileResponse]:
    """Request a download from one URL. Errors give only the cause, to follow that URL."""
    if has_store(url):
        with _from_store(url, offset, validator) as response:
            yield response
        return
    if not url.lower().startswith(("http://", "https://")):
        raise SourceError(f"only http, https, {', '.join(SCHEMES)} and file URLs can be fetched")
    # Headers may hold credentials, which are not a mirror's business.
    own = url.split("/")[:3] == download.url.split("/")[:3]
    with request(url, download.headers if own else {}, offset, validator) as response:
        if response.start:
            yield response
            return
        head = b""
        while len(head) < _HEAD and (piece := next(response.pieces, b"")):
            head += piece
            if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] not in b"<":
                break
        if response.total is None or response.total != download.size:
            refuse_web_page(download, head)
        yield replace(response, pieces=chain([head], response.pieces))


def refuse_web_page(download: Download, head: bytes) -> None:
    """Raise SourceError if a file starts like a web page and is not named like one."""
    if not _WEB_PAGE.match(head[:_HEAD]) or re.search(r"(?i)\.x?html?$", download.file_name):
        return
    match = _TITLE.search(head[:_HEAD])
    title = " ".join(html.unescape(match[1].decode(errors="replace")).split()) if match else ""
    titled = f" titled {title[:120]!r}" if title else ""
    raise SourceError(
        f"a web page{titled} came in place of the file; it may need a login or a click, or its "
        "quota is used up"
    )


@contextmanager
def _from_store(url: str, offset: int, validator: str) -> Iterator[FileResponse]:
    store = store_for(url)
    found = store.stat(url)
    if found is None:
        raise SourceError("there is no such object")
    revision = str(found.revision)
    start = offset if validator in ("", revision) and offset <= found.size else 0
    with store.open(url) as file:
        file.seek(start)
        yield FileResponse(start, found.size, revision, iter(lambda: file.read(4 << 20), b""))
