"""The report as Markdown that Prefect's UI renders: tables, folds and `data:` pictures."""

import html
import json
import re
import shlex
from dataclasses import replace
from itertools import pairwise

from shardwright.quality.report import Check, Issue, Report
from shardwright.quality.report.blocks import (
    Block,
    Code,
    Gallery,
    Picture,
    Table,
    data_uri,
    join_offenders,
    one_line,
    plural,
)
from shardwright.quality.report.contact_sheet import contact_sheet
from shardwright.quality.report.state import State

MAX_BYTES = 1_000_000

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
_STATE = re.compile(r"^\*\*(?:Published|Not published)\*\*.*?(?=<br>)", re.M)
_MAX_CHECKS = 100
_COMMAND_LINE = 60
_SHORTENED = "*This page was shortened to fit here. quality/report.html has all of it.*"


def render(report: Report) -> str:
    """Write the report in at most MAX_BYTES. Pictures give way first, and then its end."""
    for most in (None, 4, 2, 0):
        parts = _parts(report, most)
        if sum(len(part.encode()) + 2 for part in parts) < MAX_BYTES - 100:
            break
    kept, size = [], 100
    for part in parts:
        if (size := size + len(part.encode()) + 2) < MAX_BYTES:
            kept.append(part)
    return "\n\n".join(kept + [_SHORTENED] * (most is not None)) + "\n"


def with_state(page: str, state: State) -> str:
    """Replace the state in a rendered report."""
    return _STATE.sub(lambda _: _state(state), page, count=1)


def escape(text: str) -> str:
    """Make text safe to put into Markdown."""
    return _SPECIAL.sub(lambda match: f"&#{ord(match[0])};", one_line(text))


def _parts(report: Report, most: int | None) -> list[str]:
    """List the paragraphs, with at most `most` examples in each gallery."""
    parts = [
        f"## {_MARKS[report.verdict]} {escape(report.dataset)} {report.verdict} the quality gate",
        f"{_state(report.state)}<br>{escape(report.overview)}",
        *(_block(block, most) for block in report.next_step),
    ]
    for issue in report.issues:
        parts += [*_issue(issue), *(_block(block, most) for block in issue.blocks)]
    met, skipped = report.with_status("passed"), report.with_status("skipped")
    if met or skipped:
        title = f"{plural(len(met), 'expectation')} met"
        title += f", {len(skipped)} not applicable" * bool(skipped)
        parts.append(_folded(title, _checks(met + skipped)))
    for section in report.sections:
        parts += [f"### {section.title}", *(_block(block, most) for block in section.blocks)]
    return list(filter(None, parts))


def _state(state: State) -> str:
    return f"**{state.label}**{escape(state.rest)}"


def _issue(issue: Issue) -> list[str]:
    parts = [f"### {_MARKS[issue.status]} {escape(issue.title)}"]
    for check in issue.checks:
        title = f" {escape(check.title)}." * (check.title != issue.title)
        name = f" ({escape(check.name)})" * bool(check.name)
        line = f"**{check.status.capitalize()}**{name}:{title} Found {escape(check.observed)}"
        line += f"; expected {escape(check.expected)}." * (check.expected != check.title)
        if check.offenders and not issue.fault and check is issue.checks[-1]:
            line += f"<br>*Such as {escape(join_offenders(check.offenders, 3).strip())}*"
        parts.append(line)
    return parts


def _checks(checks: list[Check]) -> str:
    rows = []
    for check in checks[:_MAX_CHECKS]:
        title = f"{_MARKS[check.status]} {escape(check.title)}"
        if check.expected != check.title:
            title += f"<br>*{escape(check.expected.strip())}*"
        rows.append([title, escape(check.observed)])
    more = f"\n\nAnd {len(checks) - _MAX_CHECKS:,} more." * (len(checks) > _MAX_CHECKS)
    return _grid(["Expectation", "Found"], [":--"] * 2, rows) + more


def _block(block: Block, most: int | None) -> str:
    if isinstance(block, Gallery):
        return _gallery(block, most)
    if isinstance(block, Picture):
        # The UI drops styles. Floated panels stand side by side where there is room, and those
        # inside a <picture> have no wide margins.
        title = html.escape(one_line(block.title))
        panels = (f'<img align="left" alt="{title}" src="{data_uri(p)}">' for p in block.panels)
        return f'<div><picture>{"".join(panels)}</picture><br clear="all"></div>'
    if isinstance(block, Code):
        return _code(block)
    if not isinstance(block, Table):
        return "".join(f"`{one_line(t)}`" if code else escape(t) for t, code in block.pieces())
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


def _gallery(gallery: Gallery, most: int | None) -> str:
    if most is not None:
        gallery = replace(gallery, groups=gallery.groups[: most // (1 + gallery.has_twins)])
    if gallery.has_pictures:
        return _block(contact_sheet(gallery), None)
    items = []
    for group in gallery.groups:
        lines = []
        for card in group.cards:
            about = " · ".join(filter(None, (card.split, card.key, card.label, card.facts)))
            lines.append(f"**{card.fate.capitalize()}:** " * bool(card.fate) + f"*{escape(about)}*")
            lines += [f"{escape(name)}: {escape(text)}" for name, text in card.fields]
        items.append("- " + "<br>".join(lines + [f"and {group.more:,} more"] * bool(group.more)))
    return "\n".join(items)


def _code(code: Code) -> str:
    text, below = code.text, ""
    if code.language == "sh":
        words = shlex.split(text)
        text = _wrapped(words)
        flags = {flag: value for flag, value in pairwise(words) if re.fullmatch(r"[\w,.:]+", value)}
        if "--drop" in flags:
            faults = json.dumps(flags["--drop"].split(","))
            below = f"\n\nOr run the flow again with `drop` = `{faults}`"
            below += f" and `as_name` = `{flags['--as']}`." if "--as" in flags else "."
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{code.language}\n{text}\n{fence}{below}"


def _wrapped(words: list[str]) -> str:
    """Write a command on short lines, since the UI does not wrap them."""
    parts, lines = [""], [""]
    for word in words:
        parts += [""] * word.startswith("--")
        parts[-1] += f" {shlex.quote(word)}"
    for part in parts:
        lines += [" "] * bool(lines[-1] and len(lines[-1] + part) > _COMMAND_LINE)
        lines[-1] += part
    return " \\\n".join(lines).lstrip()


def _grid(head: list[str], rules: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rules, *rows))


def _folded(title: str, body: str) -> str:
    return f"<details>\n<summary>{html.escape(title)}</summary>\n\n{body}\n\n</details>"
