"""A folder of photos that changes, with a data dir and a bucket."""

import copy
import itertools
import json

import numpy as np
from PIL import Image

import shardwright
from shardwright import api
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.quality.baseline import find_baseline, identify
from shardwright.versions.bucket import Bucket
from shardwright.versions.verdict import write_verdict
from support.commands import shardwright as command
from support.own_data import jpeg
from support.packing import put
from support.pictures import saved


def leaky_photos(folder):
    """Draw 16 training and 8 test pictures, and copy two of the training ones into test."""
    for number in range(24):
        split, label = "train" if number < 16 else "test", ("cat", "dog")[number % 2]
        patches = np.random.default_rng(number).integers(0, 256, (12, 16, 3), np.uint8)
        picture = saved(Image.fromarray(patches).resize((128, 96), Image.NEAREST), "JPEG")
        put(folder / f"{split}/{label}/{number}.jpg", picture)
        if number < 2:
            put(folder / f"test/{label}/copy{number}.jpg", picture)


class Pets:
    def __init__(self, folder, root=None):
        self.photos, self.data = folder / "photos", folder / "data"
        self.root = root or str(folder / "bucket")
        self.options = {"as_name": "pets", "publish": self.root, "workers": 1}
        self._pictures = map(jpeg, itertools.count())
        for split, label, number in itertools.product(("train", "test"), ("cat", "dog"), range(4)):
            self.add(f"{split}/{label}/{number}.jpg")

    def add(self, name):
        put(self.photos / name, next(self._pictures))

    def on_another_machine(self):
        other = copy.copy(self)
        other.data = self.data.with_name("other-data")
        return other

    def _options(self, more):
        return Options(data_dir=str(self.data), **self.options | more)

    def plan(self, **options):
        return api.plan(str(self.photos), self._options(options))

    def build(self, **options):
        return api.build(str(self.photos), self._options(options), silent)

    def outcome(self, **options):
        built = self.build(**options)
        return built.info.version, built.outcome

    def passed(self, **options):
        built = self.build(**options)
        baseline = find_baseline(Bucket(self.root), built.manifest)
        write_verdict(built.folder, True, compared_with=identify(baseline))
        return built

    def publish(self, **options):
        api.publish((built := self.passed(**options)).folder, self.root, silent)
        return built

    def numbers(self):
        return sorted(path.parent.name for path in self.data.glob("pets/*/dataset_info.json"))

    def newest(self, name="pets", **how):
        return shardwright.load(name, with_info=True, **{"data_dir": self.data} | how)[1].version

    def listed(self, key):
        versions = json.loads(command("list", "--data-dir", self.data, "--json").stdout)["versions"]
        return {each["dataset"]: each[key] for each in versions}
