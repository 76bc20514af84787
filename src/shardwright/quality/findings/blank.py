"""Examples that hold nothing: a text without a word, or an array without a finite value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.content import Content
from shardwright.quality.faults import Fault
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.profile import MAX_NAMED, Profile

COLUMNS = {"splits": ["blank_texts"], "features": ["blank"]}
REMEDIES = {
    "blank_texts": "Fill in these texts, or remove the examples.",
    "blank": "Export these examples again, or remove them.",
}
FAULTS = {"blank": ["blank_texts", "blank"]}


def find(inputs: Inputs) -> Result:
    """Count and name the blank texts of a dataset of texts, and the arrays of NaN."""
    result, profile = Result("Blank examples"), inputs.profile
    content, texts = Content(profile).without_ids(), {}
    arrays: dict[str, NDArray[Any]] = {}
    for split, summary in inputs.summaries.items():
        if (rows := content.blank_texts(split)) is not None:
            texts[split] = rows
            result.add((split,), "blank_texts", len(rows), _first_keys(profile, split, rows))
        for path, feature in summary.features.items():
            leaf = feature.slot.leaf
            if feature.is_array and leaf.shape and leaf.dtype.kind == "f":
                has_nan = feature.faults["non_finite"]
                rows = _blank_arrays(profile, split, path) if has_nan else np.empty(0, np.int64)
                arrays[split] = np.union1d(arrays.get(split, rows), rows)
                result.add((split, path), "blank", len(rows), _first_keys(profile, split, rows))
    for title, found in (("Blank texts", texts), ("Arrays without a finite value", arrays)):
        if found:
            result.faults.append(Fault.of_rows("blank", title, list(profile.sizes), found))
    return result


def _blank_arrays(profile: Profile, split: str, path: str) -> NDArray[np.int64]:
    rows = []
    columns = [f"{path}:{measure}" for measure in ("count", "nan", "inf")]
    for first, table in profile.batches(split, columns):
        finite, nan, inf = (column.fill_null(0).to_numpy() for column in table.columns)
        rows.append(first + np.flatnonzero((finite == 0) & (nan + inf > 0)))
    return np.concatenate(rows)


def _first_keys(profile: Profile, split: str, rows: NDArray[Any]) -> list[str]:
    return profile.first_keys(split, rows[:MAX_NAMED].tolist())
