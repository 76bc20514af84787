"""The catalogue's text. Its tables have two columns, so that a phone shows them whole."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from shardwright.publisher.inventory import Entry
from shardwright.quality.report.blocks import one_line, plural
from shardwright.sizes import format_size
from shardwright.tasks.catalogue.links import NO_REPORT
from shardwright.tasks.text import escape_markdown

_UNFOLDED_VERSIONS = 5
_LONG_WORD = re.compile(r"\S{25,}")
_STATES = {
    "passed": "✔ Passed",
    "unchecked": "○ Not validated",
    "withdrawn": "✘ Withdrawn",
    "erased": "✘ Withdrawn and erased",
    "unreadable": "⚠ Unreadable: run `shardwright verify`",
}


class Listing(NamedTuple):
    """What one bucket holds."""

    bucket: str
    #: The id of the table artifact that it is kept in.
    table: str
    #: Each entry in order, with the id of its report.
    rows: Mapping[Entry, str]


def render(listings: Sequence[Listing]) -> str:
    """Write the page."""
    parts = []
    for bucket, table, rows in sorted(listings, key=lambda listing: listing[:2]):
        datasets = [(name, list(entries)) for name, entries in groupby(rows, _name)]
        size = format_size(sum(entry.num_bytes or 0 for entry in rows))
        parts += [
            f"## Published in {_text(bucket)}",
            f"{plural(len(datasets), 'dataset')}, {plural(len(rows), 'version')}, {size}. "
            f"[Search them](./{table})",
        ]
        for name, entries in datasets:
            lines = [_row(entry, rows[entry]) for entry in entries]
            parts += [f"### {_text(name)}", _table(lines[:_UNFOLDED_VERSIONS])]
            if older := lines[_UNFOLDED_VERSIONS:]:
                summary = f"<summary>{plural(len(older), 'older version')}</summary>"
                parts.append(f"<details>\n{summary}\n\n{_table(older)}\n\n</details>")
    return "\n\n".join(parts or ["Nothing is published yet. Run `shardwright prepare`."]) + "\n"


def _name(entry: Entry) -> str:
    return entry.dataset.partition(":")[0]


def _table(rows: list[str]) -> str:
    # The heading is longer than most cells, so that the columns of all the tables line up.
    head = "| Version | Verdict, report, number of examples and size |"
    return "\n".join([head, "|:--|:--|", *rows])


def _row(entry: Entry, report: str) -> str:
    version = [f"**{entry.dataset.partition(':')[2]}**", _day(entry.published_at)]
    verdict = _STATES[entry.state]
    if entry.withdrawn_at:
        verdict += f" on {_day(entry.withdrawn_at)}"
    if entry.state == "passed" and entry.accepted:
        verdict = "⚑ Passed, with exceptions"
    if report not in ("", NO_REPORT):
        # Relative, so that it holds under any host, port and prefix.
        verdict += f" · [Report](./{report})"
    lines = [verdict, _text(entry.reason) and f"“{_text(entry.reason)}”"]
    if entry.examples is not None:
        lines.append(f"{plural(entry.examples, 'example')}, {format_size(entry.num_bytes or 0)}")
    lines += [
        entry.accepted and f"Accepted: {_text(entry.accepted)}",
        "Quick check: only a sample was decoded" * entry.quick,
        entry.parents and f"From {_text(entry.parents)}",
    ]
    if not report:
        lines.append(f"Report: {_text(f'datasets/{entry.reference.path}/quality/report.html')}")
    return f"| {'<br>'.join(filter(None, version))} | {'<br>'.join(filter(None, lines))} |"


def _day(time: str) -> str:
    """Give the date, with hyphens at which no line breaks."""
    return _text(time[:10]).replace("-", "\N{NON-BREAKING HYPHEN}")


def _text(text: str) -> str:
    """Escape text, and let a word break that is too long for a phone."""

    def breakable(word: re.Match[str]) -> str:
        return "\N{ZERO WIDTH SPACE}".join(re.findall(r"[^/_]{1,20}[/_]?|[/_]", word[0]))

    return escape_markdown(_LONG_WORD.sub(breakable, one_line(text)))
