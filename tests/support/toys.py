"""Small definitions, and ways to look at what they build."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np

from shardwright import Dataset, Download, SetAside, Split, Unit, features
from shardwright.api import build
from shardwright.features.decoder import Decoder
from shardwright.features.stored import read_features
from shardwright.formats.shards import read_records
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.stores import store_for
from shardwright.versions.version import Version

cloudpickle.register_pickle_by_value(__import__("sys").modules[__name__])

THIS_FILE = __file__


class Numbers(Dataset):
    """Numbered examples in units of ten. Those in `bad` are set aside."""

    name = "numbers"
    description = "Made-up examples."
    supervised_keys = ("image", "label")

    def __init__(self, sizes=None, bad=(), **attributes):
        super().__init__()
        self.sizes = sizes or {"train": 60, "test": 20}
        self.splits = {name: Split() for name in self.sizes}
        self.bad = set(bad)
        vars(self).update(attributes)

    def features(self):
        return {
            "id": np.int64,
            "image": features.Image(shape=(4, 4, 1)),
            "label": features.ClassLabel(names=["even", "odd"]),
            "text": features.Text(),
        }

    def units(self, split, files):
        size = self.sizes[split]
        for start in range(0, size, 10):
            pairs = [(number, number) for number in range(start, min(start + 10, size))]
            yield Unit(f"from {start}", pairs.copy, partial(self.example, split))

    def example(self, split, number):
        if number in self.bad:
            raise SetAside("it is on the bad list")
        pixels = np.random.default_rng([number, *split.encode()]).integers(256, size=(4, 4, 1))
        text = f"{split} {number}" + "!" * (number % 7)
        return {"id": number, "image": pixels.astype(np.uint8), "label": number % 2, "text": text}


class PlainNumbers(Numbers):
    """The same examples, from a generator."""

    units = Dataset.units

    def examples(self, split, files):
        for number in range(self.sizes[split]):
            yield number, SetAside("bad") if number in self.bad else self.example(split, number)


class SwappedLabels(Numbers):
    """Records of the same sizes, with the labels swapped."""

    def example(self, split, number):
        return super().example(split, number) | {"label": 1 - number % 2}


class WithUnitSources(Numbers):
    """Each unit has a file of its own, so no slice may check the other units."""

    has_unit_sources = True

    def units(self, split, files):
        for unit in super().units(split, files):
            yield replace(unit, sources={"file": Download(THIS_FILE)})

    def example(self, split, number, file=None):
        return super().example(split, number)


def make(dataset, data_dir, **options):
    return build(dataset, Options(data_dir=str(data_dir), **{"workers": 1, **options}), silent)


def stored_examples(folder, split):
    """In stored order, which is not the order that `load` gives across several shards."""
    info, decoder = Version(folder).info, Decoder(read_features(folder))
    examples = []
    for name in info.shard_names(split):
        with store_for(folder).open(f"{folder}/{name}") as file:
            examples += map(decoder.decode, read_records(info.file_format, file, name))
    return examples


def tree(folder):
    """Every file's bytes, by relative name."""
    store = store_for(folder := str(Path(folder)) if "://" not in str(folder) else folder)
    return {name: store.read(f"{folder}/{name}") for name, _ in store.walk(folder)}
