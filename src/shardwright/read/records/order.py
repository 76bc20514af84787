"""The orders in which records are read. Each is a pure function, so any position can be resumed."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

_ROUNDS = 8
_LARGEST_TABLE = 4096


def interleave(sizes: Sequence[int], cycle: int, block: int) -> Iterator[tuple[int, int, int]]:
    """Yield tf.data's interleave order as runs of (input, first element, count)."""
    waiting = iter(range(len(sizes)))
    slots: list[tuple[int, int] | None] = [None] * min(cycle, len(sizes))
    left = sum(sizes)
    while left:
        for index, slot in enumerate(slots):
            source, done = slot or (next(waiting, -1), 0)
            if source < 0:
                continue
            count = min(block, sizes[source] - done)
            if count:
                yield source, done, count
            left -= count
            # An input that ends with a full block is only found to be empty on its next turn.
            slots[index] = (source, done + count) if count == block else None


def permuted(size: int, key: str, indexes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Give these entries of the permutation of `range(size)` for `key`.

    A Feistel network needs no table, and unlike NumPy's generators it gives the same order in every
    release, which saved positions rely on.
    """
    random_bytes = hashlib.shake_128(key.encode())
    if size <= _LARGEST_TABLE:  # A network of few bits mixes badly.
        ranks = np.frombuffer(random_bytes.digest(8 * size), "<u8")
        return ranks.argsort(kind="stable")[indexes]
    half = np.uint64(((size - 1).bit_length() + 1) // 2)
    round_keys = np.frombuffer(random_bytes.digest(8 * _ROUNDS), "<u8")
    values, outside = indexes.astype(np.uint64), np.ones(len(indexes), bool)
    while outside.any():  # Cycle walking: permute again until the value is in range.
        values[outside] = _permute(values[outside], half, round_keys)
        outside = values >= np.uint64(size)
    return values.astype(np.int64)


def number(size: int, key: str) -> int:
    """Give the number in `range(size)` for `key`."""
    return int.from_bytes(hashlib.shake_128(key.encode()).digest(16)) % size


def _permute(
    values: NDArray[np.uint64], half: np.uint64, round_keys: NDArray[np.uint64]
) -> NDArray[np.uint64]:
    mask = (np.uint64(1) << half) - np.uint64(1)
    left, right = values >> half, values & mask
    for round_key in round_keys:
        mixed = (right + round_key) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0x94D049BB133111EB)
        left, right = right, left ^ (mixed >> np.uint64(32)) & mask
    joined: NDArray[np.uint64] = left << half | right
    return joined
