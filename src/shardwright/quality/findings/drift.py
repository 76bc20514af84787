"""How one version differs from another."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from xxhash import xxh3_64_intdigest

from shardwright.features.base import Slot
from shardwright.features.class_label import ClassLabel
from shardwright.formats.names import Reference, version_order
from shardwright.progress import Advance, Progress, silent
from shardwright.quality.adoption import borrow
from shardwright.quality.distributions import shift, shift_of_numbers
from shardwright.quality.findings.partitions import Rows, rows_of, runs, sorted_parts
from shardwright.quality.summary import NAMED, FeatureSummary, SplitSummary, Summaries, summarise
from shardwright.quality.version import Version
from shardwright.versions.bucket import Bucket
from shardwright.versions.finder import finished_versions
from shardwright.versions.version import read_manifest

CHANGES = ("added", "removed", "changed")


@dataclass
class SplitDrift:
    before: int
    after: int
    #: The number of examples, and the first keys, by the names in CHANGES.
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(CHANGES, 0))
    keys: dict[str, list[str]] = field(default_factory=dict)
    #: `distributions.shift` of the labels by feature, and of sizes and lengths by profile column.
    label_shifts: dict[str, float] = field(default_factory=dict)
    size_shifts: dict[str, float] = field(default_factory=dict)
    #: Feature, class, and its examples before and after, for the classes that moved most.
    classes: list[tuple[str, str, int, int]] = field(default_factory=list)


@dataclass(frozen=True)
class Drift:
    before: str
    after: str
    #: "key", or "content" when a side has no keys.
    matched_by: str
    schema: list[str]
    splits: dict[str, SplitDrift]

    @property
    def is_empty(self) -> bool:
        return not self.schema and not any(any(s.counts.values()) for s in self.splits.values())


def last_published(bucket: str, version: Version) -> Version | None:
    """The newest published version that is no newer than this one, and is not this very build."""
    own, parent = version.info.reference, Bucket(bucket).datasets
    fingerprint = version.manifest.fingerprint()
    for found in finished_versions(parent, Reference(own.name, own.config)):
        if version_order(str(found.version)) <= version_order(version.info.version):
            manifest = read_manifest(folder := f"{parent}/{found.path}")
            if manifest and (found != own or manifest.fingerprint() != fingerprint):
                return Version.open(folder, manifest)
    return None


def compare_folders(before: str, after: str, progress: Progress) -> Drift:
    with tempfile.TemporaryDirectory(prefix="shardwright-") as scratch:
        old = borrow(before, f"{scratch}/before", progress)
        new = borrow(after, f"{scratch}/after", progress)
        return compare(old, new, summarise(new, silent), progress)


def compare(old: Version, new: Version, summaries: Summaries, progress: Progress) -> Drift:
    """`summaries` are those of `new`."""
    by_key = old.has_keys and new.has_keys
    splits = {
        name: SplitDrift(old.sizes.get(name, 0), new.sizes.get(name, 0))
        for name in new.sizes | old.sizes
    }
    total = sum(split.before + split.after for split in splits.values())
    with progress(f"Comparing with {old.info.reference}", total, "examples") as advance:
        for name, split in splits.items():
            batches = _rows((old, new), name, by_key, advance)
            _count_changes(split, name, old, new, sorted_parts(batches, split.before + split.after))
    for name, before in summarise(old, silent).items():
        if name in summaries:
            _measure_shifts(splits[name], before, summaries[name])
    names = str(old.info.reference), str(new.info.reference)
    return Drift(*names, "key" if by_key else "content", list(_schema_changes(old, new)), splits)


def _rows(sides: tuple[Version, ...], split: str, by_key: bool, advance: Advance) -> Iterator[Rows]:
    columns = ["key" if by_key else "content_hash", "record_hash"]
    for group, version in enumerate(sides):
        for first, table in version.batches(split, columns) if split in version.sizes else ():
            if by_key:
                keys = table["key"].cast("binary").to_numpy()
                hashes = np.fromiter(map(xxh3_64_intdigest, keys), np.uint64, len(keys))
            else:
                hashes = table["content_hash"].to_numpy()
            yield rows_of(hashes, table["record_hash"].to_numpy(), first, group)
            advance(table.num_rows)


def _count_changes(
    drift: SplitDrift, split: str, old: Version, new: Version, parts: Iterator[Rows]
) -> None:
    named: dict[str, list[int]] = {change: [] for change in CHANGES}
    for rows in parts:
        for change, found in classify(rows).items():
            drift.counts[change] += len(found)
            named[change] += found["row"][: NAMED - len(named[change])].tolist()
    for change, first_rows in named.items():
        drift.keys[change] = sorted(
            (old if change == "removed" else new).keys(split, first_rows).values()
        )


def classify(rows: Rows) -> dict[str, Rows]:
    """Which rows were added, removed and changed. Group 0 is the old version, and 1 the new."""
    first, last = runs(rows["hash"])
    is_pair = (last - first == 1) & (rows["group"][first] != rows["group"][last])
    rows = rows[~is_pair | (rows["mark"][first] != rows["mark"][last])]
    # Where content stands in for keys it may repeat: equal records pair off first.
    rows = rows[np.lexsort((rows["group"], rows["mark"], rows["hash"]))]
    rows = rows[~_paired(rows, "hash", "mark")]
    rows = rows[np.lexsort((rows["group"], rows["hash"]))]
    paired, is_new = _paired(rows, "hash"), rows["group"] == 1
    masks = (is_new & ~paired, ~is_new & ~paired, is_new & paired)
    return {change: rows[mask] for change, mask in zip(CHANGES, masks, strict=True)}


def _paired(rows: Rows, *fields: str) -> np.typing.NDArray[np.bool_]:
    """Which rows have a partner of their own on the other side, equal in these fields."""
    columns = [rows[name] for name in fields]
    first, last = runs(*columns)
    own_first, own_last = runs(*columns, rows["group"])
    others = (last - first) - (own_last - own_first)
    return np.asarray(np.arange(len(rows)) - own_first < others)


def _measure_shifts(drift: SplitDrift, before: SplitSummary, after: SplitSummary) -> None:
    sizes = {"record_bytes": (before.record_bytes, after.record_bytes)}
    for path, new in after.features.items():
        if old := before.features.get(path):
            shared = [measure for measure in new.numbers if measure in old.numbers]
            sizes |= {f"{path}:{m}": (old.numbers[m], new.numbers[m]) for m in shared}
            if old.label and new.label:
                _measure_labels(drift, path, _by_name(old), _by_name(new))
    for column, pair in sizes.items():
        if (moved := shift_of_numbers(*pair)) is not None:
            drift.size_shifts[column] = moved


def _by_name(feature: FeatureSummary) -> dict[str, int]:
    assert feature.label
    return dict(zip(feature.label.names, feature.classes.tolist(), strict=True))


def _measure_labels(drift: SplitDrift, path: str, old: dict[str, int], new: dict[str, int]) -> None:
    names = list(new | old)
    before, after = (np.array([side.get(name, 0) for name in names]) for side in (old, new))
    if (moved := shift(before, after)) is not None:
        drift.label_shifts[path] = moved
        steps = np.abs(before / before.sum() - after / after.sum())
        order = [i for i in np.argsort(-steps, kind="stable") if before[i] != after[i]]
        drift.classes += [(path, names[i], int(before[i]), int(after[i])) for i in order[:5]]


def _schema_changes(old: Version, new: Version) -> Iterator[str]:
    before, after = ({slot.path: slot for slot in side.slots} for side in (old, new))
    for path in sorted(before | after):
        if path not in before:
            yield f"{path} is new: {describe(after[path])}"
        elif path not in after:
            yield f"{path} is gone"
        elif describe(before[path]) != describe(after[path]):
            yield f"{path} was {describe(before[path])} and is {describe(after[path])}"
        elif _class_names(before[path]) != _class_names(after[path]):
            yield f"{path} has other class names, or has them in another order"
        elif before[path].leaf.json_content() != after[path].leaf.json_content():
            yield f"{path} is stored in another way"


def describe(slot: Slot) -> str:
    text = repr(slot.leaf)
    for length in reversed(slot.lengths):
        text = f"Sequence({text}{'' if length is None else f', length={length}'})"
    return f"optional {text}" if slot.leaf.optional else text


def _class_names(slot: Slot) -> list[str]:
    return slot.leaf.names if isinstance(slot.leaf, ClassLabel) else []
