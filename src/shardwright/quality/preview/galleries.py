"""Choosing the examples that a gallery shows, and making it."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.preview.stored import StoredCards
from shardwright.quality.profile import Profile, flatten
from shardwright.quality.report.blocks import Gallery, Group

_SAMPLES, _CANDIDATES = 12, 200


def of_samples(cards: StoredCards, profile: Profile) -> Gallery:
    """Show some of the largest split's first examples, with as many classes as can be."""
    split = profile.largest_split
    classes = [-1] * min(profile.sizes[split], _CANDIDATES)
    for path in islice(profile.labels, bool(classes)):
        column = next(profile.batches(split, [f"{path}:label"]))[1].column(0)
        values, rows = flatten(column.slice(0, _CANDIDATES))
        # Backwards, so that an example with several labels is left with its first.
        for row, number in reversed(list(zip(rows, values.to_pylist(), strict=True))):
            classes[row] = number
    repeats = [classes[:row].count(number) for row, number in enumerate(classes)]
    chosen = sorted(range(len(classes)), key=repeats.__getitem__)[:_SAMPLES]
    made = cards.at((split, row) for row in sorted(chosen, key=classes.__getitem__))
    return Gallery([Group([card]) for card in made.values()])


def of_fault(
    cards: StoredCards, splits: Sequence[str], examples: NDArray[Any], most: int, twins: int
) -> Gallery:
    """Show about `most` of a fault's examples, with up to `twins` of each group of twins."""
    chosen, room = [], most
    starts = group_starts(examples)
    for start, end in zip(starts[:most], [*starts[1 : most + 1], len(examples)], strict=False):
        members = examples[start:end]
        members = members[np.argsort(members["drop"], kind="stable")]
        # The last is one that goes, if any does, so that a pair shows both sides.
        shown = np.concatenate([members[:-1][: twins - 1], members[-1:]]).tolist()
        chosen.append((shown, len(members) - len(shown)))
        if (room := room - len(shown)) <= 0:
            break
    made = cards.at((splits[split], row) for shown, _ in chosen for split, row, _, _ in shown)
    return Gallery(
        [
            Group(
                [
                    made[splits[split], row]._replace(fate=_fate(group, drop))
                    for split, row, group, drop in shown
                ],
                more,
            )
            for shown, more in chosen
        ]
    )


def group_starts(examples: NDArray[Any]) -> NDArray[Any]:
    """Find where each group of twins starts. An example with no twin is a group by itself."""
    groups = examples["group"]
    return np.flatnonzero((np.diff(groups, prepend=-1) != 0) | (groups < 0))


def _fate(group: int, drop: bool) -> str:
    return "" if group < 0 else "goes" if drop else "stays"
