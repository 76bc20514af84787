"""Groups of twins: which of them stays, and a list of them that need not fit in memory."""

import re
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.content import NO_CONTENT, comparable
from shardwright.quality.faults import EXAMPLE
from shardwright.quality.findings.continuity import is_evaluation, is_training
from shardwright.quality.profile import Profile

_BYTES_IN_MEMORY = 16 << 20
_SPARE = re.compile("unlabel|unsup|extra")


def split_ranks(splits: Sequence[str]) -> NDArray[np.intp]:
    """Rank the splits by their claim to an example that several have. The lowest keeps it.

    Test comes first, then the other evaluation splits, and those that are trained on last.
    """

    def claim(split: str) -> int:
        if is_evaluation(split):
            return 0 if "test" in split.lower() else 1
        return 4 if _SPARE.search(split.lower()) else 3 if is_training(split) else 2

    # Ties go by name, so that the order in which a definition lists its splits changes nothing.
    ordered = sorted(splits, key=lambda split: (claim(split), split))
    return np.array([ordered.index(split) for split in splits], np.intp)


def keep_published_training(leaks: NDArray[Any], published: Profile, new: Profile) -> None:
    """Change `leaks` so that what was published only for training stays there.

    Models have seen such an example, so it is its new copy in an evaluation split that must go.
    """
    before, after = comparable(published, new)
    splits, hashes = list(new.sizes), np.full(len(leaks), NO_CONTENT, np.uint64)
    for number, split in enumerate(splits):
        for first, _, batch in after.batches(split, []) if is_evaluation(split) else ():
            rows = leaks["row"] - first
            here = (leaks["split"] == number) & (rows >= 0) & (rows < len(batch))
            hashes[here] = batch[rows[here]]

    def was_in(role: Callable[[str], bool]) -> NDArray[np.bool_]:
        found = np.zeros(len(leaks), bool)
        for split in filter(role, published.sizes):
            for _, _, batch in before.batches(split, []):
                found |= np.isin(hashes, batch)
        return found

    seen = leaks["group"][(hashes != NO_CONTENT) & was_in(is_training) & ~was_in(is_evaluation)]
    for number in np.argsort(split_ranks(splits)).tolist():
        if is_training(splits[number]):
            moving = np.intersect1d(seen, leaks["group"][leaks["split"] == number])
            members = np.isin(leaks["group"], moving)
            leaks["drop"][members] = leaks["split"][members] != number
            seen = np.setdiff1d(seen, moving)


class TwinList:
    """Collects the `examples` of a Fault, in a temporary file once they are many."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._groups = 0

    def add(
        self, splits: NDArray[Any], rows: NDArray[Any], begins: NDArray[Any], drop: NDArray[Any]
    ) -> None:
        """Add whole groups. `begins` is true for the first example of each."""
        part = np.empty(len(rows), EXAMPLE)
        part["split"], part["row"], part["drop"] = splits, rows, drop
        part["group"] = self._groups + np.cumsum(begins) - 1
        self._groups += int(begins.sum())
        self._file.write(part.tobytes())

    def close(self) -> NDArray[Any]:
        """Give the examples, mapped from the file if they are many."""
        with self._file as file:
            size = file.tell()
            file.seek(0)
            if size > _BYTES_IN_MEMORY:
                return np.memmap(file, EXAMPLE, "r+")
            return np.frombuffer(bytearray(file.read()), EXAMPLE)
