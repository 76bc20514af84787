"""Choosing the examples to drop, so that a fault is gone and one of each group of twins stays."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import UsageError, brief
from shardwright.quality.faults import Fault
from shardwright.quality.findings.base import Inputs
from shardwright.quality.findings.registry import FINDINGS

#: An example with several faults is counted under the first. The others lie between these two.
_FIRST, _LAST = ["undecodable"], ["leaks", "conflicts", "duplicates", "near_duplicates"]


def fault_names() -> list[str]:
    """List what `--drop` takes."""
    return sorted({name for finding in FINDINGS for name in finding.FAULTS})


def check_names(names: Collection[str]) -> None:
    """Raise UsageError for a name that no finding gives."""
    known = fault_names()
    for name in sorted({*names} - {*known}):
        counting = [n for f in FINDINGS for n, columns in f.FAULTS.items() if name in columns]
        near = counting or get_close_matches(name, known, 1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise UsageError(f"--drop knows no fault {brief(name)}.{hint} It takes {', '.join(known)}.")


def find_faults(inputs: Inputs, names: Collection[str]) -> list[Fault]:
    """Run only the findings that give these faults, and order the faults for `mark_faults`."""
    results = (finding.find(inputs) for finding in FINDINGS if finding.FAULTS.keys() & names)
    faults = [fault for result in results for fault in result.faults if fault.name in names]
    order = [*_FIRST, *sorted({*names} - {*_FIRST, *_LAST}), *_LAST]
    return sorted(faults, key=lambda fault: order.index(fault.name))


def mark_faults(
    marks: Sequence[NDArray[np.uint8]], faults: Sequence[Fault], reasons: Sequence[str]
) -> None:
    """Mark each example to drop with its reason's place in `reasons`, counted from 1.

    `marks` has an array for each split, in which 0 stays. Twins go only while the one that their
    group keeps is still there. A group that has lost it is left for the next look at the data.
    """
    for fault in faults:
        examples, stays = fault.examples, np.zeros(len(fault.examples), bool)
        for split, marked in enumerate(marks):
            here = examples["split"] == split
            stays[here] = marked[examples["row"][here]] == 0
        goes = stays & examples["drop"] & _is_safe(examples, stays)
        for split, marked in enumerate(marks):
            rows = examples["row"][goes & (examples["split"] == split)]
            marked[rows] = reasons.index(fault.name) + 1


def _is_safe(examples: NDArray[Any], stays: NDArray[Any]) -> NDArray[Any]:
    """Tell which examples have no twins, or are in a group whose kept twin stays."""
    groups = examples["group"]
    return np.asarray((groups < 0) | np.isin(groups, groups[stays & ~examples["drop"]]))
