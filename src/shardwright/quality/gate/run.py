"""The gate: each rule is fitted to the dataset, evaluated on its table, and made into a check."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

import pandas as pd

from shardwright.progress import Progress
from shardwright.quality.gate.checks import check_of_examples, check_of_rows, skipped
from shardwright.quality.gate.examples import ExamplesTable
from shardwright.quality.gate.suites import EXAMPLES, Rule
from shardwright.quality.gate.tally import Tally, tally_frame
from shardwright.quality.profile import Profile
from shardwright.quality.report import Check
from shardwright.quality.tables import COLUMNS, KEY_COLUMNS, Tables


def run_gate(
    given: Sequence[Rule], profile: Profile, tables: Tables, progress: Progress
) -> list[tuple[Rule, Check]]:
    """Give each rule with its check. A rule whose column is a pattern comes once for each match."""
    examples = ExamplesTable(profile)
    rules: list[Rule] = []
    checks: dict[int, Check] = {}
    for rule in given:
        columns = COLUMNS.get(rule.table, examples.columns)
        pattern = str(rule.kwargs.get("column", ""))
        matches = [c for c in columns if pattern not in columns and fnmatchcase(c, pattern)]
        needed = [] if matches or rule.type == "expect_column_to_exist" else rule.columns
        if reason := _why_skipped(rule, profile, needed, columns):
            checks[len(rules)] = skipped(rule, reason)
            rules.append(rule)
        else:
            expanded = [rule.with_kwargs(column=column) for column in matches] or [rule]
            rules += [_fit_value_set(each, examples) for each in expanded]
    due = {number: rule for number, rule in enumerate(rules) if number not in checks}
    on_examples = {number: rule for number, rule in due.items() if rule.table == EXAMPLES}
    by_split: dict[int, dict[str, Tally]] = defaultdict(dict)
    with progress("Checking expectations", 1 + len(profile.sizes), "steps") as advance:
        checks |= _check_tables({n: due[n] for n in due if n not in on_examples}, tables)
        advance(1)
        for split in profile.sizes:
            here = {n: Tally(r) for n, r in on_examples.items() if split in (r.split or [split])}
            examples.tally(list(here.values()), split)
            for number, tally in here.items():
                by_split[number][split] = tally
            advance(1)
    checks |= {n: check_of_examples(rule, by_split[n], profile) for n, rule in on_examples.items()}
    return [(rule, checks[number]) for number, rule in enumerate(rules)]


def _why_skipped(rule: Rule, profile: Profile, needed: list[str], columns: list[str]) -> str | None:
    """Say why a rule does not apply, if so. To name something absent is a mistake by default."""
    manifest = profile.manifest
    if "official" in rule.when and not (manifest.official and manifest.partial is None):
        return "only for the whole dataset, from its official sources"
    if "whole" in rule.when and manifest.partial is not None:
        return "only for whole splits"
    if "payload" in rule.when and not any(slot.leaf.is_payload for slot in profile.slots):
        return "only for arrays and media"
    if rule.config and not any(fnmatchcase(manifest.config or "", c) for c in rule.config):
        return f"only for the config {rule.config[0]}"
    for what, named, known in (
        ("split", rule.split, list(dict.fromkeys([*profile.sizes, *manifest.required_splits]))),
        ("feature", rule.feature, [slot.path for slot in profile.slots]),
        ("column", needed, columns),
    ):
        absent = [name for name in named if name not in known]
        if absent and not rule.optional:
            fix = "`optional: true` skips the entry where it is absent."
            rule.require(what, absent[0], known, fix)
        if absent and (what == "column" or len(absent) == len(named)):
            return f"there is no {what} {absent[0]}"
    if rule.split and not profile.sizes.keys() & set(rule.split):
        return f"the split {rule.split[0]} is not built"
    return None


def _fit_value_set(rule: Rule, examples: ExamplesTable) -> Rule:
    """Give `value_set` its column's type. Otherwise `not_be_in_set` could never fail."""
    values, column = rule.kwargs.get("value_set"), rule.kwargs.get("column")
    if not isinstance(values, list) or column is None:
        return rule
    if examples.is_text(column) if rule.table == EXAMPLES else column in KEY_COLUMNS[rule.table]:
        return rule.with_kwargs(value_set=[str(value) for value in values])
    if texts := [value for value in values if isinstance(value, str)]:
        hint = f" Class names are in {column[:-5]}name." if column.endswith(":label") else ""
        raise rule.error(f"{column} holds numbers, and {texts[0]!r} is text.{hint}")
    return rule


def _check_tables(rules: dict[int, Rule], tables: Tables) -> dict[int, Check]:
    """Check the rules on the small tables. Those about the same rows share a frame."""
    groups: dict[tuple[str, tuple[str, ...], tuple[str, ...]], dict[int, Tally]] = defaultdict(dict)
    for number, rule in rules.items():
        groups[rule.table, rule.split, rule.feature][number] = Tally(rule)
    checks: dict[int, Check] = {}
    for (table, splits, features), tallies in groups.items():
        rows = [
            row
            for row in tables[table]
            if (not splits or row.values["split"] in splits)
            and (not features or row.values["feature"] in features)
        ]
        frame = pd.DataFrame([row.values for row in rows], columns=COLUMNS[table])
        # Many default ranges suit no feature of a dataset, and each evaluation takes time.
        due = [
            tally
            for tally in tallies.values()
            if tally.rule.type != "expect_column_values_to_be_between"
            or frame[tally.rule.columns[0]].count()
        ]
        tally_frame(due, frame)
        checks |= {number: check_of_rows(tally, rows) for number, tally in tallies.items()}
    return checks
