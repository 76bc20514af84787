"""Evaluating rules on one data frame after another, and adding up the results."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shardwright.quality.gate import engine
from shardwright.quality.gate.suites import Rule
from shardwright.quality.profile import MAX_NAMED

#: A smaller frame is checked sooner than it is screened.
_MIN_ROWS_TO_SCREEN = 20_000
#: These map values one by one, but what they say of a value depends on the others.
_ACROSS_ROWS = ("be_unique", "increasing", "decreasing", "z_scores", "outliers", "type")


def is_row_wise(rule: Rule) -> bool:
    """Tell whether batches can be checked one at a time, and their counts added."""
    prefixes = ("expect_column_value", "expect_column_pair_values", "expect_multicolumn")
    return rule.type.startswith(prefixes) and not any(word in rule.type for word in _ACROSS_ROWS)


@dataclass(eq=False)
class Tally:
    """The results of one rule so far."""

    rule: Rule
    checked: int = 0
    unexpected: int = 0
    #: The first unexpected values, and their rows.
    values: list[Any] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    #: What an expectation about a whole column or table found.
    observed: Any = None
    _all_succeeded: bool = True

    def add(self, success: bool, result: dict[str, Any], index: Any) -> None:
        """Add the result on one frame. `index` maps the frame's positions to rows."""
        self._all_succeeded &= success
        if "element_count" not in result or "unexpected_count" not in result:
            self.observed = _observation(success, result)
            self.checked += 1
            return
        self.checked += int(result["element_count"]) - int(result.get("missing_count") or 0)
        self.unexpected += int(result["unexpected_count"] or 0)
        positions = result.get("partial_unexpected_index_list") or []
        self.rows = (self.rows + index[positions].tolist())[:MAX_NAMED]
        self.values = (self.values + (result.get("partial_unexpected_list") or []))[:MAX_NAMED]

    @property
    def is_met(self) -> bool:
        """Whether the rule holds. `mostly` applies to all frames together."""
        if not (self.checked and is_row_wise(self.rule) and self.observed is None):
            return self._all_succeeded
        mostly = self.rule.kwargs.get("mostly")
        return (self.checked - self.unexpected) / self.checked >= (1 if mostly is None else mostly)


def tally_frame(tallies: list[Tally], frame: Any) -> None:
    """Evaluate each tally's rule on a frame that is indexed by row, and add the result."""
    index, frame = frame.index.to_numpy(), frame.reset_index(drop=True)
    settled = _screen(tallies, frame) if len(frame) >= _MIN_ROWS_TO_SCREEN else []
    rest = [tally for tally in tallies if tally not in settled]
    for tally, outcome in zip(rest, engine.evaluate([t.rule for t in rest], frame), strict=True):
        tally.add(bool(outcome.success), outcome.result, index)


def _screen(tallies: list[Tally], frame: Any) -> list[Tally]:
    """Settle the rules that no value breaks, by evaluating only the few rows that decide.

    Great Expectations looks at values one by one, which is slow on a large frame.
    """
    simple = [
        tally
        for tally in tallies
        if is_row_wise(tally.rule)
        and "column" in tally.rule.kwargs
        and "row_condition" not in tally.rule.kwargs
    ]
    deciding, settled = np.zeros(len(frame), bool), []
    for tally in simple:
        column = frame[tally.rule.columns[0]]
        firsts = ~column.duplicated()
        if tally.rule.type == "expect_column_values_to_be_between":
            firsts &= column.isin([column.min(), column.max()])
        deciding |= firsts.to_numpy()
    outcomes = engine.evaluate([tally.rule for tally in simple], frame[deciding])
    for tally, outcome in zip(simple, outcomes, strict=True):
        if outcome.result["unexpected_count"] == 0:
            column, skips_nulls = frame[tally.rule.columns[0]], "missing_count" in outcome.result
            tally.checked += int(column.count()) if skips_nulls else len(column)
            settled.append(tally)
    return settled


def _observation(success: bool, result: dict[str, Any]) -> Any:
    if (value := result.get("observed_value")) is not None:
        return value
    lists = {word: result.get(f"partial_{word}_list") for word in ("unexpected", "missing")}
    if found := {word: values for word, values in lists.items() if values}:
        return found
    return "as expected" if success else "no value" if "observed_value" in result else "not so"
