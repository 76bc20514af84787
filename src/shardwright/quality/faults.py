"""The examples that have one kind of fault: what the report shows, and what `--drop` removes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: One faulty example. `split` is a position among the version's splits, and `row` one in that
#: split. Twins share a `group`, which is otherwise -1. `drop` is false for a twin that stays.
EXAMPLE = np.dtype([("split", "<u2"), ("row", "<i8"), ("group", "<i8"), ("drop", "?")])


@dataclass(frozen=True)
class Fault:
    """One kind of fault, with every example that has it. Twins are next to each other."""

    #: What `--drop` and `show --finding` call it.
    name: str
    #: A heading, such as "Blurred pictures".
    title: str
    examples: NDArray[Any]

    @classmethod
    def of_rows(
        cls, name: str, title: str, splits: Sequence[str], rows: Mapping[str, NDArray[Any]]
    ) -> "Fault":
        """Make a fault that has no twins, from the faulty rows of each split."""
        parts = [np.empty(0, EXAMPLE)]
        for split, faulty in rows.items():
            part = np.full(len(faulty), np.array((splits.index(split), 0, -1, True), EXAMPLE))
            part["row"] = faulty
            parts.append(part)
        return cls(name, title, np.concatenate(parts))


def merged(faults: Iterable[Fault]) -> list[Fault]:
    """Make one fault of those with the same name, and leave out those with no example."""
    by_name: dict[str, list[Fault]] = {}
    for fault in faults:
        if len(fault.examples):
            by_name.setdefault(fault.name, []).append(fault)
    return [
        Fault(name, first.title, _union([first, *others])) if others else first
        for name, (first, *others) in by_name.items()
    ]


def _union(faults: Sequence[Fault]) -> NDArray[Any]:
    """List each example once. Groups that share an example become one group."""
    every = np.concatenate([fault.examples for fault in faults])
    sources = np.repeat(np.arange(len(faults)), [len(fault.examples) for fault in faults])
    places = every["split"].astype(np.int64) << 47 | every["row"]
    _, firsts, example = np.unique(places, return_index=True, return_inverse=True)
    union = every[firsts]
    union["drop"][example[every["drop"]]] = True

    is_twin = every["group"] >= 0
    twin = example[is_twin]
    group = np.unique((every["group"] * len(faults) + sources)[is_twin], return_inverse=True)[1]
    labels = firsts
    while True:  # Each group hands its lowest label to its members, until none changes.
        lowest, before = np.full(len(twin), len(every)), labels.copy()
        np.minimum.at(lowest, group, labels[twin])
        np.minimum.at(labels, twin, lowest[group])
        labels = labels[example[labels]]
        if np.array_equal(labels, before):
            break
    union["group"] = -1
    union["group"][twin] = np.unique(labels[twin], return_inverse=True)[1]
    return union[np.lexsort((union["drop"], labels))]
