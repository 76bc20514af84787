"""Boxes: those that are unusable, tiny or repeated, and the sizes and numbers of the others."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.base import Slot
from shardwright.features.bounding_box import CLIPPED, DROPPED
from shardwright.quality.annotations import boxes_of, class_of
from shardwright.quality.boxes import Boxes, read_boxes
from shardwright.quality.distributions import Numbers
from shardwright.quality.faults import Fault
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.profile import MAX_NAMED, Profile
from shardwright.quality.report import charts
from shardwright.quality.report.blocks import Block, Table, Text, format_value
from shardwright.quality.summary import SplitSummary

_MEASURES = ("width", "height", "area", "aspect")
COLUMNS = {
    "features": [
        *("boxes", "boxes_per_example", *(f"box_{measure}" for measure in _MEASURES)),
        *("bad_boxes", "unusable_boxes_share", "tiny_boxes", "repeated_boxes"),
        *("clipped_boxes", "dropped_boxes", "dropped_boxes_share"),
    ]
}
REMEDIES = {
    "bad_boxes": "Correct these boxes, or remove their examples.",
    "unusable_boxes": "Check the order and the units of the boxes' edges, and correct them.",
    "tiny_boxes": "Remove these boxes, which are probably stray clicks, or their examples.",
    "repeated_boxes": "Keep one of each of these boxes, or remove their examples.",
    "dropped_boxes": "Correct these pictures' annotations. The report says what was wrong.",
}
FAULTS = {
    "bad_boxes": ["bad_boxes", "unusable_boxes"],
    "tiny_boxes": ["tiny_boxes"],
    "repeated_boxes": ["repeated_boxes"],
}

_TITLES = {
    "bad": "Boxes that have no area, end before they start, or lie outside",
    "tiny": "Tiny boxes",
    "repeated": "Boxes that are twice in a picture",
}
_WORDS = {
    "empty": "with no area",
    "inverted": "ending before they start",
    "outside": "reaching outside the picture",
    "tiny": "tiny",
    "repeated": "repeated",
    "clipped": "clipped to the picture by the build",
    "dropped": "dropped by the build",
}
_PER_PICTURE = "boxes per picture"
_MAX_CLASSES = 200


class _Tally:
    """The boxes of one feature in one split."""

    def __init__(self, num_classes: int) -> None:
        self.counts: Counter[str] = Counter()
        self.rows: dict[str, list[NDArray[Any]]] = defaultdict(lambda: [np.empty(0, np.int64)])
        self.keys: dict[str, list[str]] = defaultdict(list)
        self.numbers: dict[str, Numbers] = defaultdict(Numbers)
        #: For each class: its boxes, the pictures that have one, and the sum of their areas.
        self.classes = np.zeros((3, num_classes))

    def add(self, boxes: Boxes) -> None:
        faults = boxes.faults | {"bad": boxes.faults["unusable"] | boxes.faults["outside"]}
        self.counts["boxes"] += len(boxes.rows)
        for name, has_it in faults.items():
            self.counts[name] += int(has_it.sum())
            self.rows[name].append(np.unique(boxes.rows[has_it]))
        places = boxes.rows - boxes.examples.start
        self.numbers[_PER_PICTURE].add(np.bincount(places, minlength=len(boxes.examples)))
        usable = ~faults["unusable"]
        height, width = (boxes.sides * boxes.to_fractions)[usable].T
        tall, wide = (boxes.sides * boxes.to_pixels)[usable].T
        for name, values in zip(
            _MEASURES, (width, height, width * height, wide / tall), strict=True
        ):
            self.numbers[name].add(values)
        size, classes = self.classes.shape[1], boxes.classes[usable]
        known = (classes >= 0) & (classes < size)
        classes, areas = classes[known], (width * height)[known]
        pictures = np.unique(places[usable][known] * size + classes) % max(size, 1)
        self.classes[0] += np.bincount(classes, minlength=size)
        self.classes[1] += np.bincount(pictures, minlength=size)
        self.classes[2] += np.bincount(classes, areas, size)


def find(inputs: Inputs) -> Result:
    """Check and measure every box, and count those that the build clipped or dropped."""
    result, profile = Result("Boxes"), inputs.profile
    found = []
    for slot in boxes_of(profile):
        if _is_of_unknown_format(slot, list(inputs.summaries.values())):
            result.blocks.append(Text(f"{slot.path} is not checked: it states no bbox_format."))
            continue
        label = class_of(profile, slot)
        names = profile.labels[label.path].names if label else []
        tallies = {split: _Tally(len(names)) for split in profile.sizes}
        with inputs.progress("Checking boxes", sum(profile.sizes.values()), "examples") as advance:
            for split, tally in tallies.items():
                for boxes in read_boxes(profile, split, slot):
                    tally.add(boxes)
                    advance(len(boxes.examples))
                _count_repairs(profile, split, slot.path, tally)
                _add_cells(result, profile, (split, slot.path), tally)
        result.blocks += _blocks(slot.path, names, tallies, profile.largest_split)
        found.append(tallies)
    for name, title in _TITLES.items() if found else ():
        rows = {
            split: np.unique(np.concatenate([r for each in found for r in each[split].rows[name]]))
            for split in profile.sizes
        }
        result.faults.append(Fault.of_rows(f"{name}_boxes", title, list(profile.sizes), rows))
    return result


def _is_of_unknown_format(slot: Slot, summaries: list[SplitSummary]) -> bool:
    """Tell whether boxes state no format, and are not the fractions that TFDS's older ones are."""
    values = (summary.features[slot.path].values for summary in summaries)
    is_in_pixels = any(each and each.mean > 1 for each in values)
    return is_in_pixels and getattr(slot.leaf, "bbox_format", None) is None


def _count_repairs(profile: Profile, split: str, path: str, tally: _Tally) -> None:
    for note in (
        profile.notes(split) if profile.manifest.splits[split].notes.get("repaired") else ()
    ):
        for name, words in (("clipped", CLIPPED), ("dropped", DROPPED)):
            if note.feature == path and words in note.reason:
                tally.counts[name] += 1
                tally.keys[name] += [note.key] * (len(tally.keys[name]) < MAX_NAMED)


def _add_cells(result: Result, profile: Profile, row: tuple[str, str], tally: _Tally) -> None:
    counts, keys, total = tally.counts, tally.keys, tally.counts["boxes"]
    result.add(row, "boxes", total)
    result.add(row, "boxes_per_example", tally.numbers[_PER_PICTURE].mean)
    for measure in _MEASURES:
        for median in tally.numbers[measure].quantiles([0.5]):
            result.add(row, f"box_{measure}", median)
    for name in (*_TITLES, "unusable"):
        rows = np.concatenate(tally.rows[name])[:MAX_NAMED]
        keys[name] = profile.first_keys(row[0], rows.tolist())
    for name in (*_TITLES, "clipped"):
        result.add(row, f"{name}_boxes", counts[name], keys[name])
    result.add(row, "unusable_boxes_share", counts["unusable"] / max(total, 1), keys["unusable"])
    result.add(
        row, "dropped_boxes", counts["dropped"], keys["dropped"], of=total + counts["dropped"]
    )


def _blocks(
    path: str, names: list[str], tallies: dict[str, _Tally], largest: str
) -> Iterator[Block]:
    counts = sum((tally.counts for tally in tallies.values()), Counter[str]())
    faults = [f"{counts[name]:,} {words}" for name, words in _WORDS.items() if counts[name]]
    yield Text("; ".join([f"{path} has {counts['boxes']:,} boxes", *faults]) + ".")
    if not counts["boxes"]:
        return
    rows = []
    for split, tally in tallies.items():
        medians = [tally.numbers[measure].quantiles([0.5]) for measure in _MEASURES]
        cells = [_percent(median[0]) if median else "" for median in medians[:3]]
        each = f"{tally.numbers[_PER_PICTURE].mean:,.1f}"
        aspect = "".join(f"{median:.2f}" for median in medians[3])
        rows.append([split, f"{tally.counts['boxes']:,}", each, *cells, aspect])
    yield Table(
        ("Split", "Boxes", "Per picture", "Width", "Height", "Area", "Aspect"), rows, range(1, 7)
    )
    yield Text("Sizes are medians, as shares of the picture. The aspect is width over height.")
    if varied := {name: n for name, n in tallies[largest].numbers.items() if n.points.size > 1}:
        yield charts.histograms(f"{path} in {largest}", varied)
    boxes, pictures, areas = np.sum([tally.classes for tally in tallies.values()], axis=0)
    rows = [
        [names[n], format_value(boxes[n]), format_value(pictures[n]), _percent(areas[n] / boxes[n])]
        for n in np.argsort(-boxes, kind="stable")[: min(np.count_nonzero(boxes), _MAX_CLASSES)]
    ]
    fold = f"Boxes of the {len(rows):,} most frequent classes" if len(rows) > 8 else ""
    yield Table(("Class", "Boxes", "Pictures", "Mean area"), rows, (1, 2, 3), fold)


def _percent(share: float) -> str:
    return format_value(share, "share") if np.isfinite(share) else ""
