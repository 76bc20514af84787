"""Where a key belongs. The key alone decides, so adding data moves no example.

Published datasets depend on these hashes: they must never change.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from shardwright.errors import SourceError
from shardwright.layouts.options import how_to_state

_BUCKETS = 64


def hashes(keys: Iterable[str]) -> NDArray[np.uint64]:
    encoded = [key.encode("utf-8", "surrogatepass") for key in keys]
    return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(encoded))


def split_numbers(keys: Iterable[str], fractions: Mapping[str, float]) -> NDArray[np.intp]:
    """For each key, the position of its split among the names in sorted order."""
    ends = np.cumsum([fractions[name] for name in sorted(fractions)])[:-1]
    return np.searchsorted(ends, (hashes(keys) >> np.uint64(11)) / 2.0**53, side="right")


def split_names(keys: Iterable[str], fractions: Mapping[str, float]) -> list[str]:
    return list(map(sorted(fractions).__getitem__, split_numbers(keys, fractions).tolist()))


def buckets(keys: Iterable[str]) -> list[int]:
    """The unit of each key, which is the same in every version."""
    numbers: list[int] = (hashes(keys) % np.uint64(_BUCKETS)).tolist()
    return numbers


def in_usual_order(splits: Iterable[str]) -> list[str]:
    return sorted(splits, key=lambda name: ("train" not in name, "test" in name, name))


def refuse_empty(counts: Mapping[str, int], fractions: Mapping[str, float]) -> None:
    for name, fraction in fractions.items():
        if not counts.get(name):
            raise SourceError(
                f"None of the {sum(counts.values()):,} examples falls into the split {name!r} "
                f"({100 * fraction:g}%). Add examples or groups, or give it more, as with "
                f"{how_to_state('splits', 'train:0.6,test:0.4')}."
            )
