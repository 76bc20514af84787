"""What the findings on media share: from a flag for each example to cells and a Fault."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.faults import Fault
from shardwright.quality.findings.base import Result
from shardwright.quality.profile import MAX_NAMED, Profile

#: A value for each example of a version, split after split.
Flags = NDArray[np.bool_]

#: A trait of this many of a feature's pictures is its nature, as darkness is in astronomy.
_USUAL_SHARE = 0.9
#: Fewer examples are "a few", however small their split is, unless they are all of it.
_SEVERAL = 5


def report_flags(
    profile: Profile, title: str, name: str, by_feature: Iterable[Flags], column: str = ""
) -> Result:
    """Count and name the examples that are flagged in any feature. No feature gives no cell."""
    result, flags = Result(title), list(by_feature)
    if flags:
        add_flags(result, profile, title, name, np.logical_or.reduce(flags), column)
    return result


def add_flags(
    result: Result, profile: Profile, title: str, name: str, flags: Flags, column: str = ""
) -> None:
    """Add the count of the flagged examples to a result, and their Fault."""
    add_count(result, profile, column or name, flags)
    rows = rows_by_split(profile, flags)
    result.faults.append(Fault.of_rows(name, title, list(profile.sizes), rows))


def add_count(result: Result, profile: Profile, column: str, flags: Flags) -> None:
    """Give the number and the share of each split's examples that are flagged."""
    for split, rows in rows_by_split(profile, flags).items():
        keys = profile.first_keys(split, rows[:MAX_NAMED].tolist())
        result.add((split,), column, len(rows), keys, of=profile.sizes[split])


def add_limit(result: Result, profile: Profile, column: str, flags: Flags) -> None:
    """Give the share of each split that is flagged, for a limit. A few examples count as none."""
    for split, rows in rows_by_split(profile, flags).items():
        size = profile.sizes[split]
        share = len(rows) / max(size, 1) if len(rows) >= min(_SEVERAL, max(size, 2)) else 0
        result.add((split,), column, share, profile.first_keys(split, rows[:MAX_NAMED].tolist()))


def unless_usual(flags: Flags, judged: Flags) -> Flags:
    """Clear the flags if nearly all of the judged examples have one."""
    return flags if flags.sum() < _USUAL_SHARE * judged.sum() else np.zeros_like(flags)


def rows_by_split(profile: Profile, flags: Flags) -> dict[str, NDArray[Any]]:
    """Give the rows of the flagged examples."""
    parts = np.split(flags, np.cumsum(list(profile.sizes.values()))[:-1])
    return {split: np.flatnonzero(part) for split, part in zip(profile.sizes, parts, strict=True)}
