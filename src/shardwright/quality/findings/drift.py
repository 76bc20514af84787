"""How a version differs from the last published one. `shardwright diff` compares any two."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from shardwright.errors import DamagedError, NotFoundError
from shardwright.progress import Advance, Progress, silent
from shardwright.quality.content import Content, comparable
from shardwright.quality.distributions import most_shifted, shift, shift_of_numbers
from shardwright.quality.findings import continuity
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.hash_sort import Rows, make_rows, run_bounds, sorted_parts
from shardwright.quality.profile import MAX_NAMED, Profile
from shardwright.quality.report.blocks import Block, Table, Text, format_value, join_first
from shardwright.quality.summary import SplitSummary, Summaries, describe_type, summarise
from shardwright.versions.manifest import Manifest
from shardwright.versions.version import Version

COLUMNS = {
    "dataset": ["schema_changes", "lost_splits", "lost_classes", "renumbered_classes"],
    "splits": [
        *("added", "changed", "removed", "removed_share", "lost", "lost_share"),
        *("were_in_train", "size_drift"),
    ],
    "features": ["label_drift"],
}
_IS_COMPLETE = "Check that the source is complete. `shardwright diff` shows what is gone."
REMEDIES = {
    "schema_changes": "Undo the change, or give the version a new major number.",
    **dict.fromkeys(("removed", "lost", "lost_splits", "lost_classes"), _IS_COMPLETE),
    "renumbered_classes": "List the classes in their published order, with new ones at the end.",
    "were_in_train": "Models have seen these examples. Move them back to train, or --exclude them.",
    "label_drift": "Check that no class was lost or relabelled by mistake.",
    "size_drift": "Check whether the data is now captured or exported in another way.",
}
FAULTS: dict[str, list[str]] = {}

_CHANGES = ("added", "removed", "changed")
#: Their offenders may be keys, classes or features that only the published version has.
_NAME_WHAT_IS_GONE = (
    *("schema_changes", "lost_classes", "label_drift"),
    *("removed", "removed_share", "lost", "lost_share"),
)


@dataclass
class SplitDrift:
    """How one split changed, from `before` examples to `after`."""

    before: int
    after: int
    #: The number and the first keys of the examples that were added, removed and changed.
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_CHANGES, 0))
    keys: dict[str, list[str]] = field(default_factory=dict)
    #: The examples that are gone. One that was renamed, edited or dropped on purpose is not.
    lost: int = 0
    lost_keys: list[str] = field(default_factory=list)
    #: The number and the first keys of the examples that the old version had for training.
    were_in_train: int = 0
    were_in_train_keys: list[str] = field(default_factory=list)
    #: `distributions.shift` of the labels by feature, and of sizes and lengths by profile column.
    label_shifts: dict[str, float] = field(default_factory=dict)
    size_shifts: dict[str, float] = field(default_factory=dict)
    #: Feature, class, and its examples before and after, for the classes that moved most.
    classes: list[tuple[str, str, int, int]] = field(default_factory=list)


@dataclass(frozen=True)
class Drift:
    """How the version `after` differs from `before`. Its fields are the keys of `diff --json`."""

    before: str
    after: str
    #: "key", or "content" when a side has no keys.
    matched_by: str
    schema: list[str]
    splits: dict[str, SplitDrift]
    lost_classes: list[str]
    renumbered_classes: list[str]

    @property
    def is_empty(self) -> bool:
        return not self.schema and not any(any(s.counts.values()) for s in self.splits.values())


def find(inputs: Inputs) -> Result:
    """Compare with the last published version, or say why that cannot be done."""
    profile, baseline = inputs.profile, inputs.baseline
    if profile.manifest.partial is not None:
        return _not_compared("A slice or a capped build is not compared with published versions.")
    if inputs.bucket is None:
        return _not_compared("No bucket was given to compare with.")
    if baseline is None or baseline.manifest is None:
        return _not_compared("No earlier version is published.")
    unbuilt = set(profile.manifest.required_splits) - profile.sizes.keys()
    try:
        old = Profile(baseline, baseline.manifest, baseline.folder)
        drift = compare(old, profile, inputs.summaries, inputs.progress, unbuilt)
    except (DamagedError, NotFoundError) as error:
        # A new version may be the very cure for a damaged one.
        reason = "The published version cannot be read, so only its metadata is compared."
        result = _not_compared(f"{reason} {error}".replace(f"{inputs.bucket}/", ""))
        with suppress(DamagedError, NotFoundError):
            _add_cells_from_metadata(result, baseline, baseline.manifest, profile, unbuilt)
        return replace(result, public=_not_compared(reason))
    result = _describe(drift)
    result.public = _describe(_without_what_is_gone(drift, profile))
    result.local_columns = _NAME_WHAT_IS_GONE
    _add_cells(result, drift, profile.sizes)
    return result


def _not_compared(reason: str) -> Result:
    return Result("Drift", [Text(reason)], {"changes": []})


def _describe(drift: Drift) -> Result:
    changes = [
        {"split": name, "change": change, "key": key}
        for name, split in drift.splits.items()
        for change, keys in split.keys.items()
        for key in keys
    ]
    return Result("Drift", drift_blocks(drift), {"changes": changes})


def _without_what_is_gone(drift: Drift, profile: Profile) -> Drift:
    """Leave out the keys, classes and features that only the old version has."""
    classes = {(path, name) for path, label in profile.labels.items() for name in label.names}
    splits = {
        name: replace(
            split,
            keys=split.keys | {"removed": []},
            classes=[moved for moved in split.classes if moved[:2] in classes],
        )
        for name, split in drift.splits.items()
    }
    schema = ["a feature is gone" if line.endswith(" is gone") else line for line in drift.schema]
    return replace(drift, schema=schema, splits=splits, lost_classes=[])


def _add_cells(result: Result, drift: Drift, built: Collection[str]) -> None:
    lost_splits = [name for name in drift.splits if name not in built]
    for column, found in {
        "schema_changes": drift.schema + [f"the split {name} is gone" for name in lost_splits],
        "lost_splits": lost_splits,
        "lost_classes": drift.lost_classes,
        "renumbered_classes": drift.renumbered_classes,
    }.items():
        result.add((), column, len(found), found[:MAX_NAMED])
    for name, split in drift.splits.items():
        if name in lost_splits:
            continue
        for change, keys in split.keys.items():
            total = split.before if change == "removed" else 0
            result.add((name,), change, split.counts[change], keys, of=total)
        result.add((name,), "lost", split.lost, split.lost_keys, of=split.before)
        if continuity.is_evaluation(name):
            result.add((name,), "were_in_train", split.were_in_train, split.were_in_train_keys)
        if split.size_shifts:
            column = max(split.size_shifts, key=split.size_shifts.__getitem__)
            result.add((name,), "size_drift", split.size_shifts[column], [column])
        for path, moved in split.label_shifts.items():
            classes = [label for feature, label, _, _ in split.classes if feature == path]
            result.add((name, path), "label_drift", moved, classes)


def _add_cells_from_metadata(
    result: Result, baseline: Version, manifest: Manifest, new: Profile, unbuilt: Collection[str]
) -> None:
    """Add the losses that show in the sizes of splits and the lists of classes."""
    gone = [name for name in baseline.sizes if name not in new.sizes and name not in unbuilt]
    result.add((), "lost_splits", len(gone), gone)
    for name, size in new.sizes.items():
        if before := baseline.sizes.get(name):
            result.add((name,), "lost", max(before - size, 0), of=before)
    moved = list(continuity.renumbered_classes(Profile(baseline, manifest, baseline.folder), new))
    result.add((), "renumbered_classes", len(moved), moved[:MAX_NAMED])


def compare(
    old: Profile,
    new: Profile,
    summaries: Summaries,
    progress: Progress,
    unbuilt: Collection[str] = (),
) -> Drift:
    """Compare two versions. `summaries` are those of `new`, which has yet to get `unbuilt`."""
    by_key = all(side.manifest.settings.get("keys") != "position" for side in (old, new))
    splits = {
        name: SplitDrift(old.sizes.get(name, 0), new.sizes.get(name, 0))
        for name in new.sizes | old.sizes
        if name not in unbuilt
    }
    sides = comparable(old, new)
    total = sum(split.before + split.after for split in splits.values())
    with progress(f"Comparing with {old.version.reference}", total, "examples") as advance:
        for name, split in splits.items():
            split.counts, split.keys = _match(sides, name, by_key, advance)
            counts, keys = split.counts, split.keys
            excused = continuity.dropped_on_purpose(old, new, name) if counts["removed"] else None
            if excused is not None:
                counts, keys = _match(sides, name, by_key, lambda amount: None, excused)
            if by_key and counts["removed"]:
                by_content = _match(sides, name, False, lambda amount: None, excused)
                counts, keys = min(by_content, (counts, keys), key=lambda pair: pair[0]["removed"])
            split.lost, split.lost_keys = counts["removed"], keys["removed"]
    for name, (count, first) in continuity.were_in_train(*sides).items():
        splits[name].were_in_train, splits[name].were_in_train_keys = count, first
    before = {name: s for name, s in summarise(old, silent).splits.items() if name in splits}
    for name in before.keys() & summaries.keys():
        _measure_shifts(splits[name], before[name], summaries[name])
    return Drift(
        before=str(old.version.reference),
        after=str(new.version.reference),
        matched_by="key" if by_key else "content",
        schema=list(_schema_changes(old, new)),
        splits=splits,
        lost_classes=continuity.lost_classes(before, summaries),
        renumbered_classes=list(continuity.renumbered_classes(old, new)),
    )


def _match(
    sides: tuple[Content, Content],
    split: str,
    by_key: bool,
    advance: Advance,
    ignored: NDArray[np.bool_] | None = None,
) -> tuple[dict[str, int], dict[str, list[str]]]:
    """Count the examples of a split that were added, removed and changed, and name the first.

    `ignored` marks rows of the old version that are not to be counted.
    """
    old, new = (side.profile for side in sides)
    counts = dict.fromkeys(_CHANGES, 0)
    named: dict[str, list[int]] = {change: [] for change in _CHANGES}
    batches = _read_rows(sides, split, by_key, advance)
    for rows in sorted_parts(batches, old.sizes.get(split, 0) + new.sizes.get(split, 0)):
        if ignored is not None:
            old_rows = np.flatnonzero(rows["group"] == 0)
            rows = np.delete(rows, old_rows[ignored[rows["row"][old_rows]]])
        for change, found in classify(rows).items():
            counts[change] += len(found)
            named[change] += found["row"][: MAX_NAMED - len(named[change])].tolist()
    return counts, {
        change: sorted((old if change == "removed" else new).first_keys(split, first))
        for change, first in named.items()
    }


def drift_blocks(drift: Drift) -> list[Block]:
    """Describe a drift in a sentence and tables."""
    if drift.is_empty:
        return [Text(f"{drift.after} has the same features and examples as {drift.before}.")]
    counts, shifts, classes, keys = [], [], [], []
    for name, split in drift.splits.items():
        counts += [[name, *map(format_value, (split.before, split.after, *split.counts.values()))]]
        moves = (split.label_shifts | split.size_shifts).items()
        shifts += [[name, what, format_value(moved, "share")] for what, moved in moves if moved]
        classes += [[name, *map(format_value, moved)] for moved in split.classes]
        keys += [[name, change, join_first(ks, 5)] for change, ks in split.keys.items() if ks]
        if split.were_in_train:
            what = f"{split.were_in_train:,} were in train"
            keys.append([name, what, join_first(split.were_in_train_keys, 5)])
    return [
        Text(f"From {drift.before} to {drift.after}, with examples matched by {drift.matched_by}."),
        Table(("Split", "Before", "After", "Added", "Removed", "Changed"), counts, range(1, 6)),
        Table(("Schema",), [[change] for change in drift.schema]),
        Table(("Split", "Distribution of", "Moved by"), shifts, (2,)),
        Table(("Split", "Feature", "Class that changed most", "Before", "After"), classes, (3, 4)),
        Table(("Split", "Examples", "Keys"), keys),
    ]


def classify(rows: Rows) -> dict[str, Rows]:
    """Find the rows that were added, removed and changed. Group 0 is the old version, 1 the new."""
    first, last = run_bounds(rows["hash"])
    is_pair = (last - first == 1) & (rows["group"][first] != rows["group"][last])
    rows = rows[~is_pair | (rows["mark"][first] != rows["mark"][last])]
    # Where content stands in for keys it may repeat: equal records pair off first.
    rows = rows[np.lexsort((rows["group"], rows["mark"], rows["hash"]))]
    rows = rows[~_has_partner(rows, "hash", "mark")]
    rows = rows[np.lexsort((rows["group"], rows["hash"]))]
    paired, is_new = _has_partner(rows, "hash"), rows["group"] == 1
    masks = (is_new & ~paired, ~is_new & ~paired, is_new & paired)
    return {change: rows[mask] for change, mask in zip(_CHANGES, masks, strict=True)}


def _has_partner(rows: Rows, *fields: str) -> np.typing.NDArray[np.bool_]:
    """Tell which rows have a partner of their own in the other version, equal in these fields."""
    columns = [rows[name] for name in fields]
    first, last = run_bounds(*columns)
    own_first, own_last = run_bounds(*columns, rows["group"])
    others = (last - first) - (own_last - own_first)
    return np.asarray(np.arange(len(rows)) - own_first < others)


def _read_rows(
    sides: tuple[Content, Content], split: str, by_key: bool, advance: Advance
) -> Iterator[Rows]:
    for group, side in enumerate(sides):
        if split in side.profile.sizes:
            batches = (
                _by_key(side.profile, split) if by_key else side.batches(split, ["record_hash"])
            )
            for first, table, hashes in batches:
                yield make_rows(hashes, table["record_hash"].to_numpy(), first, group)
                advance(table.num_rows)


def _by_key(profile: Profile, split: str) -> Iterator[tuple[int, Any, NDArray[Any]]]:
    for first, table in profile.batches(split, ["key", "record_hash"]):
        keys = table["key"].cast("binary").to_numpy()
        yield first, table, np.fromiter(map(xxh3_64_intdigest, keys), np.uint64, len(keys))


def _measure_shifts(drift: SplitDrift, before: SplitSummary, after: SplitSummary) -> None:
    sizes = {"record_bytes": (before.record_bytes, after.record_bytes)}
    for path, new in after.features.items():
        if old := before.features.get(path):
            shared = [measure for measure in new.numbers if measure in old.numbers]
            sizes |= {f"{path}:{m}": (old.numbers[m], new.numbers[m]) for m in shared}
            _measure_labels(drift, path, old.class_counts, new.class_counts)
    for column, pair in sizes.items():
        if (moved := shift_of_numbers(*pair)) is not None:
            drift.size_shifts[column] = moved


def _measure_labels(drift: SplitDrift, path: str, old: dict[str, int], new: dict[str, int]) -> None:
    names = list(new | old)
    before, after = (np.array([side.get(name, 0) for name in names]) for side in (old, new))
    if (moved := shift(before, after)) is not None:
        drift.label_shifts[path] = moved
        changed = [i for i in most_shifted(before, after) if before[i] != after[i]]
        drift.classes += [(path, names[i], int(before[i]), int(after[i])) for i in changed[:5]]


def _schema_changes(old: Profile, new: Profile) -> Iterator[str]:
    before, after = ({slot.path: slot for slot in side.slots} for side in (old, new))
    for path in sorted(before | after):
        if path not in before:
            yield f"{path} is new: {describe_type(after[path])}"
        elif path not in after:
            yield f"{path} is gone"
        elif (was := describe_type(before[path])) != (now := describe_type(after[path])):
            yield f"{path} was {was} and is {now}"
        elif getattr(before[path].leaf, "names", []) != getattr(after[path].leaf, "names", []):
            yield f"{path} has other class names, or has them in another order"
        elif before[path].leaf.json_content() != after[path].leaf.json_content():
            yield f"{path} is stored in another way"
