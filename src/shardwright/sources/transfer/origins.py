"""Asking any origin for a file, and telling a web page from data."""

import html
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

from shardwright.errors import SourceError
from shardwright.sources.source import Download
from shardwright.sources.transfer.replies import Reply
from shardwright.stores import store_for

_WEB_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype html|html|head)\b",
    re.IGNORECASE | re.DOTALL,
)
_TITLE = re.compile(rb"<title[^>]*>([^<]*)", re.IGNORECASE)
_HEAD = 1 << 14


@contextmanager
def ask(download: Download, url: str, offset: int = 0, validator: str = "") -> Iterator[Reply]:
    """Errors give the cause alone, for the caller to put after the origin's name."""
    if url.startswith("gs://"):
        with _from_bucket(url, offset, validator) as reply:
            yield reply
        return
    if not url.lower().startswith(("http://", "https://")):
        raise SourceError("only http, https, gs and file URLs can be fetched")
    from shardwright.sources.transfer import http

    # Headers may hold credentials, which are not a mirror's business.
    own = url.split("/")[:3] == download.url.split("/")[:3]
    with http.request(url, download.headers if own else {}, offset, validator) as reply:
        if reply.start:
            yield reply
            return
        head = b""
        while len(head) < _HEAD and (piece := next(reply.pieces, b"")):
            head += piece
            if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] not in b"<":
                break
        if reply.total is None or reply.total != download.size:
            refuse_web_page(download, head)
        yield replace(reply, pieces=chain([head], reply.pieces))


def refuse_web_page(download: Download, head: bytes) -> None:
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
def _from_bucket(url: str, offset: int, validator: str) -> Iterator[Reply]:
    store = store_for(url)
    found = store.stat(url)
    if found is None:
        raise SourceError("there is no such object")
    revision = str(found.revision)
    start = offset if validator in ("", revision) and offset <= found.size else 0
    with store.open(url) as file:
        file.seek(start)
        yield Reply(start, found.size, revision, iter(lambda: file.read(4 << 20), b""))
