"""Posts artifacts. A key stays the same from run to run, so the UI shows its history."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.settings import get_current_settings

from shardwright.sources.urls import public_url
from shardwright.tasks.text import escape_markdown

_log = logging.getLogger("shardwright")


def key(*parts: str | None) -> str:
    """Join the parts into a key, which Prefect limits to small letters, digits and dashes."""
    return re.sub("[^a-z0-9]+", "-", "-".join(filter(None, parts)).lower()).strip("-")


def post_markdown(key: str, markdown: str, description: str) -> str | None:
    """Post a page, and give its address in the UI if there is one."""
    with _warn_if_refused(key):
        made = create_markdown_artifact(markdown, key=key, description=escape_markdown(description))
        if ui := get_current_settings().ui_url:
            return public_url(f"{ui}/artifacts/artifact/{made}")
    return None


def post_table(key: str, rows: list[dict[str, Any]], description: str) -> None:
    """Post a table, unless it is empty."""
    if rows:
        with _warn_if_refused(key):
            create_table_artifact(rows, key=key, description=escape_markdown(description))


@contextmanager
def _warn_if_refused(key: str) -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        _log.warning("The Prefect server did not take the artifact %s: %s", key, error)
