"""Posts artifacts. A key stays the same from run to run, so the UI shows its history."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import httpx
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.settings import get_current_settings

from shardwright.quality.report import Report, markdown
from shardwright.quality.report.blocks import Section, Table, Text
from shardwright.sources.urls import public_url
from shardwright.tasks.privacy import WITHHELD, may_share_examples, shorten_paths
from shardwright.tasks.text import escape_markdown

_log = logging.getLogger("shardwright")


def key(*parts: str | None) -> str:
    """Join the parts into a key, which Prefect limits to small letters, digits and dashes."""
    return re.sub("[^a-z0-9]+", "-", "-".join(filter(None, parts)).lower()).strip("-")


def post_report(report_key: str, report: Report, sizes: Mapping[str, int]) -> str | None:
    """Post what the server may see of a report, and give its address in the UI if there is one."""
    if may_share_examples():
        for title, rows in report.tables().items():
            post_table(key(report_key, title), rows, f"{report.dataset}: {title}")
    else:
        report = _verdict_and_counts(report, sizes)
    return post_markdown(report_key, markdown.render(report), f"Quality report of {report.dataset}")


def _verdict_and_counts(report: Report, sizes: Mapping[str, int]) -> Report:
    checks = [
        replace(check, expected=check.title, observed=check.status, offenders=[], remedy="")
        for check in report.checks
    ]
    counts = Table(["Split", "Examples"], [[name, f"{size:,}"] for name, size in sizes.items()])
    return Report(report.dataset, checks, [Section("Splits", [counts, Text(WITHHELD)])])


def post_markdown(key: str, page: str, description: str) -> str | None:
    """Post a page, and give its address in the UI if there is one."""
    with _warn_if_refused(key):
        description = escape_markdown(description)
        made = create_markdown_artifact(shorten_paths(page), key=key, description=description)
        if ui := get_current_settings().ui_url:
            return public_url(f"{ui}/artifacts/artifact/{made}")
    return None


def post_table(key: str, rows: list[dict[str, Any]], description: str) -> None:
    """Post a table, unless it is empty."""
    rows = [
        {name: shorten_paths(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
        for row in rows
    ]
    if rows:
        with _warn_if_refused(key):
            create_table_artifact(rows, key=key, description=escape_markdown(description))


@contextmanager
def _warn_if_refused(key: str) -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        _log.warning("The Prefect server did not take the artifact %s: %s", key, error)
