"""`windows`: an episode dataset as windows of steps."""

from dataclasses import replace
from typing import Any

import numpy as np

from shardwright.errors import UsageError, brief
from shardwright.features.base import Feature
from shardwright.features.containers import Dataset, FeaturesDict, Sequence
from shardwright.features.tensor import Tensor
from shardwright.read.config import whole_number
from shardwright.read.decoding.columns import ColumnDecoder
from shardwright.read.iterator import ShuffledSplit
from shardwright.read.pipeline import Pipeline
from shardwright.read.records.episode import MASK, STEP, WindowShape
from shardwright.read.records.episode_index import index_episodes
from shardwright.read.records.windows import WindowRecords

_LONGEST = 100_000


class Windows(ShuffledSplit):
    """The windows of a split's episodes. Each `for` loop over it is the next epoch."""


def open_windows(pipeline: Pipeline, size: Any, stride: Any, history: Any, seed: Any) -> Windows:
    """Check the arguments of `windows`, and count the steps of each episode."""
    shape = _shape(size, stride, history)
    seed = None if seed is None else whole_number("seed", seed)
    assert pipeline.decoder
    selection, dataset = pipeline.decoder.selection, pipeline.name.dataset
    stored, chosen = selection.stored, selection.features
    name = _steps_name(stored, dataset)
    assert isinstance(stored, FeaturesDict)
    assert isinstance(chosen, FeaturesDict)
    if selection.supervised_keys:
        raise UsageError("Windows are dicts. Leave out as_supervised, and use features=[...].")
    if not isinstance(steps := chosen.get(name), Sequence) or not any(steps.slots()):
        raise UsageError(f"No feature of {name!r} is chosen. Add one to features=[...].")
    if taken := chosen.keys() & {MASK, STEP}:
        raise UsageError(
            f"Each window has its own {min(taken)!r}, and so have the episodes of {dataset}. "
            "Leave theirs out with features=[...]."
        )
    slots = {slot: key == name for key, each in chosen.items() for slot in each.slots(key)}
    index = index_episodes(pipeline.records, list(stored[name].slots(name)), pipeline.record_bytes)
    windows = WindowRecords(pipeline.records, index, shape, slots)
    if not len(windows):
        raise UsageError(f"The episodes of {pipeline.name} have no steps.")
    own = {
        name: Sequence(steps.feature, shape.size),
        MASK: Tensor(shape=(shape.size,), dtype=np.bool_),
        STEP: np.int64,
    }
    selection = replace(selection, features=FeaturesDict({**chosen, **own}))
    decoder = ColumnDecoder(selection, of_windows=True)
    each = windows.stored_bytes // len(windows)
    return Windows(replace(pipeline, decoder=decoder, record_bytes=each, windows=windows), seed)


def _shape(size: Any, stride: Any, history: Any) -> WindowShape:
    shape = WindowShape(
        whole_number("A window's size", size, 1),
        whole_number("stride", stride, 1),
        whole_number("history", history, 0),
    )
    if max(shape.size, shape.stride) > _LONGEST:
        raise UsageError(
            f"A window's size and stride are at most {_LONGEST:,} steps, not "
            f"{brief(max(shape.size, shape.stride))}. For whole episodes, leave out `windows`."
        )
    if shape.history >= shape.size:
        raise UsageError(
            f"history counts the steps of a window that come before its own, so with a size of "
            f"{shape.size} it is at most {shape.size - 1}, not {brief(history)}."
        )
    return shape


def _steps_name(features: Feature | None, dataset: str) -> str:
    """Find the steps: RLDS's `steps`, or else the only Dataset feature."""
    named = dict(features) if isinstance(features, FeaturesDict) else {}
    if isinstance(named.get("steps"), Sequence):
        return "steps"
    found = [name for name, feature in named.items() if isinstance(feature, Dataset)]
    if len(found) != 1:
        raise UsageError(
            f"{dataset} has no steps to make windows of. That takes a Dataset or Sequence named "
            f"'steps', or just one Dataset feature. Its features are {brief(list(named))}."
        )
    return found[0]
