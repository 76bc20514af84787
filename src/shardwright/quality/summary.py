"""One pass over a split's profile gives the statistics of every feature."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwright.features.base import Slot
from shardwright.features.class_label import ClassLabel
from shardwright.features.summary import ARRAY_MEASURES
from shardwright.progress import Progress
from shardwright.quality.distributions import Numbers
from shardwright.quality.profile import MAX_NAMED, Profile, flatten

_MAX_CATEGORIES = 1000


class FeatureSummary:
    """The statistics of one feature in one split, gathered a batch at a time."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.columns = {name.rpartition(":")[2]: name for name in slot.columns()}
        self.is_array = self.columns.keys() >= ARRAY_MEASURES.keys()
        #: The numbers that the feature holds, where the profile knows them.
        self.values: Numbers | None = None
        if self.is_array or self.columns.keys() & {"value", "label"}:
            self.values = Numbers()
        #: Every other measure: sizes, lengths and durations, or formats and modes.
        self.numbers: dict[str, Numbers] = defaultdict(Numbers)
        self.categories: dict[str, Counter[str]] = defaultdict(Counter)
        self.label = slot.leaf if isinstance(slot.leaf, ClassLabel) else None
        self.classes = np.zeros(self.label.num_classes if self.label else 0, np.int64)
        #: How many examples have each fault, and the first rows that do.
        self.faults: Counter[str] = Counter()
        self.faulty_rows: dict[str, list[int]] = defaultdict(list)

    @property
    def class_counts(self) -> dict[str, int]:
        """How often each class occurs, by name. Empty unless the feature is a label."""
        return dict(zip(self.label.names, self.classes.tolist(), strict=True)) if self.label else {}

    def add(self, table: Any, first: int) -> None:
        """Add a batch of the profile, whose first row is `first`."""
        absent = np.full(table.num_rows, bool(self.columns))
        for measure, name in self.columns.items():
            absent &= table[name].is_null().to_numpy()
            if not self.is_array or measure not in ARRAY_MEASURES or measure == "count":
                self._add_measure(measure, *flatten(table[name]), first)
        self._add_fault("missing", np.flatnonzero(absent), first)
        if self.is_array:
            self._add_arrays(table, first)

    def _add_measure(self, measure: str, column: Any, rows: NDArray[Any], first: int) -> None:
        if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            counts = self.categories[measure]
            for entry in column.value_counts().to_pylist():
                name = str(entry["values"])
                has_room = name in counts or len(counts) < _MAX_CATEGORIES
                counts[name if has_room else "(others)"] += entry["counts"]
            return
        values = column.to_numpy()
        if self.values is None or measure not in ("value", "label"):
            self.numbers[measure].add(values)
            return
        self.values.add(values)
        self._add_fault("non_finite", rows[~np.isfinite(values)], first)
        if self.label:
            known = (values >= 0) & (values < self.classes.size)
            self.classes += np.bincount(values[known], minlength=self.classes.size)
            self._add_fault("unlabelled", rows[values == -1], first)
            if self.classes.size:
                self._add_fault("invalid_labels", rows[~known & (values != -1)], first)

    def _add_arrays(self, table: Any, first: int) -> None:
        assert self.values
        found = {name: flatten(table[self.columns[name]]) for name in ARRAY_MEASURES}
        count, low, high, mean, m2, nan, inf = (found[name][0].to_numpy() for name in found)
        rows = found["count"][1]
        self.values.add_arrays(count[count > 0].astype(np.float64), low, high, mean, m2)
        self.values.nan += int(nan.sum())
        self.values.inf += int(inf.sum())
        self._add_fault("non_finite", rows[nan + inf > 0], first)

    def _add_fault(self, fault: str, rows: NDArray[Any], first: int) -> None:
        rows = np.unique(rows)
        self.faults[fault] += rows.size
        named = self.faulty_rows[fault]
        named += (rows[: MAX_NAMED - len(named)] + first).tolist()


@dataclass(frozen=True)
class SplitSummary:
    """The statistics of one split, with its features by path."""

    examples: int
    record_bytes: Numbers
    features: dict[str, FeatureSummary]


Summaries = dict[str, SplitSummary]


@dataclass(frozen=True)
class Statistics:
    """The summary of each split, and the fingerprint of the content that they describe."""

    fingerprint: str
    splits: Summaries


def summarise(profile: Profile, progress: Progress) -> Statistics:
    """Compute the statistics of every split."""
    summaries = {}
    columns = ["record_bytes", *(name for slot in profile.slots for name in slot.columns())]
    with progress("Summarising", sum(profile.sizes.values()), "examples") as advance:
        for split, size in profile.sizes.items():
            features = {slot.path: FeatureSummary(slot) for slot in profile.slots}
            summaries[split] = summary = SplitSummary(size, Numbers(), features)
            for first, table in profile.batches(split, columns):
                summary.record_bytes.add(table["record_bytes"].to_numpy())
                for feature in features.values():
                    feature.add(table, first)
                advance(table.num_rows)
            for path, (buckets, counts) in profile.histograms(split).items():
                if path in features and features[path].is_array and (kept := features[path].values):
                    kept.add_histogram(buckets, counts)
    return Statistics(profile.manifest.fingerprint(), summaries)


def describe_type(slot: Slot) -> str:
    """Spell a feature's type as a definition would, with the sequences around it."""
    text = repr(slot.leaf)
    for length in reversed(slot.lengths):
        text = f"Sequence({text}{'' if length is None else f', length={length}'})"
    return f"optional {text}" if slot.leaf.optional else text
