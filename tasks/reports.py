"""A quality report as artifacts. Its key stays the same, so the UI shows a dataset's history."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shardwright.formats.names import Reference
from shardwright.quality.report import Report, markdown
from shardwright.quality.report.blocks import Section, Table, Text
from shardwright.quality.report.state import State, withdrawn
from shardwright.tasks import artifacts
from shardwright.tasks.privacy import WITHHELD, may_share_examples, shorten_paths
from shardwright.tasks.text import escape_markdown


def report_key(dataset: Reference, *, is_slice: bool = False) -> str:
    """Give the key of a dataset's reports. A slice has a history of its own."""
    return artifacts.key("quality", dataset.name, dataset.config, "slice" if is_slice else None)


def title(report: Report) -> str:
    """Tell a report from the others of its key, as in `pets:1.1.0 refused`."""
    return f"{report.dataset} {'passed' if report.passed else 'refused'}"


def post(key: str, report: Report, sizes: Mapping[str, int]) -> str | None:
    """Post what the server may see of a report, and give the id of its page."""
    _post_tables(key, title(report), report.tables() if may_share_examples() else {})
    # Last, because a run shows its newest artifact first.
    return artifacts.post_markdown(key, render(report, sizes), _description(report))


def revise(page: str, report: Report, sizes: Mapping[str, int]) -> None:
    """Replace the text of a posted report, whose version has been published since."""
    description = escape_markdown(_description(report))
    with artifacts.warn_if_refused(description):
        artifacts.change(page, data=shorten_paths(render(report, sizes)), description=description)


def mark_withdrawn(page: str, time: str, reason: str) -> None:
    """Let a posted report say that its version has been withdrawn."""
    stated = withdrawn(time, reason if may_share_examples() else "")
    for found in artifacts.find(id={"any_": [page]}):
        artifacts.change(page, data=shorten_paths(markdown.with_state(found["data"], stated)))


def render(report: Report, sizes: Mapping[str, int]) -> str:
    """Write a report as Markdown, or only its verdict and counts if the server may see no more."""
    return markdown.render(report if may_share_examples() else _verdict_and_counts(report, sizes))


def _description(report: Report) -> str:
    return f"{title(report)}{', published' * report.is_published}: the quality report"


def _verdict_and_counts(report: Report, sizes: Mapping[str, int]) -> Report:
    checks = [
        replace(check, expected=check.title, observed=check.status, offenders=[], remedy="")
        for check in report.checks
    ]
    counts = Table(["Split", "Examples"], [[name, f"{size:,}"] for name, size in sizes.items()])
    sections = [Section("Splits", [counts, Text(WITHHELD)])]
    state = State(report.state.label)
    known = Report(report.dataset, checks, sections, state=state, checked_at=report.checked_at)
    return replace(known, is_published=report.is_published, is_quick=report.is_quick)


def _post_tables(key: str, title: str, tables: Mapping[str, list[dict[str, Any]]]) -> None:
    """Post the tables that have rows, and an empty one over each that had rows last time."""
    filled = {artifacts.key(key, name): name for name, rows in tables.items() if rows}
    for table_key, name in filled.items():
        artifacts.post_table(table_key, tables[name], f"{title}: {name}")
    with artifacts.warn_if_refused(key):
        like: dict[str, Any] = {"key": {"like_": f"{key}-"}, "type": {"any_": ["table"]}}
        for last in artifacts.find(newest_of_each_key=True, **like):
            # The description ends in the table's name. Other datasets' keys may start as this does.
            name = str(last["description"]).replace("\\", "").rpartition(": ")[2]
            is_ours = last["key"] == artifacts.key(key, name)
            if is_ours and last["key"] not in filled and last["data"] not in ("[]", []):
                artifacts.post_table(last["key"], [], f"{title}, and has none: {name}")
