"""The report as Markdown that Prefect's UI renders: tables, folds and `data:` pictures."""

import html
import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from shardwright.quality.report import Check, Issue, Report
from shardwright.quality.report.blocks import (
    Block,
    Chart,
    Code,
    Gallery,
    Table,
    data_uri,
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
#: How many characters of a table fit across a phone.
_PHONE_COLUMNS = 46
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
        parts += _issue(issue, most)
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


def _issue(issue: Issue, most: int | None) -> list[str]:
    lines = []
    for check in issue.checks:
        title = f" {escape(check.title)}." * (check.title != issue.title)
        name = f" ({escape(check.name)})" * bool(check.name)
        lines.append(f"**{check.status.capitalize()}**{name}:{title} {escape(check.outcome)}")
    if not issue.fault and issue.checks and issue.checks[0].offenders:
        lines.append(f"*Such as {escape(issue.checks[0].such_as(3).strip())}*")
    return [
        f"### {_MARKS[issue.status]} {escape(issue.title)}",
        _gallery(issue.gallery, most) if issue.gallery else "",
        "<br>".join(lines),
        *(_block(block, most) for block in issue.blocks),
    ]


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
    if isinstance(block, Chart):
        # The UI drops styles. Floated panels stand side by side where there is room, and those
        # inside a <picture> have no wide margins.
        title = html.escape(one_line(block.title))
        panels = (f'<img align="left" alt="{title}" src="{data_uri(p)}">' for p in block.panels)
        return f'<div><picture>{"".join(panels)}</picture><br clear="all"></div>'
    if isinstance(block, Code):
        return _code(block)
    if isinstance(block, Table):
        return _folded(block.fold, _table(block)) if block.fold else _table(block)
    return "".join(_inline_code(t) if is_code else escape(t) for t, is_code in block.pieces())


def _inline_code(code: str) -> str:
    return f"`{one_line(code)}`" + " (the flow's parameter `accept`)" * code.startswith("--accept")


def _table(table: Table) -> str:
    """Write a table so that it fits a phone: as it is, turned on its side, or as a list."""
    upright = [table.head, *table.rows]
    turned: list[Sequence[str]] = list(zip(*upright, strict=True))
    forms = [(upright, table.right)]
    if list(table.right) == list(range(1, len(table.head))):
        forms.append((turned, range(1, len(upright))))
    for rows, right in forms:
        cells = [
            [cell.replace(" ", "\xa0") if at in right else cell for at, cell in enumerate(row)]
            for row in rows[1:]
        ]
        columns = zip(rows[0], *cells, strict=True)
        longest = [max(map(len, " ".join(column).split(" "))) for column in columns]
        if sum(longest) + 2 * len(longest) <= _PHONE_COLUMNS or len(longest) == 1:
            rules = ["--:" if at in right else ":--" for at in range(len(longest))]
            head, *body = ([_cell(cell) for cell in row] for row in (rows[0], *cells))
            return _grid(head, rules, body)
    return "\n".join(
        f"- **{escape(first).strip()}** · "
        + " · ".join(
            f"*{escape(name)}:* {escape(cell)}"
            for name, cell in zip(table.head[1:], rest, strict=True)
            if cell
        )
        for first, *rest in table.rows
    )


def _cell(text: str) -> str:
    return "\xa0".join(map(escape, text.split("\xa0")))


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
