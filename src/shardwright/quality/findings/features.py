"""The values of each feature: their range and distribution, and those missing or not finite."""

from collections.abc import Iterator

from shardwright.features.bounding_box import BBoxFeature
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.report import charts
from shardwright.quality.report.blocks import Block, Table, format_range, format_value, plural
from shardwright.quality.summary import FeatureSummary, SplitSummary, describe_type

_MOMENTS = ["min", "max", "mean", "std"]
COLUMNS = {"features": ["missing", "missing_share", *_MOMENTS, "nan", "inf", "non_finite"]}
REMEDIES = {
    "missing": "Fill in the missing values, or remove these examples.",
    "non_finite": "Replace the NaN and infinite values, or mask them in training.",
}
FAULTS: dict[str, list[str]] = {}

_MAX_HISTOGRAMS = 6


def find(inputs: Inputs) -> Result:
    """Give the statistics of each feature in each split, and show the largest split's."""
    result, profile = Result("Features"), inputs.profile
    for split, summary in inputs.summaries.items():
        for path, feature in summary.features.items():
            row, values, faults = (split, path), feature.values, feature.faults
            keys = {f: profile.first_keys(split, feature.faulty_rows[f]) for f in REMEDIES}
            result.add(row, "missing", faults["missing"], keys["missing"], of=summary.examples)
            if values and values.count:
                for moment in _MOMENTS:
                    result.add(row, moment, getattr(values, moment))
            if values and feature.slot.leaf.dtype.kind == "f":
                result.add(row, "nan", values.nan, keys["non_finite"])
                result.add(row, "inf", values.inf, keys["non_finite"])
                result.add(row, "non_finite", faults["non_finite"], keys["non_finite"])
    result.blocks += _blocks(profile.largest_split, inputs.summaries[profile.largest_split])
    return result


def _blocks(split: str, summary: SplitSummary) -> Iterator[Block]:
    rows = [
        [path, describe_type(f.slot), format_value(f.faults["missing"]), "; ".join(_facts(f))]
        for path, f in summary.features.items()
    ]
    fold = plural(len(rows), "feature") if len(rows) > 8 else ""
    fold += ", of which the first 200" * (len(rows) > 200)
    yield Table(("Feature", "Type", "Missing", f"In {split}"), rows[:200], (2,), fold)

    panels = {"record size": summary.record_bytes}
    for feature in sorted(summary.features.values(), key=lambda f: not f.slot.leaf.is_payload):
        if isinstance(feature.slot.leaf, BBoxFeature):
            continue
        path, measures = feature.slot.path, dict(feature.numbers)
        if path.startswith("steps/") and len(feature.slot.lengths) == 1:
            # All features of a step have one length, and an exact twin has the same values.
            panels.setdefault("steps", measures.pop("items"))
            measures.pop("count", None)
            if path.startswith("steps/float64/"):
                continue
        panels |= {f"{path} {measure}": numbers for measure, numbers in measures.items()}
        if feature.values and not feature.label:
            panels[f"{path} values"] = feature.values
    if varied := [(f"{name}, {split}", n) for name, n in panels.items() if n.points.size > 1]:
        in_full_rows = min(len(varied) // 3 * 3, _MAX_HISTOGRAMS)
        yield charts.histograms(f"Sizes and values in {split}", dict(varied[: in_full_rows or 2]))


def _facts(feature: FeatureSummary) -> Iterator[str]:
    if isinstance(feature.slot.leaf, BBoxFeature):
        yield "see Boxes"
    elif feature.label:
        used = feature.classes[feature.classes > 0]
        each = f", with {format_range(used.min(), used.max())} examples each" if used.size else ""
        yield f"{used.size:,} of {feature.classes.size:,} classes{each}"
    elif values := feature.values:
        if values.count:
            yield format_range(values.min, values.max)
            yield f"mean {format_value(values.mean)} ± {format_value(values.std)}"
        if values.nan or values.inf:
            yield f"{values.nan:,} NaN, {values.inf:,} infinite"
    for measure, numbers in feature.numbers.items():
        if numbers.count and measure != "count":
            yield f"{measure} {format_range(numbers.min, numbers.max)}"
    for counts in filter(None, feature.categories.values()):
        yield ", ".join(f"{count:,} {name}" for name, count in counts.most_common(4))
