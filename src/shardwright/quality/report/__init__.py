"""What the gate found. A report is plain data, and can be pickled."""

from dataclasses import asdict, dataclass, field
from typing import Any

from shardwright.errors import GateError
from shardwright.quality.report.blocks import Section, join_offenders, one_line, plural

FORMAT_VERSION = 1
#: Worst first, which is how they are listed.
STATUSES = ("failed", "warning", "info", "passed", "skipped")

_MAX_TABLE_ROWS = 1000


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
    def tally(self) -> str:
        failed, warned, noted, held = (len(self.with_status(status)) for status in STATUSES[:4])
        parts = [f"{held} of {plural(failed + warned + noted + held, 'expectation')} met"]
        counts = ((failed, "blocking failure"), (warned, "warning"), (noted, "note"))
        return ", ".join(parts + [plural(count, noun) for count, noun in counts if count])

    def with_status(self, *statuses: str) -> list[Check]:
        """List the checks that have these statuses, in this order."""
        return [check for status in statuses for check in self.checks if check.status == status]

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Give flat rows for searchable tables, at most 1,000 in each."""
        checks = [
            asdict(check) | {"offenders": join_offenders(check.offenders, 10)}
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
            if name not in ("splits", "features")  # The report itself shows these.
        }

    def to_json(self) -> dict[str, Any]:
        """Give the content of report.json."""
        return {
            "format_version": FORMAT_VERSION,
            "dataset": self.dataset,
            "passed": self.passed,
            "summary": self.summary,
            "expectations": [
                {key: value for key, value in asdict(check).items() if key != "remedy"}
                for check in self.checks
            ],
            **self.findings,
        }

    def raise_if_failed(self) -> None:
        """Raise GateError, with the blocking failures and how to amend one, if there are any."""
        if self.passed:
            return
        failed = self.with_status("failed")
        lines = [f"{self.dataset} failed the quality gate. The build is kept, and not published."]
        for check in failed[:10]:
            lines += describe(check)
        if amendable := [check.name for check in failed if check.name]:
            lines.append(
                "Mend the data, or amend the expectation in a file given to --expectations: "
                f"`expectations: [{{name: {one_line(amendable[0])}, severity: warning}}]`."
            )
        raise GateError("\n".join([*lines, f"The report: {self.html_location}"]))


def describe(check: Check) -> list[str]:
    """Describe a check in lines for a terminal or a log."""
    origin = ", ".join(filter(None, (check.name, check.suite)))
    lines = [f"- {check.status.capitalize()}: {check.title}" + (f" ({origin})" if origin else "")]
    if check.expected != check.title:
        lines.append(f"    expected  {check.expected}")
    lines.append(f"    found     {check.observed}")
    if check.offenders:
        lines.append(f"    such as   {join_offenders(check.offenders, 5)}")
    if check.remedy:
        lines.append(f"    to mend   {check.remedy}")
    return [one_line(line, 1000) for line in lines]
