"""Pandas runs a `row_condition` as Python. One that came with a dataset may only compare."""

import re

from shardwright.quality.gate.suites import Rule

# Without other dots and without @, a query reaches nothing but columns and literals.
_COMPARISON = re.compile(
    r"""(?:
        (?!col\b)\w++ | [ ()\[\],<>=!&|~+*/%-] | \.(?=\d)
        | \.(?:isna|notna|isnull|notnull|isin|between|str\.(?:startswith|endswith|contains))\(
        | `[^`'"\\\#]*` | "(?!"")[^`"\\]*" | '(?!'')[^`'\\]*'
    )*+""",
    re.VERBOSE,
)


def refuse_code(rule: Rule) -> None:
    """Raise UsageError if the rule's `row_condition` could do more than compare columns."""
    condition = rule.kwargs.get("row_condition")
    if condition is None:
        return
    text = condition.strip() if isinstance(condition, str) else "@"
    is_pandas = rule.kwargs.get("condition_parser", "pandas") == "pandas"
    if not (is_pandas and text.isprintable() and _COMPARISON.fullmatch(text)):
        raise rule.error(
            "its row_condition does more than compare columns, and code that comes with a dataset "
            "is never run. If the suite is yours, give `validate` the definition's file, or "
            "the suite with --expectations."
        )
