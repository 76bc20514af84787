"""`mix`: several datasets as one, each with its share of the examples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.read.agreement import check_agreement
from shardwright.read.config import whole_number
from shardwright.read.decoding.columns import Column, Room
from shardwright.read.iterator import IterableSplit, ShuffledSplit
from shardwright.read.pipeline import Pipeline, SplitName
from shardwright.read.records.reader import Run

_LONGEST_EPOCH = 1 << 60


@dataclass(frozen=True)
class MixedPipeline(Pipeline):
    """Decodes each record with its own dataset's pipeline, and batches them together."""

    mixed: Sequence[tuple[Pipeline, int]] = ()

    def parts(self) -> Sequence[tuple[Pipeline, int]]:
        return self.mixed

    def allocate(self, count: int) -> Room:
        return {}  # A dataset's rows are scattered through the batch.

    def columns(self, runs: list[Run], room: Room | None = None) -> list[Column]:
        rows = {}
        for source in {run.source for run in runs}:
            own = self.mixed[source][0].columns([run for run in runs if run.source == source])
            rows[source] = zip(*own, strict=True)
        in_order = (next(rows[run.source]) for run in runs for _ in run.records)
        return [list(column) for column in zip(*in_order, strict=True)]


class Mixture(ShuffledSplit):
    """Several datasets, shuffled together. Each `for` loop over it is the next epoch."""


def mix(
    datasets: Sequence[Any], weights: Sequence[float] | None = None, *, seed: int = 0
) -> Mixture:
    """Mix splits from `load`, `data_source` or `windows`, so that each gives its weight's share.

    An epoch lasts until every example has come at least once. By default the weights are the
    datasets' sizes, and each example comes exactly once.
    """
    pipelines = _pipelines(datasets)
    sizes = [len(pipeline.items) for pipeline in pipelines]
    shares = _shares(sizes if weights is None else weights, len(sizes))
    check_agreement(pipelines)
    scale = max(size / share for size, share in zip(sizes, shares, strict=True) if share)
    pairs = zip(pipelines, shares, strict=True)
    mixed = [(pipeline, round(scale * share)) for pipeline, share in pairs if share]
    if sum(draws for _, draws in mixed) > _LONGEST_EPOCH:
        raise UsageError(f"The weights {brief(weights)} are too far apart. Make the least one 0.")
    parts, first = [pipeline for pipeline, _ in mixed], mixed[0][0]
    name = SplitName(*map(" + ".join, zip(*(part.name for part in parts), strict=True)))
    largest = max(part.record_bytes for part in parts)
    pipeline = MixedPipeline(
        name,
        first.records,
        first.decoder,
        largest,
        first.config,
        first.batch_size,
        windows=first.windows,
        mixed=mixed,
    )
    return Mixture(pipeline, whole_number("seed", seed))


def _pipelines(datasets: Any) -> list[Pipeline]:
    if not isinstance(datasets, list | tuple) or not datasets:
        raise UsageError(f"mix takes a list of datasets, not {brief(datasets)}.")
    for dataset in datasets:
        is_split = isinstance(dataset, IterableSplit) and not isinstance(dataset, Mixture)
        if not is_split or dataset._pipeline.decoder is None:
            raise UsageError(
                f"{brief(dataset)} cannot be mixed. Give the NumPy examples of one split, as from "
                "shardwright.load(name, split='train')."
            )
    return [dataset._pipeline for dataset in datasets]


def _shares(weights: Any, count: int) -> list[Fraction]:
    given = weights.tolist() if hasattr(weights, "tolist") else weights
    if not (
        isinstance(given, list | tuple)
        and len(given) == count
        and all(isinstance(one, Real) and 0 <= float(one) < math.inf for one in given)
        and any(given)
    ):
        raise UsageError(
            f"weights is a list of {count} numbers, one for each dataset, that are not negative "
            f"and not all 0. It is not {brief(weights)}."
        )
    return [Fraction(float(one)) for one in given]
