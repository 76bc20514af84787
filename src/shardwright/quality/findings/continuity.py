"""What a version has lost of the published one, and which of its examples were in train."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from shardwright.quality.content import DISTINCT, MEDIA, NO_CONTENT, Content
from shardwright.quality.hash_sort import Rows, run_bounds, sorted_parts
from shardwright.quality.profile import MAX_NAMED, Profile
from shardwright.quality.summary import Summaries

_EVALUATION = re.compile(r"test|val|eval|(?<![a-z])dev(?![a-z])|h[oe]ld_?out")
#: A class that had fewer examples in a split may leave it, if it stays in another.
_FEW_EXAMPLES = 5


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


def were_in_train(before: Content, after: Content) -> Mapping[str, tuple[int, list[str]]]:
    """Count and name, by evaluation split, the examples whose content only the old train had.

    Short values repeat by chance. They count only when more of them match than the repeats
    within train lead one to expect.
    """
    old, new = before.profile, after.profile
    trained, judged = (list(filter(kind, old.sizes)) for kind in (is_training, is_evaluation))
    splits = list(filter(is_evaluation, new.sizes))
    if not trained or not splits:
        return {}
    # Group 0 is the old train, 1 the old evaluation splits, and the new ones follow.
    sides = [(before, s, 0) for s in trained] + [(before, s, 1) for s in judged]
    sides += [(after, split, group) for group, split in enumerate(splits, 2)]
    batches = (rows for side, split, group in sides for rows in side.rows(split, group))
    counts, pairs = Counter[tuple[str, str]](), 0
    named: dict[tuple[str, str], list[int]] = {}
    for rows in sorted_parts(batches, sum(side.profile.sizes[split] for side, split, _ in sides)):
        rows = rows[rows["hash"] != NO_CONTENT]
        in_train, is_fresh = _copies(rows, 0), _copies(rows, 1) == 0
        pairs += int(np.count_nonzero((rows["group"] == 0) & (in_train == 2)))
        is_sure = (rows["mark"] == MEDIA) | ((rows["mark"] == DISTINCT) & (in_train <= 2))
        kinds = {"sure": is_sure & (in_train > 0), "short": ~is_sure & (in_train == 1)}
        for group, split in enumerate(splits, 2):
            here = is_fresh & (rows["group"] == group)
            counts[split, "fresh"] += int(here.sum())
            for kind, mask in kinds.items():
                counts[split, kind] += int((here & mask).sum())
                first = named.setdefault((split, kind), [])
                first += rows["row"][here & mask][: MAX_NAMED - len(first)].tolist()
    # After Good and Turing: a new value equals a single old one as often as old ones are paired.
    chance = (pairs + 2) / max(1, sum(old.sizes[split] for split in trained))
    found = {}
    for split in splits:
        expected = chance * counts[split, "fresh"]
        counted = ["sure", "short"][: 1 + _is_beyond_chance(counts[split, "short"], expected)]
        first = sorted(row for kind in counted for row in named.get((split, kind), []))
        found[split] = sum(counts[split, kind] for kind in counted), new.first_keys(split, first)
    return found


def _is_beyond_chance(count: int, expected: float) -> bool:
    """Tell whether a count of rare events is far above the expected one."""
    return count > 2 + 1.5 * expected + 4 * math.sqrt(expected)


def _copies(rows: Rows, group: int) -> np.typing.NDArray[np.int64]:
    """Count for each row how many rows of `group` have its hash."""
    first, last = run_bounds(rows["hash"])
    totals = np.concatenate([[0], np.cumsum(rows["group"] == group)])
    return np.asarray(totals[last + 1] - totals[first])
