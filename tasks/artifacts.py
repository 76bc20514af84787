"""Posts, reads and changes the artifacts of the Prefect server."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect import get_client
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.settings import get_current_settings

from shardwright.formats.documents import Json
from shardwright.sources.urls import public_url
from shardwright.tasks.privacy import shorten_paths
from shardwright.tasks.text import escape_markdown

_PAGE_SIZE = 200  # The most that a server gives by default.
_log = logging.getLogger("shardwright")


def key(*parts: str | None) -> str:
    """Join the parts into a key, which Prefect limits to small letters, digits and dashes."""
    return re.sub("[^a-z0-9]+", "-", "-".join(filter(None, parts)).lower()).strip("-")


def address(artifact: str | None) -> str | None:
    """Give an artifact's address in the UI, if the server has a UI."""
    ui = get_current_settings().ui_url
    return public_url(f"{ui}/artifacts/artifact/{artifact}") if ui and artifact else None


def post_markdown(key: str, page: str, description: str) -> str | None:
    """Post a page for the running flow, and give its id. Earlier ones stay as the key's history."""
    with warn_if_refused(key):
        description = escape_markdown(description)
        return str(create_markdown_artifact(shorten_paths(page), key=key, description=description))
    return None


def post_table(key: str, rows: list[dict[str, Any]], description: str) -> None:
    """Post a table for the running flow."""
    rows = [
        {name: shorten_paths(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
        for row in rows
    ]
    with warn_if_refused(key):
        create_table_artifact(rows, key=key, description=escape_markdown(description))


def create(**fields: Any) -> str:
    """Make an artifact that belongs to no run, and so outlives them all. Give its id."""
    return str(_request("POST", "/artifacts/", fields).json()["id"])


def change(artifact: str, **fields: Any) -> None:
    """Change an artifact in place. The client's own call would copy it whole into an event."""
    _request("PATCH", f"/artifacts/{artifact}", fields)


def delete(artifact: str) -> None:
    """Delete an artifact, if it is still there."""
    try:
        _request("DELETE", f"/artifacts/{artifact}", None)
    except httpx.HTTPStatusError as error:
        if error.response.status_code != httpx.codes.NOT_FOUND:
            raise


def find(*, newest_of_each_key: bool = False, **filters: Json) -> list[Json]:
    """Read the artifacts that pass the filters of Prefect's REST API, newest first."""
    path = "/artifacts/latest/filter" if newest_of_each_key else "/artifacts/filter"
    query = {"artifacts": filters, "sort": "CREATED_DESC", "limit": _PAGE_SIZE}
    found: list[Json] = []
    while True:
        found += (page := _request("POST", path, query | {"offset": len(found)}).json())
        if len(page) < _PAGE_SIZE:
            return found


def missing(ids: list[str]) -> set[str]:
    """Give the ids that no artifact has. Counting them spares reading each one's content."""
    if len(ids) <= 1000:
        query = {"artifacts": {"id": {"any_": ids}}}
        count = _request("POST", "/artifacts/count", query).json() if ids else 0
        if count in (0, len(ids)):
            return set() if count else set(ids)
    return missing(ids[: len(ids) // 2]) | missing(ids[len(ids) // 2 :])


@contextmanager
def warn_if_refused(key: str) -> Iterator[None]:
    """Let a run go on when the server refuses a request about an artifact."""
    try:
        yield
    except httpx.HTTPError as error:
        _log.warning("The Prefect server did not take the artifact %s: %s", key, error)


def _request(method: Any, path: Any, body: Json | None) -> httpx.Response:
    with get_client(sync_client=True) as client:
        return client.request(method, path, json=body)
