"""Listing a unit's items, and packing those of a sequential unit for the workers."""

import io
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import cloudpickle

from shardwright.engine.split_config import UnitSelection
from shardwright.engine.user_errors import wrap_user_errors
from shardwright.errors import DefinitionError, SetAside, Skip, brief
from shardwright.formats.sharding import Key, ranker

Item = tuple[bytes, Key, Any]
LEFT_OUT = (SetAside, Skip)

_BATCH_BYTES = 8_000_000
_BATCH_ITEMS = (16, 16_384)


def list_items(selection: UnitSelection) -> Iterable[tuple[Key, Any]]:
    """Call the unit's `items`."""
    with wrap_user_errors(f"reading {brief(selection.unit.name)}"):
        return selection.unit.items()


def selected_items(
    selection: UnitSelection, split: str, shuffled: bool, listed: Iterable[Any] | None = None
) -> Iterator[Item]:
    """Yield the rank, key and value of each selected item.

    Pass `listed` if `list_items` has been called already.
    """
    rank_of, ranges = ranker(split, shuffled=shuffled), selection.ranges
    with wrap_user_errors(f"reading {brief(selection.unit.name)}"):
        for pair in islice(list_items(selection) if listed is None else listed, selection.limit):
            if not isinstance(pair, (tuple, list)) or len(pair) != 2:
                raise DefinitionError(
                    f"{brief(selection.unit.name)} gave {brief(pair)}. Yield (key, example) pairs."
                )
            rank = rank_of(pair[0])
            if ranges is None or any(low <= rank <= high for low, high in ranges):
                yield rank, pair[0], pair[1]


def without_payloads(items: Iterator[Item]) -> Iterator[Item]:
    """Drop each item's value, unless it says that the item is left out."""
    for rank, key, item in items:
        yield rank, key, item if isinstance(item, LEFT_OUT) else None


class _ItemPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Generators often yield an archive's open member, which is only valid until the next.
        if isinstance(value, io.IOBase):
            return bytes, (value.read(),)
        if isinstance(value, memoryview):
            return bytes, (bytes(value),)
        return super().reducer_override(value)


def batches(items: Iterator[Item], unit: str) -> Iterator[bytes]:
    """Pickle items in batches, which start small so that a few costly ones still spread out.

    The cuts depend only on the items, so a rerun makes the same batches.
    """
    fewest, most = _BATCH_ITEMS
    total = 0
    with wrap_user_errors(f"passing the items of {brief(unit)} to the workers"):
        while True:
            batch = io.BytesIO()
            pickler = _ItemPickler(batch, protocol=5)
            for item in islice(items, min(max(total // 8, fewest), most)):
                pickler.dump(item)
                pickler.clear_memo()  # A generator may change an object and yield it again.
                total += 1
                if batch.tell() >= _BATCH_BYTES:
                    break
            if not batch.tell():
                return
            yield batch.getvalue()


def unpack(batch: bytes) -> Iterator[Item]:
    """Yield the items of a batch."""
    file = io.BytesIO(batch)
    while file.tell() < len(batch):
        yield pickle.load(file)
