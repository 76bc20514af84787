"""Assign keys to splits and units. The key alone decides, so adding data moves no example.

Published datasets depend on these hashes: they must never change.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from shardwright.errors import SourceError

_BUCKETS = 64


def hashes(keys: Iterable[str]) -> NDArray[np.uint64]:
    """Hash each key."""
    encoded = [key.encode("utf-8", "surrogatepass") for key in keys]
    return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(encoded))


def split_names(keys: Iterable[str], fractions: Mapping[str, float]) -> list[str]:
    """Give the split of each key."""
    names = sorted(fractions)
    ends = np.cumsum([fractions[name] for name in names])[:-1]
    numbers = np.searchsorted(ends, (hashes(keys) >> np.uint64(11)) / 2.0**53, side="right")
    return list(map(names.__getitem__, numbers.tolist()))


def buckets(keys: Iterable[str]) -> list[int]:
    """Give the unit of each key, which is the same in every version."""
    numbers: list[int] = (hashes(keys) % np.uint64(_BUCKETS)).tolist()
    return numbers


def in_usual_order(splits: Iterable[str]) -> list[str]:
    """Sort split names with training first and testing last."""
    return sorted(splits, key=lambda name: ("train" not in name, "test" in name, name))


def refuse_empty(counts: Mapping[str, int], fractions: Mapping[str, float]) -> None:
    """Raise if the fractions leave a split with no example."""
    for name, fraction in fractions.items():
        if not counts.get(name):
            raise SourceError(
                f"None of the {sum(counts.values()):,} examples falls into the split {name!r} "
                f"({100 * fraction:g}%). Add examples or groups, or give it more, as with "
                "--option splits=train:0.6,test:0.4."
            )
