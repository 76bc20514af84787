"""Datasets made from lists of examples, with faults planted in them."""

import importlib
import sys
from collections import defaultdict
from types import SimpleNamespace

import cloudpickle
import numpy as np

from shardwright import Dataset, Split, features, quality
from shardwright.options import GateOptions
from shardwright.progress import silent
from shardwright.quality.adoption import open_profile
from shardwright.quality.dropping import fault_names, find_faults
from shardwright.quality.findings.base import Inputs
from shardwright.quality.summary import summarise
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version
from support.toys import make

cloudpickle.register_pickle_by_value(sys.modules[__name__])

CLASSES = ["ant", "bee", "cat", "dog"]


class Listed(Dataset):
    name = "listed"

    def __init__(self, stated, examples, **attributes):
        super().__init__()
        self._stated, self._examples = stated, examples
        self.splits = {name: Split() for name in examples}
        vars(self).update(attributes)

    def features(self):
        return self._stated

    def examples(self, split, files):
        return self._examples[split].items()


class FewDigits(Listed):
    name = "mnist"


def patch_features(classes=CLASSES):
    return {
        "band": features.Tensor(shape=(3, 3), dtype=np.float32),
        "label": features.ClassLabel(names=classes),
        "score": np.int64,
    }


def patches(train=400, test=200):
    """Clean examples by split and key, in which each class is as frequent as the others."""
    random = np.random.default_rng(1)
    return {
        split: {
            f"{split}-{n}": {"band": random.random((3, 3), np.float32), "label": n % 4, "score": n}
            for n in range(size)
        }
        for split, size in (("train", train), ("test", test))
    }


def built(data_dir, examples, stated=None, options=None, **attributes):
    dataset = Listed(stated or patch_features(), examples, **attributes)
    return make(dataset, data_dir, **(options or {})).folder


def validated(
    folder,
    bucket=None,
    suites=(),
    thumbnails=True,
    data_docs=None,
    accept=(),
    quick=False,
    **arguments,
):
    options = GateOptions(
        expectations=suites, accept=accept, thumbnails=thumbnails, data_docs=data_docs, quick=quick
    )
    return quality.validate(folder, bucket and Bucket(bucket), options, silent, **arguments)


def found_by(finding, folder):
    """Run one finding without the gate. Gives its result, its cells, and each fault's keys."""
    profile = open_profile(Version(folder), silent)
    inputs = Inputs(profile, summarise(profile, silent).splits, None, None, True, silent)
    result = importlib.import_module(f"shardwright.quality.findings.{finding}").find(inputs)
    keys = defaultdict(set)
    for fault in result.faults:
        for split, row in fault.examples[["split", "row"]].tolist():
            keys[fault.name].add(profile.keys(list(profile.sizes)[split], [row])[row])
    values = {(row, column): value for row, column, value, _ in result.cells}
    return SimpleNamespace(result=result, values=values, keys=dict(keys))


def faults_of(folder, *, dropped=False):
    """By the name of each fault of media, its examples' keys with their groups of twins."""
    profile = open_profile(Version(folder), silent)
    inputs = Inputs(profile, summarise(profile, silent).splits, None, None, True, silent)
    names = {*fault_names()} - {"duplicates", "conflicts"}
    found, splits = {name: {} for name in names}, list(profile.sizes)
    for fault in find_faults(inputs, names):
        for split, row, group, drop in fault.examples.tolist():
            if drop or not dropped:
                found[fault.name][profile.keys(splits[split], [row])[row]] = group
    return found


def unmet(report):
    """The checks that failed or warned, by name."""
    return {check.name: check for check in report.with_status("failed", "warning", "info")}


def suite_file(folder, text):
    path = folder / "mine.yaml"
    path.write_text(text)
    return str(path)
