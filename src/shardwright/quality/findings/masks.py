"""Masks: those that are empty or do not fit their picture or classes, and each class's pixels."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.base import Slot
from shardwright.quality.annotations import image_sizes, is_mask, picture_of
from shardwright.quality.faults import Fault
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.media.kinds import Medium
from shardwright.quality.media.measures import Measures
from shardwright.quality.profile import MAX_NAMED, Profile, flatten
from shardwright.quality.report.blocks import Block, Table, Text, format_value

COLUMNS = {
    "dataset": ["undrawn_masks"],
    "features": [
        *("empty_masks", "empty_masks_share", "misfit_masks", "misfit_masks_share"),
        *("invalid_masks", "absent_mask_classes"),
    ],
    "classes": ["pixel_share"],
}
REMEDIES = {
    "undrawn_masks": "Export the masks again: none of them marks anything.",
    "empty_masks": "Check that these pictures show nothing to mark. If they do, draw their masks.",
    "misfit_masks": "Export these masks at the size of their pictures, or remove the examples.",
    "invalid_masks": "List every class, or correct these masks. 255 marks pixels of no class.",
    "absent_mask_classes": "Add examples of these classes to the split, or check their numbers.",
}
FAULTS = {"empty_masks": ["empty_masks"], "bad_masks": ["misfit_masks", "invalid_masks"]}

_TITLES = {
    "empty_masks": "Empty masks",
    "bad_masks": "Masks that do not fit their picture or classes",
}
#: More numbers than this, without names, are objects or shades and not classes.
_MAX_UNNAMED, _MAX_SHOWN, _MAX_SPLITS = 40, 200, 6

_Rows = NDArray[np.int64]


def find(inputs: Inputs) -> Result:
    """Check every mask. Sizes are in the profile; the rest needs the pass that decodes them."""
    result, profile = Result("Masks"), inputs.profile
    faulty: dict[str, dict[str, _Rows]] = defaultdict(dict)
    undrawn = []
    for slot in filter(is_mask, profile.slots):
        pixels, with_mask, empty = {}, 0, 0
        for split, size in profile.sizes.items():
            found = _misfits(profile, split, slot)
            if inputs.measures:
                rows, pixels[split], count = _read(inputs.measures, profile, split, slot)
                found |= rows
                with_mask, empty = with_mask + count, empty + len(rows["empty_masks"])
            for column, each in found.items():
                keys = profile.first_keys(split, each[:MAX_NAMED].tolist())
                total = size if f"{column}_share" in COLUMNS["features"] else 0
                result.add((split, slot.path), column, len(each), keys, of=total)
                faulty[column][split] = np.union1d(faulty[column].get(split, each), each)
        undrawn += [slot.path] * (empty == with_mask > 0)
        pixels = {split: counts for split, counts in pixels.items() if counts.any()}
        if pixels and slot.leaf.shape[-1] == 1:
            result.blocks += _add_classes(result, slot, pixels)
    if "empty_masks" in faulty:
        result.add((), "undrawn_masks", len(undrawn), undrawn)
    for name, columns in FAULTS.items():
        result.faults += [
            Fault.of_rows(name, _TITLES[name], list(profile.sizes), faulty[column])
            for column in columns
            if column in faulty
        ]
    return result


def _misfits(profile: Profile, split: str, slot: Slot) -> dict[str, _Rows]:
    """Find the masks of another size than their picture, unless their feature states that size."""
    if None not in slot.leaf.shape[:2] or not (picture := picture_of(profile)):
        return {}
    sizes, found = image_sizes(profile, split, picture), [np.empty(0, np.int64)]
    for first, table in profile.batches(split, [f"{slot.path}:height", f"{slot.path}:width"]):
        for side, (values, rows) in enumerate(map(flatten, table.columns)):
            found.append(first + rows[abs(values.to_numpy() - sizes[first + rows, side]) > 0])
    return {"misfit_masks": np.unique(np.concatenate(found))}


def _read(
    measures: Measures, profile: Profile, split: str, slot: Slot
) -> tuple[dict[str, _Rows], NDArray[Any], int]:
    """Give a split's faulty rows, its pixels of each number, and how many examples have a mask."""
    is_stated = _stated_to_have_masks(profile, split)
    empty, invalid = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    pixels, count, first = np.zeros(1), 0, 0
    for block in measures.blocks(Medium(slot, "mask"), split):
        has_mask = (block["items"] > block["undecodable"]) & is_stated[first : first + len(block)]
        # One object of several may well be hidden, so all of an example's masks must be empty.
        empty.append(first + np.flatnonzero(has_mask & (block["blank"] == block["items"])))
        invalid.append(first + np.flatnonzero(block["invalid"]))
        pixels = pixels + block["pixels"][has_mask].sum(axis=0, dtype=np.float64)
        count, first = count + int(has_mask.sum()), first + len(block)
    rows = {"empty_masks": np.concatenate(empty), "invalid_masks": np.concatenate(invalid)}
    return rows, pixels, count


def _stated_to_have_masks(profile: Profile, split: str) -> NDArray[np.bool_]:
    """Read `has_mask`, by which a layout marks the pictures whose mask only fills the feature."""
    stated, column = np.ones(profile.sizes[split], bool), "has_mask:value"
    if any(column in slot.columns() for slot in profile.slots):
        for first, table in profile.batches(split, [column]):
            stated[first : first + table.num_rows] = table[column].to_numpy() != 0
    return stated


def _add_classes(result: Result, slot: Slot, pixels: dict[str, NDArray[Any]]) -> Iterator[Block]:
    """Set each class's share of the pixels, and show it. Without names, numbers stand in."""
    stated, total = getattr(slot.leaf, "names", []), np.sum(list(pixels.values()), axis=0)
    names = dict(enumerate(stated[: len(total)])) or {int(n): str(n) for n in np.flatnonzero(total)}
    if not stated and (len(names) > _MAX_UNNAMED or "instance" in slot.path.lower()):
        return
    shares = {split: counts / counts.sum() for split, counts in pixels.items()}
    for split, each in shares.items():
        for number, name in names.items():
            result.add((split, slot.path, name), "pixel_share", float(each[number]))
        if stated:
            absent = [name for number, name in names.items() if not each[number]]
            result.add((split, slot.path), "absent_mask_classes", len(absent), absent[:MAX_NAMED])
    splits = list(shares)[:_MAX_SPLITS]
    rows = [
        [names[number], *(format_value(shares[split][number], "share") for split in splits)]
        for number in sorted(names, key=lambda number: -total[number])[:_MAX_SHOWN]
    ]
    yield Text(f"{slot.path}: each class's share of the pixels that have a class.")
    fold = f"Pixels of the {len(rows):,} largest classes" if len(rows) > 8 else ""
    yield Table(("Class", *splits), rows, range(1, len(splits) + 1), fold)
