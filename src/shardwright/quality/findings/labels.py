"""Class labels: those absent or invalid, the size of each class, and how the splits differ."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.annotations import attributes_of, target_of
from shardwright.quality.distributions import most_shifted, shift
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.profile import MAX_NAMED
from shardwright.quality.report import charts

COLUMNS = {
    "dataset": ["one_class_labels"],
    "features": ["unlabelled", "invalid_labels", "absent_classes", "label_shift"],
    "classes": ["examples", "share"],
}
REMEDIES = {
    "one_class_labels": "Check that the right folders or the right column give the labels.",
    "unlabelled": "Label these examples, or remove them.",
    "invalid_labels": "Restore the list of class names, or correct these labels.",
    "absent_classes": "Add examples of these classes to the split, or remove the classes.",
    "label_shift": "Divide the data so that each split has the same mix of classes.",
}
FAULTS: dict[str, list[str]] = {}

_MAX_CHARTS = 3


def find(inputs: Inputs) -> Result:
    """Count the classes of each label feature in each split, and chart them."""
    result, target = Result("Classes"), target_of(inputs.profile)
    attributes = attributes_of(inputs.profile)
    for path, label in inputs.profile.labels.items():
        counts = {}
        for split, summary in inputs.summaries.items():
            feature = summary.features[path]
            for fault in ("unlabelled", "invalid_labels"):
                keys = inputs.profile.first_keys(split, feature.faulty_rows[fault])
                result.add((split, path), fault, feature.faults[fault], keys)
            if feature.classes.any():
                counts[split] = feature.classes
        if counts:
            # Whoever derives a dataset of one class has asked for it.
            if path == target and not inputs.profile.manifest.parents:
                one_class = [path] if np.count_nonzero(sum(counts.values())) == 1 else []
                result.add((), "one_class_labels", len(one_class), one_class)
            _add_classes(result, path, label.names, counts, is_attribute=path in attributes)
            if len(result.blocks) < _MAX_CHARTS and path not in attributes:
                result.blocks.append(charts.class_chart(path, label.names, counts))
    return result


def _add_classes(
    result: Result,
    path: str,
    names: list[str],
    by_split: dict[str, NDArray[Any]],
    *,
    is_attribute: bool,
) -> None:
    largest = max(by_split.values(), key=lambda counts: int(counts.sum()))
    for split, counts in by_split.items():
        absent = [names[number] for number in np.flatnonzero(counts == 0)]
        if not is_attribute:
            result.add((split, path), "absent_classes", len(absent), absent[:MAX_NAMED])
        if counts is not largest and not is_attribute:
            shifted = [names[number] for number in most_shifted(largest, counts)[:3]]
            result.add((split, path), "label_shift", shift(largest, counts), shifted)
        total = int(counts.sum())
        for name, count in zip(names, counts.tolist(), strict=True):
            result.add((split, path, name), "examples", count)
            result.add((split, path, name), "share", count / total)
