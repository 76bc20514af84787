"""`statistics` and `schema` of dataset_info.json, as tensorflow-metadata messages."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from google.protobuf.json_format import MessageToDict
from tensorflow_metadata.proto.v0 import schema_pb2, statistics_pb2

from shardwright.errors import DamagedError, NotFoundError
from shardwright.features.base import Slot
from shardwright.features.dtypes import STRING
from shardwright.formats import names
from shardwright.formats.channel_stats import ChannelStats, read_channel_stats
from shardwright.formats.documents import Json
from shardwright.formats.vector_stats import VectorStats, read_vector_stats
from shardwright.progress import Progress
from shardwright.quality.distributions import Numbers
from shardwright.quality.profile import Profile
from shardwright.quality.summary import FeatureSummary, SplitSummary, Summaries
from shardwright.quality.vectors import vector_stats
from shardwright.stores import store_for
from shardwright.versions.bucket import is_published
from shardwright.versions.version import Version

Channels = Mapping[str, ChannelStats]

_DECILES = [step / 10 for step in range(11)]
_BINS = 10
#: Every load reads dataset_info.json, so it lists only the most frequent classes.
_MAX_RANKS = 1000


def write_statistics(
    profile: Profile,
    summaries: Summaries,
    progress: Progress,
    channels: Mapping[str, Channels] | None = None,
) -> None:
    """Update dataset_info.json, unless nothing would change or the version is published.

    Without `channels`, by split, those that an earlier validation measured are kept. Vectors are
    measured only once, since a build removes the statistics of what it changes.
    """
    info, folder = profile.version.info, profile.version.folder
    if is_published(folder, info.reference):
        return
    splits, stored = {}, Version(folder).info.splits
    for name, split in info.splits.items():
        own = read_channel_stats(split.statistics) if channels is None else channels.get(name, {})
        if not (vectors := read_vector_stats(stored.get(name, split).statistics)):
            with suppress(DamagedError, NotFoundError):  # The gate names damaged shards.
                vectors = vector_stats(profile, name, progress)
        statistics = _split_statistics(name, summaries[name], own, vectors)
        splits[name] = replace(split, statistics=statistics)
    updated = replace(info, splits=splits, schema=_schema(profile.slots, summaries))
    if updated == info:
        return
    if Version(folder).info.splits.keys() == info.splits.keys():  # Or a build has added one.
        store_for(folder).write(f"{folder}/{names.DATASET_INFO}", updated.dump())


def _type_name(feature: FeatureSummary) -> str:
    dtype = feature.slot.leaf.dtype
    if feature.values:
        return "FLOAT" if dtype.kind == "f" else "INT"
    return "STRING" if dtype == STRING and "length" in feature.columns else "BYTES"


def _schema(slots: list[Slot], summaries: Summaries) -> Json:
    schema = schema_pb2.Schema()
    for slot in slots:
        blank = FeatureSummary(slot)
        kind = _type_name(blank).replace("STRING", "BYTES")
        entry = schema.feature.add(name=slot.path, type=kind)
        for size in (*slot.lengths, *slot.leaf.shape):
            entry.shape.dim.add(size=-1 if size is None else size)
        if not slot.leaf.optional:
            entry.presence.min_fraction = 1
        if blank.label and blank.classes.size:
            unlabelled = any(s.features[slot.path].faults["unlabelled"] for s in summaries.values())
            entry.int_domain.min = -1 if unlabelled else 0
            entry.int_domain.max = blank.classes.size - 1
            entry.int_domain.is_categorical = True
    return dict(MessageToDict(schema))


def _split_statistics(
    name: str, summary: SplitSummary, channels: Channels, vectors: Mapping[str, VectorStats]
) -> Json:
    message = statistics_pb2.DatasetFeatureStatistics(name=name, num_examples=summary.examples)
    for path, feature in summary.features.items():
        kind = _type_name(feature)
        entry = message.features.add(name=path, type=kind)
        if feature.values:
            body = entry.num_stats
            _fill_numbers(body, feature.values)
        elif kind == "STRING":
            body = entry.string_stats
            body.avg_length = feature.numbers.get("length", Numbers()).mean
        else:
            body = entry.bytes_stats
        _fill_common(body.common_stats, feature, summary.examples)
        _fill_custom(entry.custom_stats, feature)
        for measure, value in channels[path].custom_stats().items() if path in channels else ():
            entry.custom_stats.add(name=measure, num=value)
        for measure, row in vectors[path].custom_stats().items() if path in vectors else ():
            entry.custom_stats.add(name=measure, str=row)
    return dict(MessageToDict(message))


def _fill_common(common: Any, feature: FeatureSummary, examples: int) -> None:
    common.num_missing = feature.faults["missing"]
    common.num_non_missing = present = examples - common.num_missing
    if not present:
        return
    values, items = feature.values, feature.numbers.get("items")
    total = present * (_size(feature.slot) if _type_name(feature) == "STRING" else 1)
    if values:
        total = values.count + values.nan + values.inf
    elif items:
        total = round(items.mean * items.count)
    common.tot_num_values, common.avg_num_values = total, total / present
    each = feature.numbers.get("count") if feature.is_array else items
    if each is None:
        common.min_num_values = common.max_num_values = total // present
    elif each.count and not feature.faults["non_finite"] and len(feature.slot.lengths) < 2:
        common.min_num_values, common.max_num_values = int(each.min), int(each.max)


def _size(slot: Slot) -> int:
    return math.prod(size or 1 for size in slot.leaf.shape)


def _fill_numbers(body: Any, values: Numbers) -> None:
    standard = body.histograms.add(num_nan=values.nan)
    if not values.count:
        return
    body.mean, body.std_dev, body.num_zeros = values.mean, values.std, values.zeros
    body.min, body.max = values.min, values.max
    if not values.points.size:
        return
    body.median = values.quantiles([0.5])[0]
    steps = np.linspace(0, 1, _BINS + 1 if values.max > values.min else 2)
    edges = values.min * (1 - steps) + values.max * steps
    for (low, high), count in zip(pairwise(edges), values.counts_between(edges), strict=True):
        standard.buckets.add(low_value=low, high_value=high, sample_count=count)
    _fill_deciles(body.histograms.add(), values)


def _fill_deciles(histogram: Any, values: Numbers) -> None:
    histogram.type = statistics_pb2.Histogram.QUANTILES
    for low, high in pairwise(values.quantiles(_DECILES)):
        histogram.buckets.add(low_value=low, high_value=high, sample_count=values.count / 10)


def _fill_custom(custom: Any, feature: FeatureSummary) -> None:
    if feature.values and feature.slot.leaf.dtype.kind == "f":
        custom.add(name="nan", num=feature.values.nan)
        custom.add(name="inf", num=feature.values.inf)
    if feature.label:
        custom.add(name="unlabelled", num=feature.faults["unlabelled"])
        _fill_ranks(custom.add(name="classes").rank_histogram, feature.class_counts.items())
    for measure, numbers in feature.numbers.items():
        if numbers.count:
            for part in ("min", "max", "mean", "std"):
                custom.add(name=f"{measure}_{part}", num=getattr(numbers, part))
            if numbers.max > numbers.min:
                _fill_deciles(custom.add(name=f"{measure}_quantiles").histogram, numbers)
    for measure, counter in feature.categories.items():
        _fill_ranks(custom.add(name=measure).rank_histogram, sorted(counter.items()))


def _fill_ranks(histogram: Any, counts: Iterable[tuple[str, int]]) -> None:
    histogram.SetInParent()
    ranked = sorted((pair for pair in counts if pair[1]), key=lambda pair: -pair[1])
    for rank, (label, count) in enumerate(ranked[:_MAX_RANKS]):
        histogram.buckets.add(low_rank=rank, high_rank=rank, label=label, sample_count=count)
