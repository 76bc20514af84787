"""What the report leads with: each fault with its examples and its command, and the next step."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from shardwright.formats import names
from shardwright.options import GateOptions
from shardwright.quality.faults import Fault
from shardwright.quality.mend_command import mending_command
from shardwright.quality.preview import galleries
from shardwright.quality.preview.stored import StoredCards
from shardwright.quality.report import STATUSES, UNMET, Check, Issue, Report
from shardwright.quality.report.blocks import Block, Code, Gallery, Text, plural
from shardwright.versions.version import Version

_EXAMPLES_SHOWN, _TWINS_SHOWN = 8, 2


@dataclass(frozen=True)
class ShownFault:
    """A fault in numbers, with its first examples."""

    name: str
    title: str
    examples: int
    groups: int
    #: How many examples `--drop` removes.
    droppable: int
    gallery: Gallery

    @classmethod
    def of(cls, fault: Fault, cards: StoredCards, splits: Sequence[str]) -> "ShownFault":
        """Count a fault's examples, and read the first."""
        examples = fault.examples
        gallery = galleries.of_fault(cards, splits, examples, _EXAMPLES_SHOWN, _TWINS_SHOWN)
        counts = len(examples), len(galleries.group_starts(examples)), int(examples["drop"].sum())
        return cls(fault.name, fault.title, *counts, gallery)


def with_issues(
    report: Report,
    faults: Sequence[ShownFault],
    version: Version,
    options: GateOptions,
    folder: str | None,
) -> Report:
    """Add the faults and the next step. `folder` holds quality/, and is None for publishing."""
    public, unmet = folder is None, report.with_status(*UNMET)
    checks = {fault.name: [c for c in unmet if fault.name in c.faults] for fault in faults}
    droppable = [fault.name for fault in faults if fault.droppable]
    blocking = [name for name in droppable if _status(checks[name]) == "failed"]
    # A published version has taken its number, whatever this validation found.
    is_taken = report.passed or report.is_published

    def command(*more: str) -> str:
        dropped = [*blocking, *more]  # Without the blocking ones, it would be refused again.
        return mending_command(version, dropped, passed=is_taken, public=public, gate=options)

    listed = names.FAULT_LIST if public else f"{folder}/{names.FAULT_LIST}"
    shown = [str(version.reference), "--published"] if public else [version.folder]
    issues = []
    for fault in faults:
        blocks = _fault_blocks(fault, checks[fault.name], command, listed, shown)
        issues.append(
            Issue(
                fault.title,
                _status(checks[fault.name]),
                checks[fault.name],
                blocks,
                fault.name,
                fault.gallery,
            )
        )
    if len(droppable) > max(len(blocking), 1):
        every: list[Block] = [Text("To drop the examples of every finding:")]
        issues.append(Issue("All at once", "info", [], [*every, Code(command(*droppable), "sh")]))
    return replace(
        report,
        fault_issues=issues,
        mending_command=command() if blocking else "",
        findings=report.findings | {"faults": [_row(fault) for fault in faults]},
    )


def _status(checks: Sequence[Check]) -> str:
    return min((check.status for check in checks), key=STATUSES.index, default="info")


def _fault_blocks(
    fault: ShownFault,
    checks: Sequence[Check],
    command: Callable[[str], str],
    listed: str,
    version: Sequence[str],
) -> list[Block]:
    count, shown = plural(fault.examples, "example"), len(fault.gallery.cards)
    count += f" in {plural(fault.groups, 'group')}" * (fault.groups < fault.examples)
    count += "; only the first are shown" * (shown < fault.examples)
    blocks: list[Block] = [Text(f"{count}. The full list is in {listed}")]
    remedy = next((check.remedy for check in checks if check.remedy), "")
    if fault.droppable:
        offer = f"This drops {plural(fault.droppable, 'example')},"
        text = command(fault.name)
        source = " (DATA stands for the input)" * ("DATA" in shlex.split(text))
        advice = f"{remedy} {offer} and leaves your files as they are{source}:".strip()
        blocks += [Text(advice, has_code=True), Code(text, "sh")]
    elif remedy:
        blocks.append(Text(remedy, has_code=True))
    if shown < fault.examples:
        words = ["shardwright", "show", *version, "--finding", fault.name]
        blocks += [Text("To see more of them:"), Code(shlex.join(words), "sh")]
    return blocks


def _row(fault: ShownFault) -> dict[str, str | int]:
    return {"fault": fault.name, "examples": fault.examples, "droppable": fault.droppable}
