"""The report as Markdown that Prefect's UI renders: tables, folds and `data:` pictures."""

import html
import re

from shardwright.quality.report import UNMET, Check, Report
from shardwright.quality.report.blocks import (
    Block,
    Code,
    Picture,
    Table,
    join_offenders,
    one_line,
    plural,
)

#: Not emoji, for which many servers and some desktops have no font.
_MARKS = {
    "failed": "✘",
    "accepted": "⚑",
    "warning": "⚠",
    "info": "•",
    "passed": "✔",
    "skipped": "○",
}
#: Markup, and what a renderer would turn into a link. An underscore inside a word is neither.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.I)
_MAX_CHECKS = 100


def render(report: Report) -> str:
    """Write the whole report."""
    mark = _MARKS[report.verdict]
    parts = [
        f"## {mark} {escape(report.dataset)} {report.verdict} the quality gate",
        f"**{escape(report.tally)}.** {report.consequence}".strip(),
    ]
    if unmet := report.with_status(*UNMET):
        parts.append(_checks(unmet))
    met, skipped = report.with_status("passed"), report.with_status("skipped")
    if met or skipped:
        title = f"{plural(len(met), 'expectation')} met"
        title += f", {len(skipped)} not applicable" * bool(skipped)
        parts.append(_folded(title, _checks(met + skipped)))
    for section in report.sections:
        parts += [f"### {section.title}", *map(_block, section.blocks)]
    return "\n\n".join(parts) + "\n"


def escape(text: str) -> str:
    """Make text safe to put into Markdown."""
    return _SPECIAL.sub(lambda match: f"&#{ord(match[0])};", one_line(text))


def _checks(checks: list[Check]) -> str:
    rows = []
    for check in checks[:_MAX_CHECKS]:
        title, found = f"{_MARKS[check.status]} {escape(check.title)}", escape(check.observed)
        if check.status == "accepted":
            title += " **(accepted)**"
        if check.expected != check.title:
            title += f"<br>*{escape(check.expected.strip())}*"
        if check.offenders:
            found += f"<br>*such as {escape(join_offenders(check.offenders, 2).strip())}*"
        if check.remedy:
            found += f"<br>{escape(check.remedy)}"
        rows.append([title, found])
    return _grid(["Expectation", "Found"], [":--"] * 2, rows)


def _block(block: Block) -> str:
    if isinstance(block, Picture):
        return f"![{escape(block.title)}]({block.uri})"
    if isinstance(block, Code):
        return f"```python\n{block.text}\n```"
    if not isinstance(block, Table):
        return escape(block.text)
    rules = ["--:" if column in block.right else ":--" for column in range(len(block.head))]
    head, *rows = (
        [
            escape(cell).replace(" ", "\xa0" if at in block.right else " ")
            for at, cell in enumerate(row)
        ]
        for row in (block.head, *block.rows)
    )
    grid = _grid(head, rules, rows)
    return _folded(block.fold, grid) if block.fold else grid


def _grid(head: list[str], rules: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rules, *rows))


def _folded(title: str, body: str) -> str:
    return f"<details>\n<summary>{html.escape(title)}</summary>\n\n{body}\n\n</details>"
