"""Cut a long listing into batches that take little memory until they are used."""

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, TypeVar

_Item = TypeVar("_Item")


def batches(items: Iterable[_Item], size: int) -> Iterator[Callable[[], list[_Item]]]:
    """Give a function for each batch, which unpacks it. A packed item takes tens of bytes."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield partial(_unpack, zlib.compress(pickle.dumps(batch), 1))


def _unpack(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))
