"""What a version has lost of the published one, and which of its examples were in train."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwright.quality.content import DISTINCT, MEDIA, NO_CONTENT, Content
from shardwright.quality.hash_sort import Rows, run_bounds, sorted_parts
from shardwright.quality.profile import MAX_NAMED, Profile
from shardwright.quality.summary import Summaries

_EVALUATION = re.compile(r"test|val|eval|(?<![a-z])dev(?![a-z])|h[oe]ld_?out")
#: A class that had fewer examples in a split may leave it, if it stays in another.
_FEW_EXAMPLES = 5
#: The groups of rows. The new evaluation splits have those from 0 up.
_OLD_TRAIN, _OLD_EVALUATION, _NEW_TRAIN = -3, -2, -1
_SURPRISE = 5


def is_training(split: str) -> bool:
    """Tell by its name whether a split is trained on."""
    return "train" in split.lower() and not is_evaluation(split)


def is_evaluation(split: str) -> bool:
    """Tell by its name whether models are judged on a split. `trainval` is trained on."""
    return bool(_EVALUATION.search(split.lower().replace("trainval", "")))


def lost_classes(before: Summaries, after: Summaries) -> list[str]:
    """List the classes that have no examples left, in all or in a split that had several."""
    old, new = _class_counts(before), _class_counts(after)
    remaining = {pair for counts in new.values() for pair in counts}
    lost: dict[tuple[str, str], str] = {}
    for split, counts in old.items():
        for (path, name), count in counts.items():
            if (path, name) not in remaining:
                lost[path, name] = name
            elif split in new and (path, name) not in new[split] and count >= _FEW_EXAMPLES:
                lost.setdefault((path, name), f"{name} in {split}")
    return list(lost.values())


def _class_counts(summaries: Summaries) -> dict[str, dict[tuple[str, str], int]]:
    return {
        split: {
            (path, name): count
            for path, feature in summary.features.items()
            for name, count in feature.class_counts.items()
            if count
        }
        for split, summary in summaries.items()
    }


def renumbered_classes(old: Profile, new: Profile) -> Iterator[str]:
    """Describe each class that both versions have under different numbers."""
    for path, label in new.labels.items():
        before = old.labels[path].names if path in old.labels else []
        numbers = {name: number for number, name in enumerate(before)}
        for number, name in enumerate(label.names):
            if numbers.get(name, number) != number:
                yield f"{name} was {numbers[name]} and is {number}"


def dropped_on_purpose(old: Profile, new: Profile, split: str) -> NDArray[np.bool_] | None:
    """Mark the old rows that the user has just asked to drop, or give None if there are none.

    What a standing `--drop` newly catches is a loss: those examples were sound when published.
    """
    if split not in new.sizes or not new.manifest.splits[split].notes.get("dropped"):
        return None
    notes = (note for note in new.notes(split) if note.kind == "dropped")
    standing = old.manifest.dropped_faults
    keys = pa.array((note.key for note in notes if note.reason not in standing), pa.string())
    marks = [pc.is_in(table["key"], keys).to_numpy() for _, table in old.batches(split, ["key"])]
    return np.concatenate(marks) if any(map(np.any, marks)) else None


def were_in_train(before: Content, after: Content) -> Mapping[str, tuple[int, list[str]]]:
    """Count and name, by evaluation split, the examples whose content only the old train had.

    Short values repeat by chance. They count only when more of them match than the repeats
    within train lead one to expect.
    """
    old, new = before.profile, after.profile
    trained = sum(size for split, size in old.sizes.items() if is_training(split))
    matches = {split: _Matches() for split in new.sizes if is_evaluation(split)}
    if not trained or not matches:
        return {}
    sides = [(before, split, _OLD_TRAIN) for split in filter(is_training, old.sizes)]
    sides += [(before, split, _OLD_EVALUATION) for split in filter(is_evaluation, old.sizes)]
    sides += [(after, split, _NEW_TRAIN) for split in filter(is_training, new.sizes)]
    sides += [(after, split, group) for group, split in enumerate(matches)]
    batches = (rows for side, split, group in sides for rows in side.rows(split, group))
    paired = left = single = 0
    for rows in sorted_parts(batches, sum(side.profile.sizes[split] for side, split, _ in sides)):
        rows = rows[rows["hash"] != NO_CONTENT]
        in_train, is_old_train = _copies(rows, _OLD_TRAIN), rows["group"] == _OLD_TRAIN
        has_left = (in_train == 1) & (_copies(rows, _NEW_TRAIN) == 0)
        paired += int(np.sum(is_old_train & (in_train == 2)))
        single += int(np.sum(is_old_train & (in_train == 1)))
        left += int(np.sum(is_old_train & has_left))
        is_sure = (rows["mark"] == MEDIA) | ((rows["mark"] == DISTINCT) & (in_train <= 2))
        in_evaluation = _copies(rows, _OLD_EVALUATION)
        is_short_match = ~is_sure & (in_train == 1) & (in_evaluation == 0)
        kinds = {
            # A common value may have been drawn anew, though the old split had it too.
            "drawn": (in_evaluation != 1) | (in_train > 0),
            "sure": is_sure & (in_train > 0) & (in_evaluation == 0),
            "moved": is_short_match & has_left,
            "copied": is_short_match & ~has_left,
        }
        for group, found in enumerate(matches.values()):
            for kind, mask in kinds.items():
                found.add(kind, rows[mask & (rows["group"] == group)])
    # After Good and Turing: a new value equals a single old one as often as old ones are paired.
    chance, left_share = (paired + 2) / trained, left / max(single, 1)
    return {
        split: found.beyond_chance(chance, left_share, new, split)
        for split, found in matches.items()
    }


class _Matches:
    """The examples that are new to an evaluation split, by how they match the old train."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._values: Counter[str] = Counter()
        self._rows: dict[str, list[int]] = defaultdict(list)

    def add(self, kind: str, rows: Rows) -> None:
        self._counts[kind] += len(rows)
        self._values[kind] += len(np.unique(rows["hash"]))
        self._rows[kind] += rows["row"][: MAX_NAMED - len(self._rows[kind])].tolist()

    def beyond_chance(
        self, chance: float, left_share: float, profile: Profile, split: str
    ) -> tuple[int, list[str]]:
        """Count and name the matches, but for the kinds that are about as frequent as expected."""
        counts, values, kinds = self._counts, self._values, ["sure"]
        expected = chance * counts["drawn"]
        # A value that leaves train as it enters this split is far less likely to be chance.
        if _surprise(values["moved"], expected * left_share) > _SURPRISE:
            kinds.append("moved")
        if values["copied"] > 2 and _surprise(values["copied"], expected) > _SURPRISE:
            kinds.append("copied")
        rows = sorted(row for kind in kinds for row in self._rows[kind])
        return sum(counts[kind] for kind in kinds), profile.first_keys(split, rows)


def _surprise(count: int, estimate: float) -> float:
    """Bound minus the logarithm of the chance of so many rare events, as Chernoff does."""
    expected = 1.5 * estimate  # The estimate has an error of its own.
    return count * math.log(count / expected) - count + expected if count > expected > 0 else 0


def _copies(rows: Rows, group: int) -> NDArray[np.int64]:
    """Count for each row how many rows of `group` have its hash."""
    first, last = run_bounds(rows["hash"])
    totals = np.concatenate([[0], np.cumsum(rows["group"] == group)])
    return np.asarray(totals[last + 1] - totals[first])
