"""Which leaks of texts and table rows cannot be chance."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.content import DISTINCT, NO_CONTENT, SHORT, Content
from shardwright.quality.hash_sort import Rows, run_bounds, sorted_parts

#: A text that occurs more often is a stock phrase, not a leak.
_MOST_COPIES = 4
#: Minus the logarithm of the chance that is still believed: about one in 10,000.
_SURPRISE = 9
#: How many times more matches than expected show that most of them are copies.
_EXCESS = 3


def sure_leaks(content: Content) -> dict[str, NDArray[np.int64]]:
    """List, by split, the rows that are also in another split, and not by chance.

    One long row proves a copy. Short ones do where they match across splits far more often than
    they repeat within them, as chance knows nothing of splits.
    """
    sizes = content.profile.sizes
    leaks, crossing, within = [], np.zeros(len(sizes), np.int64), 0
    for rows in _twins(content):
        first, last = run_bounds(rows["hash"])
        is_leak = rows["group"][first] != rows["group"][last]
        is_short_pair = (last - first == 1) & (rows["mark"] == SHORT)
        crossing += np.bincount(rows["group"][is_short_pair & is_leak], minlength=len(sizes))
        within += int(np.sum(is_short_pair & ~is_leak)) // 2
        leaks.append(rows[is_leak & (last - first < _MOST_COPIES)])
    found, shares = np.concatenate(leaks), np.array([*sizes.values()]) / max(sum(sizes.values()), 1)
    by_split = {}
    for group, split in enumerate(sizes):
        odds = 2 * shares[group] * (1 - shares[group]) / (np.square(shares).sum() or 1)
        least = SHORT if _are_too_many(int(crossing[group]), within, odds) else DISTINCT
        by_split[split] = np.sort(
            found["row"][(found["group"] == group) & (found["mark"] >= least)]
        )
    return by_split


def _twins(content: Content) -> Iterator[Rows]:
    sizes = content.profile.sizes
    batches = (rows for group, split in enumerate(sizes) for rows in content.rows(split, group))
    for rows in sorted_parts(batches, sum(sizes.values())):
        first, last = run_bounds(rows["hash"])
        yield rows[(first != last) & (rows["hash"] != NO_CONTENT) & (rows["mark"] >= SHORT)]


def _are_too_many(crossing: int, within: int, odds: float) -> bool:
    """Tell whether chance, which makes pairs cross at these odds, cannot explain so many."""
    if crossing <= _EXCESS * odds * within:
        return False
    # Chernoff's bound on the tail of a binomial distribution.
    pairs, chance = crossing + within, odds / (1 + odds)
    parts = ((crossing, chance), (within, 1 - chance))
    return sum(n * math.log(n / (pairs * share)) for n, share in parts if n) > _SURPRISE
