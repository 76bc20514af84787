"""The examples that have one kind of fault: what the report shows, and what `--drop` removes."""

from collections.abc import Mapping, Sequence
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
