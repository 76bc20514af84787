"""Proposes pairs of pictures that may be twins, in near-linear time.

A picture's signature tells on which side of 256 random planes its low frequencies lie. Twins share
most bits, so they lie close together when sorted by one of the signature's eight words or another.
Each picture is also looked up under the signatures that it would have if it were cropped.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.progress import Advance
from shardwright.quality.look_alikes.thumbnails import CROPS, POSITIONS, cropping, is_rich
from shardwright.quality.media.pictures import SIDE
from shardwright.quality.media.store import RowFile

#: `part` may be `whole` with the crop of this number. Both are indexes of the searched examples.
PAIR = np.dtype([("whole", "<i8"), ("part", "<i8"), ("crop", "u1"), ("distance", "<u2")])
#: An index takes 96 bytes a picture. More pictures than this are indexed a part at a time.
INDEXED_AT_ONCE = 1 << 19

_WORDS, _FREQUENCIES = 8, 8
_QUERIES_AT_ONCE = 1024
#: How far to either side of its place in each order a signature is compared.
_NEIGHBOURS = np.arange(-2, 3)
_MOST_DIFFERING_BITS, _MOST_DIFFERING_IF_PLAIN = 44, 12
#: A picture keeps this many pairs of each sort: in its own split or another, cropped or not.
_BEST = 2

_COSINES = np.cos(np.pi / 2 * np.outer(np.arange(_FREQUENCIES), POSITIONS + 1)).astype(np.float32)
#: By crop and axis, the matrix that gives the cropped thumbnail's low frequencies.
_TRANSFORMS = _COSINES @ cropping(CROPS)
#: The lowest frequencies are the strongest in every photo, so the others are raised to match.
_WEIGHTS = np.hypot(*np.indices((_FREQUENCIES, _FREQUENCIES))).reshape(-1, 1)
_PLANES = (np.random.RandomState(0).randn(len(_WEIGHTS), 32 * _WORDS) * _WEIGHTS).astype(np.float32)


def pairs(
    rows: RowFile, field: str, places: NDArray[Any], splits: NDArray[Any], advance: Advance
) -> Iterator[NDArray[Any]]:
    """Yield arrays of PAIR among the examples at `places`, whose splits are given."""
    parts = range(0, len(places), INDEXED_AT_ONCE)
    for first in parts:
        indexed = _blocks(rows, field, places[first : first + INDEXED_AT_ONCE])
        index = _Index(np.concatenate([_signatures(block, 1)[:, 0] for _, block in indexed]))
        for start, block in _blocks(rows, field, places):
            found = _look_up(index, block)
            found["whole"] += start
            found["part"] += first
            yield _best(found[found["whole"] != found["part"]], splits)
            advance(len(block))


def steps(count: int) -> int:
    """Count the steps by which `pairs` advances for this many examples."""
    return count * -(-count // INDEXED_AT_ONCE)


class _Index:
    def __init__(self, signatures: NDArray[np.uint32]) -> None:
        self._signatures = signatures.view(np.uint64)
        self._orders = [np.argsort(word, kind="stable").astype(np.int32) for word in signatures.T]
        self._words = [word[order] for word, order in zip(signatures.T, self._orders, strict=True)]

    def near(self, queries: NDArray[np.uint32], most: int) -> Iterator[tuple[NDArray[Any], ...]]:
        """Yield the numbers of queries and of signatures that differ in few bits, and how few."""
        wide = queries.view(np.uint64)
        for wanted, words, order in zip(queries.T, self._words, self._orders, strict=True):
            around = np.searchsorted(words, wanted)[:, None] + _NEIGHBOURS
            others = order[np.clip(around, 0, len(order) - 1)]
            counts = np.bitwise_count(self._signatures.take(others, 0) ^ wide[:, None])
            distances = sum(counts.transpose(2, 0, 1), np.zeros(others.shape, np.uint16))
            query, neighbour = np.nonzero(distances <= most)
            yield query, others[query, neighbour], distances[query, neighbour]


def _blocks(rows: RowFile, field: str, places: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    for start in range(0, len(places), _QUERIES_AT_ONCE):
        yield start, rows.take(places[start : start + _QUERIES_AT_ONCE])[field]


def _signatures(pictures: NDArray[Any], crops: int) -> NDArray[np.uint32]:
    """Give an array of (pictures, crops, words), for the first of the CROPS."""
    stack = pictures["thumbnail"].astype(np.float32)
    signatures = np.empty((len(stack), crops, _WORDS), np.uint32)
    for crop, (down, across) in enumerate(_TRANSFORMS[:crops]):
        low = down @ (stack.reshape(-1, SIDE) @ across.T).reshape(len(stack), SIDE, _FREQUENCIES)
        sides = low.reshape(len(stack), len(_PLANES)) @ _PLANES > 0
        signatures[:, crop] = np.packbits(sides, axis=1).view(np.uint32)
    return signatures


def _look_up(index: _Index, pictures: NDArray[Any]) -> NDArray[Any]:
    found, rich = [], is_rich(pictures)
    for chosen, crops, most in (
        (np.flatnonzero(rich), len(CROPS), _MOST_DIFFERING_BITS),
        (np.flatnonzero(~rich), 1, _MOST_DIFFERING_IF_PLAIN),
    ):
        queries = _signatures(pictures[chosen], crops).reshape(-1, _WORDS)
        for query, other, distance in index.near(queries, most):
            found.append(part := np.empty(len(query), PAIR))
            part["whole"], part["crop"] = chosen[query // crops], query % crops
            part["part"], part["distance"] = other, distance
    return np.concatenate(found)


def _best(found: NDArray[Any], splits: NDArray[Any]) -> NDArray[Any]:
    """Keep each pair once, with its best crop, and then the best few pairs of each picture."""
    found = found[np.argsort(found["distance"], kind="stable")]
    found = found[np.sort(np.unique(found["whole"] << 32 | found["part"], return_index=True)[1])]
    lists = 2 * found["whole"] + (splits[found["whole"]] != splits[found["part"]])
    lists = 2 * lists + (found["crop"] > 0)
    order = np.argsort(lists, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(lists[order], lists[order])
    return np.asarray(found[order[ranks < _BEST]])
