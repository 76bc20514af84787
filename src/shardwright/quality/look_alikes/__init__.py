"""The search for near-duplicates: `candidates` proposes pairs, and `compare` decides on each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.progress import Advance
from shardwright.quality.look_alikes import candidates, compare
from shardwright.quality.media.store import RowFile

_PAIRS_AT_ONCE = 128


def group_look_alikes(
    rows: RowFile,
    fields: Sequence[str],
    places: NDArray[Any],
    splits: NDArray[Any],
    advance: Advance,
) -> NDArray[Any]:
    """Give for each of the examples at `places` the index of the first in its group of twins.

    Two examples are twins when their pictures in all `fields` are.
    """
    found = [np.empty((2, 0), np.intp)]
    for proposed in candidates.pairs(rows, fields[0], places, splits, advance):
        for start in range(0, len(proposed), _PAIRS_AT_ONCE):
            pairs = proposed[start : start + _PAIRS_AT_ONCE]
            wholes, parts = rows.take(places[pairs["whole"]]), rows.take(places[pairs["part"]])
            alike = np.ones(len(pairs), bool)
            for field in fields:
                alike &= compare.are_alike(wholes[field], parts[field], pairs["crop"])
            found.append(np.stack([pairs["whole"][alike], pairs["part"][alike]]))
    return _components(len(places), *np.concatenate(found, axis=1))


def _components(count: int, one: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
    """Label each node with the lowest one that edges connect it to."""
    labels = np.arange(count)
    while (labels[one] != labels[other]).any():
        ends = labels[one], labels[other]
        np.minimum.at(labels, np.maximum(*ends), np.minimum(*ends))
        while ((jumped := labels[labels]) != labels).any():
            labels = jumped
    return labels
