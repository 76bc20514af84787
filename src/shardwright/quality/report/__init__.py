"""What the gate found. A report is plain data, and can be pickled."""

import shlex
from dataclasses import asdict, dataclass, field
from typing import Any

from shardwright.errors import GateError
from shardwright.formats import names
from shardwright.quality.preview.class_names import readable
from shardwright.quality.report.blocks import (
    Block,
    Code,
    Gallery,
    Section,
    Text,
    join_offenders,
    one_line,
    plural,
)
from shardwright.quality.report.state import State

FORMAT_VERSION = 1
#: Where a version keeps the copy of its report that is published.
PUBLIC_FOLDER = f"{names.QUALITY}/public"
#: Worst first, which is how they are listed.
STATUSES = ("failed", "accepted", "warning", "info", "passed", "skipped")
UNMET = STATUSES[:4]

_MAX_TABLE_ROWS = 1000
_OFFER = "To drop the examples that block it, and leave your files as they are:"


@dataclass(frozen=True)
class Check:
    """The outcome of one expectation."""

    title: str
    #: One of STATUSES. Only "failed" blocks.
    status: str
    expected: str
    observed: str
    #: The first examples at fault, as "split: key".
    offenders: list[str]
    #: What a user's suite calls it, to amend it.
    name: str = ""
    suite: str = ""
    severity: str = "critical"
    #: What to do, if it is not met.
    remedy: str = ""
    #: The names of the faults that it counts.
    faults: tuple[str, ...] = ()

    @property
    def outcome(self) -> str:
        """What was found, and what was expected unless the title says it."""
        is_plain = self.expected == self.title or (self.faults and self.expected.endswith(" = 0"))
        found = f"Found {self.observed.removesuffix('.')}"
        return f"{found}." if is_plain else f"{found}; expected {self.expected}."

    def such_as(self, most: int) -> str:
        """Name the first offenders, and ImageNet's classes by their words too."""
        parts = (name.rpartition(": ") for name in self.offenders)
        return join_offenders(
            [split + colon + readable(name) for split, colon, name in parts], most
        )


@dataclass(frozen=True)
class Issue:
    """Something to act on: a fault with the expectations that it breaks, or one expectation."""

    title: str
    #: The worst of its checks', or "info".
    status: str
    checks: list[Check]
    #: What to do.
    blocks: list[Block]
    #: The fault's name, if it is one.
    fault: str = ""
    gallery: Gallery | None = None


@dataclass(frozen=True)
class Report:
    """The checks and the findings of one validation."""

    dataset: str
    checks: list[Check]
    #: What follows the expectations.
    sections: list[Section] = field(default_factory=list, repr=False)
    #: Rows of plain values, by the name of their list.
    findings: dict[str, list[dict[str, Any]]] = field(default_factory=dict, repr=False)
    html_location: str = ""
    #: The version was published before this validation.
    is_published: bool = False
    #: Its pictures, sound and video were not decoded, but for the sample that a build checks.
    is_quick: bool = False
    state: State = State()  # noqa: RUF009
    #: When it was made, in words. The published copy has none, so that its bytes are the same.
    checked_at: str = ""
    fault_issues: list[Issue] = field(default_factory=list, repr=False)
    #: The command that drops the examples that block the version, if any do.
    mending_command: str = ""

    def __repr__(self) -> str:
        return f"<Report: {self.summary}>"

    @property
    def passed(self) -> bool:
        return not self.with_status("failed")

    @property
    def summary(self) -> str:
        return f"{self.dataset} {self.verdict} the quality gate: {self.tally}."

    @property
    def verdict(self) -> str:
        return "passed" if self.passed else "failed"

    @property
    def consequence(self) -> str:
        """What a failure means for the version. Empty after a pass."""
        if self.passed:
            return ""
        if self.is_published:
            return "It is already published; `shardwright withdraw` takes it back."
        return "The build is kept, and not published."

    @property
    def tally(self) -> str:
        held, unmet = len(self.with_status("passed")), len(self.with_status(*UNMET))
        parts = [f"{held} of {plural(held + unmet, 'expectation')} met"]
        nouns = {"failed": "blocking failure", "warning": "warning", "info": "note"}
        for status, noun in nouns.items():
            if checks := self.with_status(status):
                parts.append(plural(len(checks), noun))
        parts += [f"{one_line(name)} accepted" for name in self.accepted]
        return ", ".join(parts) + " (quick: media were only sampled)" * self.is_quick

    @property
    def overview(self) -> str:
        """The line below the verdict: the tally and the date."""
        return f"{self.tally}." + f" Checked on {self.checked_at}." * bool(self.checked_at)

    @property
    def issues(self) -> list[Issue]:
        """The faults, and the other expectations that are not met, worst first."""
        shown = {issue.fault for issue in self.fault_issues}
        alike: dict[object, list[Check]] = {}
        for at, check in enumerate(self.with_status(*UNMET)):
            if not shown.intersection(check.faults):
                # Two limits on one count are one issue.
                is_count = check.remedy and check.offenders
                alike.setdefault((check.remedy, *check.offenders) if is_count else at, []).append(
                    check
                )
        others = [
            Issue(c.title, c.status, [c, *rest], [Text(c.remedy, has_code=True)] * bool(c.remedy))
            for c, *rest in alike.values()
        ]
        return sorted(self.fault_issues + others, key=lambda each: STATUSES.index(each.status))

    @property
    def next_step(self) -> list[Block]:
        """What to do about a failure. Empty after a pass."""
        if self.passed:
            return []
        blocks: list[Block] = [Text(self.consequence, has_code=True)] * self.is_published
        if self.mending_command:
            blocks += [Text(_OFFER), Code(self.mending_command, "sh")]
        return [*blocks, Text(" ".join(self._advice()), has_code=True)]

    def _advice(self) -> list[str]:
        """Say in lines how else to get past the failures."""
        failed, start = self.with_status("failed"), "Mend the data."
        if self.mending_command:
            dropped = {row["fault"] for row in self.findings["faults"] if row["droppable"]}
            left = [check for check in failed if not dropped.intersection(check.faults)]
            start = "That leaves failures to mend in the data." if left else "Or mend the data."
            failed = left or failed
        lines = [start]
        if named := dict.fromkeys(one_line(check.name) for check in failed if check.name):
            flags = " ".join(f"--accept {shlex.quote(name)}" for name in named)
            dated = ", ".join(f"{name}@{self.dataset.rpartition(':')[2]}" for name in named)
            lines = [
                f"{start} If this is intended, let this version through with `{flags}`,",
                f"or with `accept: [{dated}]` in its schedule or YAML definition.",
            ]
        if any(check.suite and not check.name for check in failed):
            lines.append("Only an entry with a `name:` can be accepted: give it one in its suite.")
        return lines

    @property
    def accepted(self) -> list[str]:
        """The names of the expectations that failed, and were let through."""
        return list(dict.fromkeys(check.name for check in self.with_status("accepted")))

    @property
    def warnings(self) -> list[str]:
        """A line for each warning and accepted failure. It names no example."""
        return [
            one_line(
                check.title
                + f" ({check.name}{', accepted' * (check.status == 'accepted')})" * bool(check.name)
                + f": found {check.observed}"
            )
            for check in self.with_status("accepted", "warning")
        ]

    def with_status(self, *statuses: str) -> list[Check]:
        """List the checks that have these statuses, in this order."""
        return [check for status in statuses for check in self.checks if check.status == status]

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Give flat rows for searchable tables, at most 1,000 in each."""
        checks = [
            asdict(check)
            | {"offenders": join_offenders(check.offenders, 10), "faults": ", ".join(check.faults)}
            for check in self.with_status(*STATUSES)
        ]
        return {
            name: [
                {
                    key: one_line(cell) if isinstance(cell, str) else cell
                    for key, cell in row.items()
                }
                for row in rows[:_MAX_TABLE_ROWS]
            ]
            for name, rows in {"expectations": checks, **self.findings}.items()
            if name not in ("splits", "features", "faults")  # The report itself shows these.
        }

    def to_json(self) -> dict[str, Any]:
        """Give the content of report.json."""
        return {
            "format_version": FORMAT_VERSION,
            "dataset": self.dataset,
            "passed": self.passed,
            "quick": self.is_quick,
            "summary": self.summary,
            "accepted": self.accepted,
            "expectations": [
                {
                    key: value
                    for key, value in asdict(check).items()
                    if key not in ("remedy", "faults")
                }
                for check in self.checks
            ],
            **self.findings,
        }

    def to_html(self, *, whole: bool = True) -> str:
        """Give the content of report.html, or unless `whole` a part of a page."""
        from shardwright.quality.report.page import render

        return render("report", self, whole=whole, format_version=FORMAT_VERSION)

    def _repr_html_(self) -> str:
        return self.to_html(whole=False)

    def raise_if_failed(self) -> None:
        """Raise GateError, with the blocking failures and how to mend them, if there are any."""
        if self.passed:
            return
        failed = self.with_status("failed")
        lines = [f"{self.dataset} failed the quality gate. {self.consequence}"]
        for check in failed[:10]:
            lines += describe(check)
        lines += [f"- And {len(failed) - 10:,} more."] * (len(failed) > 10)
        if self.mending_command:
            lines += [_OFFER, f"    {self.mending_command}"]
        raise GateError("\n".join([*lines, *self._advice(), f"The report: {self.html_location}"]))


def describe(check: Check) -> list[str]:
    """Describe a check in lines for a terminal or a log."""
    origin = ", ".join(filter(None, (check.name, check.suite)))
    lines = [f"- {check.status.capitalize()}: {check.title}" + (f" ({origin})" if origin else "")]
    if check.expected != check.title:
        lines.append(f"    expected  {check.expected}")
    lines.append(f"    found     {check.observed}")
    if check.offenders:
        lines.append(f"    such as   {join_offenders(check.offenders, 5)}")
    remedy = check.remedy
    if remedy and check.faults and "--drop" not in remedy:
        remedy += f" Or add --drop {','.join(check.faults)}."
    if remedy:
        lines.append(f"    to mend   {remedy}")
    return [one_line(line, 1000) for line in lines]
