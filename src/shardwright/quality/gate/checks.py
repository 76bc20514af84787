"""From tallies to checks, which say in words what was expected and what was found."""

from shardwright.quality.gate.suites import Rule
from shardwright.quality.gate.tally import Tally
from shardwright.quality.profile import MAX_NAMED, Profile
from shardwright.quality.report import Check
from shardwright.quality.report.blocks import format_value
from shardwright.quality.tables import TableRow, faults_for, remedy_for

_MAX_SHOWN = 3
_UNMET_STATUS = {"critical": "failed", "warning": "warning", "info": "info"}
_NOT_SHOWN = ("column", "column_A", "column_B", "column_list", "condition_parser", "result_format")
_RANGE = ("min_value", "max_value", "strict_min", "strict_max")


def skipped(rule: Rule, reason: str) -> Check:
    """Make the check of a rule that does not apply."""
    return _check(rule, None, reason, [])


def check_of_rows(tally: Tally, rows: list[TableRow]) -> Check:
    """Make the check of a rule on one of the small tables."""
    rule, column = tally.rule, "".join(tally.rule.columns[:1])
    if tally.is_met and not tally.checked:
        return skipped(rule, "nothing to check")
    if tally.observed is not None:
        return _check(rule, tally.is_met, format_value(tally.observed, column), [])
    if not tally.unexpected:
        values = sorted({row.values[column] for row in rows if row.values.get(column) is not None})
        ends = dict.fromkeys(format_value(value, column) for value in values[:1] + values[-1:])
        return _check(rule, tally.is_met, " to ".join(ends), [])
    found, offenders = [], []
    for row in (rows[number] for number in tally.rows):
        value, split = format_value(row.values.get(column), column), row.values.get("split")
        found.append(f"{value} in {row.subject}" if split else value)
        offenders += [f"{split}: {key}" if split else key for key in row.offenders.get(column, [])]
    if tally.unexpected > _MAX_SHOWN:
        found[_MAX_SHOWN:] = [f"and {tally.unexpected - _MAX_SHOWN:,} more"]
    return _check(rule, tally.is_met, ", ".join(found), list(dict.fromkeys(offenders)))


def check_of_examples(rule: Rule, by_split: dict[str, Tally], profile: Profile) -> Check:
    """Make the check of a rule on the `examples` table, which each split must meet."""
    failed = {split: tally for split, tally in by_split.items() if not tally.is_met}
    checked = sum(tally.checked for tally in by_split.values())
    if not failed and not checked:
        return skipped(rule, "nothing to check")
    if not any(tally.unexpected or tally.observed is not None for tally in by_split.values()):
        return _check(rule, not failed, "not so" if failed else f"all {checked:,}", [])
    found = [_describe_tally(split, tally) for split, tally in (failed or by_split).items()]
    offenders = [f"{s}: {key}" for s, t in failed.items() for key in profile.first_keys(s, t.rows)]
    return _check(rule, not failed, ", ".join(found), offenders)


def _describe_tally(split: str, tally: Tally) -> str:
    if tally.observed is not None:
        return f"{format_value(tally.observed)} in {split}"
    count = f"{tally.unexpected:,} of {tally.checked:,} unexpected in {split}"
    samples = list(dict.fromkeys(map(format_value, tally.values)))[:_MAX_SHOWN]
    return f"{count} ({', '.join(samples)})" if samples and len(tally.rule.columns) < 2 else count


def _check(rule: Rule, is_met: bool | None, observed: str, offenders: list[str]) -> Check:
    scope = format_value([*rule.split, *rule.feature])
    expected = _describe_rule(rule) + (f" in {scope}" if scope else "")
    return Check(
        title=rule.description or expected,
        status={None: "skipped", True: "passed", False: _UNMET_STATUS[rule.severity]}[is_met],
        expected=expected,
        observed=observed,
        offenders=offenders[:MAX_NAMED],
        name=rule.name,
        suite=rule.suite,
        severity=rule.severity,
        remedy=remedy_for(rule.table, "".join(rule.columns[:1])) if is_met is False else "",
        faults=faults_for(rule.table, "".join(rule.columns[:1])),
    )


def _describe_rule(rule: Rule) -> str:
    """Word a rule, as in "image:height ≥ 8" or "mean of score:value ≤ 1"."""
    kwargs, subject = rule.kwargs, " and ".join(rule.columns)
    what, _, verb = rule.type.removeprefix("expect_").partition("_to_")
    for word in ("column_pair_values", "multicolumn_values", "column_values", "column", "table"):
        what = what.removeprefix(word)
    what, verb = what.replace("_", " ").strip(), verb.replace("_", " ")
    words = [f"{what} of {subject}" if what and subject else what or subject]
    if verb == "be between" and kwargs.keys() & set(_RANGE):
        words.append(_describe_range(rule, subject))
    elif verb == "be in set":
        words.append("=" if len(kwargs["value_set"] or ()) == 1 else "one of")
    else:
        words.append(verb.replace("not be ", "not ").removeprefix("be ").removesuffix(" set"))
    for key, value in kwargs.items():
        if key == "row_condition":
            words.append(f"where {value}")
        elif key in ("value", "value_set", "regex"):
            words.insert(2, format_value(value, subject))
        elif key not in _NOT_SHOWN + _RANGE:
            words.append(f"({key} {format_value(value, key)})")
    return " ".join(words)


def _describe_range(rule: Rule, column: str) -> str:
    low, high = rule.kwargs.get("min_value"), rule.kwargs.get("max_value")
    if low == high or (low is None and high == 0 and ":" not in column):
        return f"= {format_value(high, column)}"
    bounds = ((low, ">≥", "strict_min"), (high, "<≤", "strict_max"))
    return " and ".join(
        f"{signs[not rule.kwargs.get(strict)]} {format_value(bound, column)}"
        for bound, signs, strict in bounds
        if bound is not None
    )
