"""Letting named expectations through, for one version."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from shardwright.errors import UsageError, brief
from shardwright.formats.names import is_version
from shardwright.quality.gate.suites import Rule
from shardwright.quality.report import Check


def accepted_names(entries: Iterable[str], version: str, rules: Sequence[Rule]) -> set[str]:
    """Give the names that entries of the form NAME or NAME@VERSION accept for this version."""
    known, accepted = {rule.name: rule for rule in rules if rule.name}, set()
    for entry in map(str.strip, entries):
        name, at, stated = (part.strip() for part in entry.rpartition("@"))
        if entry in known or not at:
            name, stated = entry, version
        if not is_version(stated):
            raise UsageError(f"Cannot accept {brief(entry)}. Write NAME, or NAME@{version}.")
        if stated != version:
            continue
        if name not in known:
            close = get_close_matches(name, known, 3)
            blocking = [each for each, rule in known.items() if rule.severity == "critical"]
            hint = f"Did you mean {' or '.join(close)}?" if close else ""
            raise UsageError(
                f"There is no expectation {brief(name)} to accept. "
                + (hint or f"Those that block: {', '.join(blocking)}.")
            )
        accepted.add(name)
    return accepted


def let_through(check: Check, accepted: Collection[str]) -> Check:
    """Mark a failed check as accepted, if its name is."""
    if check.status == "failed" and check.name in accepted:
        return replace(check, status="accepted", remedy="")
    return check
