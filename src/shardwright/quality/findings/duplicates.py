"""Examples with equal content: twice in a split, in two splits, or under different labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError, NotFoundError
from shardwright.progress import Advance
from shardwright.quality.chance import sure_leaks
from shardwright.quality.content import NO_CONTENT, Content
from shardwright.quality.content_columns import mixed
from shardwright.quality.faults import Fault
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.hash_sort import Rows, make_rows, run_bounds, sorted_parts
from shardwright.quality.profile import MAX_NAMED, Profile, flatten
from shardwright.quality.report.blocks import Text
from shardwright.quality.twins import TwinList, keep_published_training, split_ranks

COLUMNS = {
    "splits": [
        "duplicates",
        "duplicates_share",
        "leaked",
        "leaked_share",
        "copied_share",
        "conflicts",
    ]
}
REMEDIES = {
    "duplicates": "Add --drop duplicates, which keeps one of each set of copies.",
    **dict.fromkeys(("leaked", "copied"), "Add --drop leaks, which keeps each in one split."),
    "conflicts": "Give the copies one label, or add --drop conflicts, which keeps one of them.",
}
FAULTS = {"leaks": ["leaked", "copied"], "conflicts": ["conflicts"], "duplicates": ["duplicates"]}

_TITLES = {
    "leaks": "Examples that are in two splits",
    "conflicts": "Copies with different labels",
    "duplicates": "Copies within a split",
}


class Twins:
    """The examples that have one kind of twin. All are counted, and the first are named."""

    def __init__(self, profile: Profile, column: str) -> None:
        self._profile, self._column = profile, column
        self.counts: Counter[str] = Counter()
        #: By split: the row, and its twin's split and row.
        self._named: dict[str, list[tuple[int, str, int]]] = {split: [] for split in profile.sizes}

    def add(self, found: Rows, twins: Rows) -> None:
        """Record rows, each with its twin. Their `group` is the number of their split."""
        splits = list(self._named)
        for group, (split, named) in enumerate(self._named.items()):
            places = np.flatnonzero(found["group"] == group)
            self.counts[split] += places.size
            named += [
                (int(found["row"][at]), splits[twins["group"][at]], int(twins["row"][at]))
                for at in places[: MAX_NAMED - len(named)]
            ]

    def first_keys(self, split: str) -> list[str]:
        """Give the keys of a split's named examples."""
        return self._profile.first_keys(split, [row for row, _, _ in self._named[split]])

    def add_to(self, result: Result, *, with_share: bool = False) -> None:
        """Add the column and the first pairs of keys, each once, to a result."""
        wanted = defaultdict(set)
        for split, named in self._named.items():
            for row, twin_split, twin_row in named:
                wanted[split].add(row)
                wanted[twin_split].add(twin_row)
        keys = {split: self._profile.keys(split, rows) for split, rows in wanted.items()}
        pairs: dict[frozenset[tuple[str, int]], tuple[str, ...]] = {}
        for split, named in self._named.items():
            total = self._profile.sizes[split] if with_share else 0
            offenders = [keys[split][row] for row, _, _ in named]
            result.add((split,), self._column, self.counts[split], offenders, of=total)
            for row, other, at in named:
                pair = (self._column, split, keys[split][row], other, keys[other][at])
                pairs.setdefault(frozenset([(split, row), (other, at)]), pair)
        fields = ("kind", "split", "key", "other_split", "other_key")
        rows = result.rows.setdefault("duplicates", [])
        rows += [dict(zip(fields, pair, strict=True)) for pair in pairs.values()]


def find(inputs: Inputs) -> Result:
    """Sort all examples by the hash of their content, and compare those that share one."""
    profile, total = inputs.profile, sum(inputs.profile.sizes.values())
    leaks = Twins(profile, "leaked")
    conflicts = Twins(profile, "conflicts")
    repeats = Twins(profile, "duplicates")
    listed = {name: TwinList() for name in FAULTS}
    content = Content(profile).without_ids()
    ranks = split_ranks(list(profile.sizes))
    with inputs.progress("Finding duplicates", total, "examples") as advance:
        for rows in sorted_parts(_read_rows(content, advance), total):
            first, last = run_bounds(rows["hash"])
            rows = _best_first(rows[(first != last) & (rows["hash"] != NO_CONTENT)], ranks)

            first, last = run_bounds(rows["hash"], rows["group"])
            is_repeat, is_twin = first != np.arange(len(rows)), first != last
            repeats.add(rows[is_repeat], rows[first[is_repeat]])
            _add_groups(listed["duplicates"], rows[is_twin], ~is_repeat[is_twin])

            leaked, twins = _differing(rows, "group")
            leaks.add(leaked, twins)
            first, _ = run_bounds(leaked["hash"])
            is_elsewhere = leaked["group"] != leaked["group"][first]
            _add_groups(listed["leaks"], leaked, first == np.arange(len(leaked)), is_elsewhere)

            rows = rows[rows["mark"] != 0]
            found, twins = _differing(rows[np.lexsort((rows["mark"], rows["hash"]))], "mark")
            conflicts.add(found, twins)
            found = rows[np.isin(rows["hash"], found["hash"])]
            first, _ = run_bounds(found["hash"])
            _add_groups(listed["conflicts"], found, first == np.arange(len(found)))
    result = Result("Duplicates and leaks")
    examples = {name: each.close() for name, each in listed.items()}
    if len(examples["leaks"]) and (baseline := inputs.baseline) and baseline.manifest:
        with suppress(DamagedError, NotFoundError):  # The finding of drift reports it.
            published = Profile(baseline, baseline.manifest, baseline.folder)
            keep_published_training(examples["leaks"], published, profile)
    result.faults += [Fault(name, _TITLES[name], each) for name, each in examples.items()]
    if len(profile.sizes) > 1:
        leaks.add_to(result, with_share=True)
        sure = {} if content.is_media or not leaks.counts.total() else sure_leaks(content)
        for split, size in profile.sizes.items():
            count, keys = leaks.counts[split], leaks.first_keys(split)
            if sure:
                count = len(sure[split])
                keys = profile.first_keys(split, sure[split][:MAX_NAMED].tolist())
            result.add((split,), "copied_share", count / max(size, 1), keys)
    conflicts.add_to(result)
    repeats.add_to(result, with_share=True)
    if not any(len(fault.examples) for fault in result.faults):
        result.blocks.append(Text("No two examples have equal content."))
    return result


def _best_first(rows: Rows, ranks: NDArray[Any]) -> Rows:
    """Order each set of copies so that its first stays, whichever faults are dropped.

    That is the one in the split with the best claim, and there the one with the commonest label.
    """
    rows = rows[np.lexsort((rows["mark"], rows["hash"]))]
    first, last = run_bounds(rows["hash"], rows["mark"])
    votes = np.where(rows["mark"] == 0, 0, last - first + 1)
    return rows[np.lexsort((rows["row"], -votes, ranks[rows["group"]], rows["hash"]))]


def _add_groups(
    twins: TwinList, rows: Rows, begins: NDArray[Any], drop: NDArray[Any] | None = None
) -> None:
    twins.add(rows["group"], rows["row"], begins, ~begins if drop is None else drop)


def _differing(rows: Rows, field: str) -> tuple[Rows, Rows]:
    """Pair each row with a twin that differs in `field`. Twins must be grouped by that field."""
    first, last = run_bounds(rows["hash"])
    values = rows[field]
    differs = values[first] != values[last]
    return rows[differs], rows[np.where(values == values[first], last, first)[differs]]


def _read_rows(content: Content, advance: Advance) -> Iterator[Rows]:
    labels = [f"{path}:label" for path in content.profile.labels]
    for group, split in enumerate(content.profile.sizes):
        for first, table, hashes in content.batches(split, labels):
            yield make_rows(hashes, _hash_labels(table, labels), first, group)
            advance(table.num_rows)


def _hash_labels(table: Any, labels: list[str]) -> NDArray[np.uint64]:
    """Hash each example's labels, whatever their order. An example with none gets 0."""
    marks = np.zeros(table.num_rows, np.uint64)
    for number, name in enumerate(labels, 1):
        column, rows = flatten(table[name])
        values = column.to_numpy()
        numbers = values[values >= 0].astype(np.uint64) + np.uint64(number << 40)
        np.add.at(marks, rows[values >= 0], mixed(numbers))
    return marks
