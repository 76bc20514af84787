"""TFDS's rules for the order of examples and the cutting of shards."""

import operator
from collections.abc import Callable, Sequence
from hashlib import md5
from typing import Any

from shardwright.errors import DefinitionError, brief

Key = str | bytes | int

RECORD_FRAMING = 16
_SMALLEST_SHARD = 64 << 20
_LARGEST_SHARD = 1 << 30


def key_bytes(key: Key) -> bytes:
    """Give the bytes of a key that TFDS hashes."""
    if isinstance(key, str):
        return key.replace("\\", "/").encode(errors="surrogateescape")
    if isinstance(key, bytes):
        return key
    try:
        return b"%d" % operator.index(key)
    except TypeError:
        raise DefinitionError(
            f"The key {brief(key)} is a {type(key).__name__}. Use a str, bytes or an int."
        ) from None


def key_text(key: Key) -> str:
    """Give a key as reports show it."""
    if type(key) is int:
        return str(key)
    return key_bytes(key).decode(errors="backslashreplace")


def ranker(split: str, *, shuffled: bool) -> Callable[[Key], bytes]:
    """Make the function from a key to the 16 bytes by which its example is sorted."""
    salt = key_bytes(split)

    def by_hash(key: Key) -> bytes:
        return md5(salt + key_bytes(key), usedforsecurity=False).digest()

    return by_hash if shuffled else _by_value


def key_texts(keys: Sequence[Key]) -> Sequence[str]:
    """Apply `key_text` to many keys."""
    return _plain_texts(keys) or list(map(key_text, keys))


def ranks_of(keys: Sequence[Key], split: str, *, shuffled: bool) -> list[bytes]:
    """Apply `ranker`'s function to many keys."""
    if shuffled and (texts := _plain_texts(keys)):
        salt = key_bytes(split)
        return [md5(salt + text.encode(), usedforsecurity=False).digest() for text in texts]
    return list(map(ranker(split, shuffled=shuffled), keys))


def _plain_texts(keys: Sequence[Any]) -> Sequence[str] | None:
    """Give the keys as text, if all are integers or all are ASCII that needs no change."""
    types = set(map(type, keys))
    if types == {int}:
        return list(map(str, keys))
    is_plain = types == {str} and (joined := "".join(keys)).isascii() and "\\" not in joined
    return keys if is_plain else None


def _by_value(key: Key) -> bytes:
    try:
        return (operator.index(key) + (1 << 127)).to_bytes(16)  # type: ignore[arg-type]
    except (TypeError, OverflowError):
        raise DefinitionError(
            f"With disable_shuffling, examples are ordered by key, so keys are integers of up to "
            f"127 bits; {brief(key)} is not. Number the examples, as enumerate() does."
        ) from None


def shard_count(examples: int, num_bytes: int, largest_shard: int | None = None) -> int:
    """Choose the number of shards as TFDS does: a power of two, or a multiple of 1024."""
    size = num_bytes + RECORD_FRAMING * examples
    fewest = size // (largest_shard or _LARGEST_SHARD)
    most = size // _SMALLEST_SHARD
    if largest_shard and largest_shard < 2 * _SMALLEST_SHARD:
        # TFDS's rule has no answer when the two limits leave no power of two between them.
        return max(1, min(-(-size // largest_shard), examples))
    if fewest > 1024:
        return min(-(-fewest // 1024) * 1024, examples)
    powers = (1 << exponent for exponent in range(10, 0, -1))
    return next((n for n in powers if fewest <= n <= min(most, examples)), 1)


def shard_lengths(examples: int, shards: int) -> list[int]:
    """Spread the examples evenly over the shards, rounding as TFDS does."""
    ends = [round(examples * index / shards) for index in range(shards + 1)]
    return [ends[index + 1] - ends[index] for index in range(shards)]
