"""The columns of rows of texts and numbers: their hashes, and what a sample says of each."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from shardwright.features.base import Slot
from shardwright.features.dtypes import STRING
from shardwright.quality.profile import Profile, flatten
from shardwright.quality.stored_values import stored_values
from shardwright.quality.texts import fold_all

_SAMPLE_ROWS, _SAMPLE_CELLS = 2000, 1 << 21
#: What a number counts for, in bytes: most are small, or have few digits.
_NUMBER_BYTES = {"f": 4, "i": 1, "u": 1}
#: How surprising a match is, at most: for each byte of a text or list, and for one value.
_BITS_PER_BYTE, _MOST_BITS, _MOST_INTEGER_BITS = 2.5, 16, 8
_PROSE_BYTES, _LONGEST_ID, _LEAST_ROW_BYTES = 14, 100, 6
_ID = r"(?:id|idx|index|key|u?uid|guid)"
_IS_ID = re.compile(rf"(?i)_*(?:{_ID}|row|no|unnamed: 0|index_level_0)_*").fullmatch
_ENDS_IN_ID = re.compile(rf"(?i:[\W_]{_ID})$|[a-z](?:Id|ID)$").search
_ONE_WORD, _DATE_AND_TIME = r"^[!-~]*$", r"^[0-9./-]{8,10},? [0-9]+:[0-9][!-~ ]{0,24}$"


@dataclass(frozen=True)
class Column:
    """One feature in a batch of rows."""

    slot: Slot
    #: The values of all rows, as an Arrow array. Only a sample has them.
    values: Any
    #: For each row a hash and a size in bytes. Both are 0 where it is absent or blank.
    hashes: NDArray[np.uint64]
    sizes: NDArray[Any]

    @property
    def is_text(self) -> bool:
        return bool(self.slot.leaf.dtype == STRING)

    @cached_property
    def size(self) -> float:
        """The mean size of a row's values."""
        return float(self.sizes.mean())

    @cached_property
    def variety(self) -> float:
        """The number of distinct values, as a share of the values."""
        present = self.hashes[self.sizes > 0]
        return len(np.unique(present)) / max(len(present), 1)

    @property
    def is_free(self) -> bool:
        """Whether it holds texts or lists that are not drawn from a few categories."""
        return (self.is_text or bool(self.slot.lengths)) and self.variety > 0.25

    @cached_property
    def is_token(self) -> bool:
        """Whether each value is a whole number, a word or a time."""
        if self.slot.lengths or not self.is_text:
            return not self.slot.lengths and self.slot.leaf.dtype.kind in "iu"
        return self.all_match(f"{_ONE_WORD}|{_DATE_AND_TIME}")

    def all_match(self, pattern: str) -> bool:
        """Tell whether a regular expression finds something in each text."""
        return bool(pc.all(pc.match_substring_regex(self.values, pattern)).as_py())

    def bits(self, sizes: NDArray[Any]) -> NDArray[Any]:
        """Estimate, for values of these sizes, minus log2 of the chance that another is equal."""
        return sizes * _BITS_PER_BYTE if self.is_free else (sizes > 0) * self._bits_of_a_value

    @cached_property
    def _bits_of_a_value(self) -> float:
        kind, total = self.slot.leaf.dtype.kind, len(self.hashes)
        if kind == "f" and self.variety > 0.95:
            return _MOST_BITS
        counts = np.unique(self.hashes, return_counts=True)[1]
        chance = ((counts * (counts - 1)).sum() + 1) / (total * (total - 1) + 1)
        return float(min(-np.log2(chance), _MOST_INTEGER_BITS if kind in "iu" else _MOST_BITS))


def read_columns(
    profile: Profile, split: str, slots: Sequence[Slot], *, only_sample: bool = False
) -> Iterator[tuple[int, Column]]:
    """Read each feature in batches, each with its first row. Single numbers are in the profile."""
    measured = {
        name: slot
        for slot in slots
        for name in slot.columns()
        if not slot.lengths and name.endswith((":value", ":label"))
    }
    paths = {slot.path for slot in measured.values()}
    stored = {slot.field_names()[-1]: slot for slot in slots if slot.path not in paths}
    most = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(slots))
    columns_of = partial(_columns, most=most if only_sample else None)
    in_profile = (
        (first, columns_of(measured, table))
        for first, table in profile.batches(split, list(measured))
    )
    in_records = stored_values(
        profile, split, list(stored.values()), partial(columns_of, stored), only_start=only_sample
    )
    for named, batches in ((measured, in_profile), (stored, in_records)):
        for first, columns in islice(batches, 1 if only_sample else None) if named else ():
            yield from ((first, column) for column in columns)


def _columns(named: dict[str, Slot], table: Any, most: int | None) -> list[Column]:
    """Hash a table's columns. Only a sample, of `most` rows, keeps its values."""
    columns = (_hashed(slot, table.slice(0, most)[name]) for name, slot in named.items())
    return [column if most else replace(column, values=None) for column in columns]


def sample_of(profile: Profile, slots: Sequence[Slot]) -> dict[str, Column]:
    """Read the first rows of the largest split, by feature."""
    columns = read_columns(profile, profile.largest_split, slots, only_sample=True)
    return {column.slot.path: column for _, column in columns if len(column.hashes)}


def ids_among(columns: Collection[Column], examples: int) -> set[str]:
    """Choose the features that only identify a row, and so would hide its copies."""
    texts = [c for c in columns if c.is_text and not c.is_token and c.size >= _PROSE_BYTES]
    has_prose, largest = any(c.is_free for c in texts), max(columns, key=lambda c: c.size)
    ids, rest = set(), []
    for column in columns:
        name = column.slot.path.rpartition("/")[2]
        is_named = bool(_IS_ID(name) or _ENDS_IN_ID(name))
        is_unique = column.variety >= 0.9
        may_be_id = is_unique and column is not largest and column.size <= _LONGEST_ID
        if not column.is_token:
            is_id = False
        elif has_prose:
            is_id = is_named or may_be_id
        elif is_named:  # In a table of ratings, `user_id` is content.
            is_id = is_unique or bool(_IS_ID(name) and column.variety > 0.25)
        else:
            is_id = may_be_id and _is_numbering(column, examples)
        if is_id:
            ids.add(column.slot.path)
        else:
            rest.append(column)
    is_long = any(column.size >= 2 * _PROSE_BYTES for column in texts)
    return ids if has_prose or is_long or _tell_rows_apart(rest) else set()


def _is_numbering(column: Column, examples: int) -> bool:
    """Tell words that all have digits, or numbers that count the rows, from measurements."""
    if column.is_text:
        return column.all_match("[0-9]") and not column.all_match("[0-9]:[0-9]")
    return bool(pc.max(column.values).as_py() - pc.min(column.values).as_py() < 2 * examples)


def _tell_rows_apart(columns: list[Column]) -> bool:
    """Tell whether most rows still differ in these columns, as a few categories would not."""
    if sum(column.size for column in columns) < _LEAST_ROW_BYTES:
        return False
    count = min(len(column.hashes) for column in columns)
    hashes = np.sum([column.hashes[:count] for column in columns], axis=0)
    return 2 * len(np.unique(hashes)) >= count


def _hashed(slot: Slot, column: Any) -> Column:
    """Hash each row's values with their feature and place, so that a row's hashes add up."""
    values, rows = flatten(column)
    if pa.types.is_large_binary(values.type):
        forms = fold_all(values) if slot.leaf.dtype == STRING else values.to_pylist()
        hashes = np.fromiter(map(xxh3_64_intdigest, forms), np.uint64, len(forms))
        sizes = np.fromiter(map(len, forms), np.int64, len(forms))
    else:
        numbers = values.to_numpy()
        is_float = numbers.dtype.kind == "f"
        # Adding 0 turns -0.0 into 0.0.
        hashes = (numbers.astype(np.float64) + 0 if is_float else numbers).view(np.uint64)
        sizes = ~np.isnan(numbers) * _NUMBER_BYTES[numbers.dtype.kind]
    is_list = slot.lengths or slot.leaf.shape
    places = np.arange(len(rows)) - np.searchsorted(rows, rows) if is_list else rows * 0
    seeds = places.astype(np.uint64) + np.uint64(xxh3_64_intdigest(slot.path.encode()))
    sums = np.zeros(len(column), np.uint64)
    np.add.at(sums, rows, mixed(hashes + mixed(seeds)) * (sizes > 0))
    return Column(slot, values, sums, np.bincount(rows, sizes, len(column)))


def mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scatter numbers over all 64 bits, as SplitMix64 does."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ numbers >> np.uint64(shift)) * np.uint64(factor)
    return numbers ^ numbers >> np.uint64(31)
