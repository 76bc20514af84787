"""Going through a unit's items, and packing those of a sequential unit for the workers."""

import io
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import cloudpickle

from shardwright.engine.split_config import UnitSelection, in_ranges
from shardwright.engine.user_errors import wrap_user_errors
from shardwright.errors import DefinitionError, SetAside, Skip, brief
from shardwright.formats.sharding import Key, ranker

Item = tuple[bytes, Key, Any]
LEFT_OUT = (SetAside, Skip)

_BATCH_BYTES = 8_000_000
_BATCH_ITEMS = (16, 16_384)


def listing(pick: UnitSelection) -> Iterable[tuple[Key, Any]]:
    with wrap_user_errors(f"reading {brief(pick.unit.name)}"):
        return pick.unit.items()


def wanted_items(
    pick: UnitSelection, split: str, *, shuffled: bool, listed: Iterable[Any] | None = None
) -> Iterator[Item]:
    """The rank, the key and the item itself. `listed` is the unit's listing, if it is at hand."""
    rank_of, ranges = ranker(split, shuffled=shuffled), pick.ranges
    with wrap_user_errors(f"reading {brief(pick.unit.name)}"):
        for pair in islice(listing(pick) if listed is None else listed, pick.limit):
            if not isinstance(pair, (tuple, list)) or len(pair) != 2:
                raise DefinitionError(
                    f"{brief(pick.unit.name)} gave {brief(pair)}. Yield (key, example) pairs."
                )
            rank = rank_of(pair[0])
            if ranges is None or in_ranges(rank, ranges):
                yield rank, pair[0], pair[1]


def without_payloads(items: Iterator[Item]) -> Iterator[Item]:
    for rank, key, item in items:
        yield rank, key, item if isinstance(item, LEFT_OUT) else None


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Generators often yield an archive's open member, which is only valid until the next.
        if isinstance(value, io.IOBase):
            return bytes, (value.read(),)
        if isinstance(value, memoryview):
            return bytes, (bytes(value),)
        return super().reducer_override(value)


def batches(items: Iterator[Item], unit: str) -> Iterator[bytes]:
    """Batches start small, so that a few costly examples still spread over the workers.

    Where they are cut depends on the items alone, so a rerun finds the same ones.
    """
    fewest, most = _BATCH_ITEMS
    total = 0
    with wrap_user_errors(f"passing the items of {brief(unit)} to the workers"):
        while True:
            batch = io.BytesIO()
            packer = _Packer(batch, protocol=5)
            for item in islice(items, min(max(total // 8, fewest), most)):
                packer.dump(item)
                packer.clear_memo()  # A generator may change an object and yield it again.
                total += 1
                if batch.tell() >= _BATCH_BYTES:
                    break
            if not batch.tell():
                return
            yield batch.getvalue()


def unpack(batch: bytes) -> Iterator[Item]:
    file = io.BytesIO(batch)
    while file.tell() < len(batch):
        yield pickle.load(file)
