"""Parents made from examples in memory, and what is derived from them."""

import io

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

import shardwright
from shardwright import api, features
from shardwright.features.decoder import Decoder
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.quality.baseline import find_baseline, identify
from shardwright.versions.bucket import Bucket
from shardwright.versions.verdict import write_verdict


def photo(seed, size=(48, 64), kind="JPEG"):
    """A smooth picture that differs with the seed."""
    coarse = np.random.default_rng(seed).integers(256, size=(3, 4, 3), dtype=np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(coarse).resize(size[::-1], Image.Resampling.BICUBIC).save(buffer, kind)
    return buffer.getvalue()


class Shelf:
    """A data dir and its bucket."""

    def __init__(self, folder, root=None):
        self.data, self.root = str(folder / "data"), root or str(folder / "bucket")

    def options(self, **more):
        return Options(**{"data_dir": self.data, "publish": self.root, "workers": 1} | more)

    def parent(self, name, stated, train, test=None, *, about=None, **options):
        """Build `name[:version]` from lists of examples, or dicts of them by key."""
        splits = {"train": train} | ({"test": test} if test else {})
        keyed = {s: e if isinstance(e, dict) else dict(enumerate(e)) for s, e in splits.items()}
        name, _, version = name.partition(":")
        attributes = {
            "__module__": "shardwright.definition",
            "name": name,
            "version": version or "1.0.0",
            "splits": dict.fromkeys(splits, shardwright.Split()),
            "features": lambda self: stated,
            "examples": lambda self, split, files: keyed[split].items(),
        }
        definition = type("Made", (shardwright.Dataset,), attributes | (about or {}))
        return api.build(definition(), self.options(**options), silent)

    def pets(self, name="pets", count=6, names=("cat", "dog", "bird"), first=0, **options):
        def examples(numbers):
            return {f"{n}.jpg": {"image": photo(n), "label": n % len(names)} for n in numbers}

        stated = {"image": features.Image(), "label": features.ClassLabel(names=names)}
        train, test = examples(range(first, first + count)), examples(range(900, 903))
        about = {"supervised_keys": ("image", "label")} | options.pop("about", {})
        return self.parent(name, stated, train, test, about=about, **options)

    def derive(self, parents, as_name="child", build=None, **option):
        options = self.options(as_name=as_name, option=option, **build or {})
        return api.build(f"from:{parents}", options, silent)

    def judge(self, version, passed=True):
        baseline = find_baseline(Bucket(self.root), version.manifest)
        write_verdict(version.folder, passed, compared_with=identify(baseline))
        return version

    def publish(self, version):
        return api.publish(self.judge(version).folder, self.root, silent)


def by_key(version, split="train", *, stored=False):
    """Read a split's examples. With `stored`, pictures stay the bytes of their files."""
    paths = [slot.path for slot in version.features.slots()]
    decoder = Decoder(version.features, paths if stored else ())
    records = (r for shard in version.info.shard_names(split) for r in version.records(shard))
    profile = io.BytesIO(version.read(f"quality/profile-{split}.parquet"))
    keys = pq.ParquetFile(profile).read(["key"])["key"].to_pylist()
    return dict(zip(keys, map(decoder.decode, records), strict=True))


def labels(version, split="train"):
    names = version.features["label"].names
    return {key: names[example["label"]] for key, example in by_key(version, split).items()}
