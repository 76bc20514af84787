"""Records decoded a chunk at a time, into a column of values for each leaf."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError, UsageError
from shardwright.features.base import Field, Leaf, Slot
from shardwright.features.decoder import FAULTS, SlotDecoder
from shardwright.features.image import Image
from shardwright.features.images import small_pngs
from shardwright.formats import damage, example, varints
from shardwright.read.decoding import pictures
from shardwright.read.decoding.crops import Crop
from shardwright.read.decoding.entries import Picker
from shardwright.read.records.reader import Run
from shardwright.read.selection import Selection, is_tfds

#: One value for each example.
Column = list[Any] | NDArray[Any]
#: The rows of a batch's arrays that a chunk is decoded into, by the place of their slots.
Room = dict[int, NDArray[Any]]


class ColumnDecoder:
    """Decodes the selected features of many records at once."""

    def __init__(self, selection: Selection, *, of_windows: bool = False) -> None:
        self.selection = selection
        self.slots = list(selection.features.slots())
        #: For each slot: None where its leaf decodes it, else SKIP, a function or a Crop.
        self.overrides = [selection.decoders.get(slot.path) for slot in self.slots]
        if any(is_tfds(given, "Decoder") for given in self.overrides):
            raise UsageError(
                "A decoder made with tfds.decode runs TensorFlow operations. Pass framework='tf', "
                "or a plain function of the stored value."
            )
        #: By the place of their slots. They decode straight into a batch.
        self.pictures = {
            place: pictures.PictureDecoder(slot, given)
            for place, (slot, given) in enumerate(zip(self.slots, self.overrides, strict=True))
            if isinstance(given, Crop) or (of_windows and given is None and _is_frames(slot))
        }
        self._general = [
            SlotDecoder(slot, None if is_own else partial(as_stored, slot.leaf))
            for place, slot in enumerate(self.slots)
            for is_own in [self.overrides[place] is None and place not in self.pictures]
        ]
        self._picker = None
        if all(map(_is_single, self.slots)):
            self._picker = Picker([(slot.path, slot.leaf.fields[""].kind) for slot in self.slots])

    def allocate(self, count: int) -> Room:
        """Make the arrays of a batch that `decode` can fill in place."""
        arrays = {place: each.allocate(count) for place, each in self.pictures.items()}
        return {place: array for place, array in arrays.items() if array is not None}

    def decode(self, runs: Sequence[Run], room: Room | None = None) -> list[Column]:
        """Give a column for each leaf, and then one of record ids if they were asked for."""
        columns = self._all_at_once(runs) or self._one_by_one(runs)
        for place, (slot, given) in enumerate(zip(self.slots, self.overrides, strict=True)):
            if callable(given):
                columns[place] = _applied(given, columns[place], len(slot.lengths))
        if self.pictures:
            is_random = any(each.is_random for each in self.pictures.values())
            draws = pictures.draws_of(runs) if is_random else [[]] * len(columns[0])
            for place, each in self.pictures.items():
                columns[place] = each.column(runs, columns[place], draws, (room or {}).get(place))
        if self.selection.add_id:
            columns.append([name for run in runs for name in record_ids(run)])
        return columns

    def _all_at_once(self, runs: Sequence[Run]) -> list[Column] | None:
        picked = self._picker and self._picker.pick([r for run in runs for r in run.records])
        if not picked:
            return None
        try:
            return [
                _column(slot.leaf, payloads, decoded=given is None)
                for slot, given, payloads in zip(self.slots, self.overrides, picked, strict=True)
            ]
        except (*FAULTS, DamagedError):
            return None  # Decoding one by one finds out which record it is.

    def _one_by_one(self, runs: Sequence[Run]) -> list[Column]:
        rows = []
        for run in runs:
            for number, record in enumerate(run.records, run.first):
                try:
                    window = run.window
                    parsed = window.episode.parse(window) if window else example.parse(record)
                    rows.append([slot.decode(parsed) for slot in self._general])
                except DamagedError as error:
                    cause = str(error)[:1].lower() + str(error)[1:]
                    raise damage.in_record(run.shard.location, number, cause) from None
        return [list(column) for column in zip(*rows, strict=True)]


def as_stored(leaf: Leaf, *stored: Any) -> Any:
    """Give a value undecoded, as TFDS's SkipDecoding does."""
    if len(stored) > 1:
        return dict(zip(leaf.fields, stored, strict=True))
    (field,) = leaf.fields.values()
    return stored[0] if field.kind == "bytes" else stored[0].astype(leaf.dtype)


def _is_frames(slot: Slot) -> bool:
    is_fixed = len(slot.lengths) == 1 and all((*slot.lengths, *slot.leaf.shape))
    return is_fixed and isinstance(slot.leaf, Image)


def _is_single(slot: Slot) -> bool:
    field = slot.leaf.fields.get("", Field("bytes", (None,)))
    return not slot.lengths and len(slot.leaf.fields) == 1 and not field.shape


def _column(leaf: Leaf, payloads: list[bytes], *, decoded: bool) -> Column:
    kind = leaf.fields[""].kind
    if kind == "bytes":
        if not decoded:
            return payloads
        together = _as_small_pngs(leaf, payloads)
        return [leaf.decode(payload) for payload in payloads] if together is None else together
    joined = b"".join(payloads)
    numbers = np.frombuffer(joined, "<f4") if kind == "float" else varints.decode_array(joined)
    if len(numbers) != len(payloads) or not all(payloads):
        raise ValueError("a record holds more or fewer numbers than one")
    column: Column = leaf.decode_many(numbers) if decoded else as_stored(leaf, numbers)
    return column


def _as_small_pngs(leaf: Leaf, files: list[bytes]) -> NDArray[Any] | None:
    if len(files) < 4 or not isinstance(leaf, Image) or leaf.dtype != np.uint8:
        return None
    height, width, channels = (size or 0 for size in leaf.shape)
    small = 0 < math.prod((height, width, channels)) <= small_pngs.LARGEST
    return small_pngs.decode(files, (height, width, channels)) if small else None


def _applied(function: Callable[[Any], Any], values: Any, depth: int) -> list[Any]:
    if depth:
        return [_applied(function, inner, depth - 1) for inner in values]
    return [None if value is None else function(value) for value in values]


def record_ids(run: Run) -> list[bytes]:
    """Give each record's `tfds_id`: its shard's name and its number there."""
    name = run.shard.location.rpartition("/")[2]
    return [f"{name}__{run.first + place}".encode() for place in range(len(run.records))]
