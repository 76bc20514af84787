"""Validating large profiles. The shards hold empty records, so reading them back costs little."""

import io
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.bench import OUT, SHARDWRIGHT, Bench, Contender
from shardwright import catalog
from shardwright.features import FeaturesDict
from shardwright.features.encoder import Encoder
from shardwright.features.stored import dump_features
from shardwright.formats import names, profile
from shardwright.formats.arrow_columns import buffers_of
from shardwright.formats.dataset_info import SplitInfo, StoredInfo
from shardwright.formats.tfrecord import TFRecordWriter
from shardwright.stores.hashing import hash_file
from shardwright.versions.manifest import Manifest, SplitRecord

SHARES = {"train": 0.895, "validation": 0.035, "test": 0.07}
SHARDS = {"train": 1024, "validation": 64, "test": 128}
RULES = [
    ("be_between", {"column": "image:height", "min_value": 8}),
    ("be_between", {"column": "image:width", "min_value": 8}),
    ("be_between", {"column": "record_bytes", "max_value": 20_000_000}),
    ("be_in_set", {"column": "image:format", "value_set": ["jpeg"]}),
    ("be_in_set", {"column": "image:mode", "value_set": ["RGB", "L"]}),
    ("not_be_null", {"column": "file_name:length"}),
]


def _groups(split: str, ends: list[int], columns: dict[str, str]) -> Iterator[profile.Group]:
    random = np.random.default_rng(list(split.encode()))
    for start, end in pairwise(ends):
        size = end - start
        contents = random.integers(1 << 64, size=size, dtype=np.uint64)
        contents[0] = start  # Leaks, as ImageNet has them.
        contents[-size // 200 :] = contents[: -(-size // 200)]
        measures = {
            "file_name:length": random.integers(16, 21, size),
            "image:height": random.integers(100, 900, size, np.int32),
            "image:width": random.integers(100, 900, size, np.int32),
            "image:format": ["jpeg"] * size,
            "image:mode": ["RGB"] * size,
            "label:label": np.full(size, -1) if split == "test" else random.integers(0, 1000, size),
        }
        values = [
            [f"n01440764_{number}.JPEG" for number in range(start, end)],
            random.lognormal(11.5, 0.6, size).astype(np.int64),
            contents,
            random.integers(1 << 64, size=size, dtype=np.uint64),
            *(measures[column] for column in columns),
        ]
        yield list(map(buffers_of, values, (profile.OWN_COLUMNS | columns).values()))


def _write_version(folder: Path, rows: int) -> None:
    features = FeaturesDict(catalog.resolve("imagenet2012").features())
    columns = Encoder(features).columns
    (folder / names.QUALITY).mkdir(parents=True)
    writer = TFRecordWriter(empty := io.BytesIO())
    writer.write([], 0)
    writer.close()
    info, records = StoredInfo("photos", "1.0.1", {}), {}
    for split, share in SHARES.items():
        size = max(round(rows * share), 1)
        ends = np.linspace(0, size, min(SHARDS[split], size) + 1).astype(int).tolist()
        info.splits[split] = SplitInfo(split, tuple(np.diff(ends).tolist()), 0)
        shards = zip(info.shard_names(split), np.diff(ends), strict=True)
        files = {name: empty.getvalue() * length for name, length in shards}
        files[names.histograms_name(split)] = profile.dump_histograms({})
        files[names.notes_name(split)] = b""
        with open(folder / names.profile_name(split), "wb") as file:
            profile.write_profile(file, columns, _groups(split, ends, columns))
        records[split] = SplitRecord(_write(folder, files, names.profile_name(split)))
    files = _write(folder, dump_features(features))
    manifest = Manifest("photos", None, "1.0.1", "imagenet2012", False, [*SHARES], records, files)
    (folder / names.MANIFEST).write_bytes(manifest.dump())
    (folder / names.DATASET_INFO).write_bytes(info.dump())

    earlier = folder.parents[1] / "bucket/datasets/photos/1.0.0"
    shutil.copytree(folder / names.QUALITY, earlier / names.QUALITY, copy_function=os.link)
    metadata = {
        names.MANIFEST: replace(manifest, version="1.0.0").dump(),
        names.DATASET_INFO: replace(info, version="1.0.0").dump(),
    }
    _write(earlier, dump_features(features) | metadata)


def _write(folder: Path, files: dict[str, bytes], *written: str) -> dict:
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return {name: hash_file(str(folder / name)) for name in (*files, *written)}


def _write_input(folder: Path, rows: int) -> None:
    _write_version(folder / "photos/1.0.1", rows)
    suite = [
        {"type": f"expect_column_values_to_{rule}", "kwargs": kwargs} for rule, kwargs in RULES
    ]
    (folder / "suite.yaml").write_text(json.dumps(suite))


def _contenders(bench: Bench, full_rows: int, repeats: int | None) -> list[Contender]:
    rows = bench.scaled(full_rows)
    source = bench.input(f"profile-{rows}", partial(_write_input, rows=rows))
    command = [SHARDWRIGHT, "validate", "photos", "--data-dir", OUT, "--no-thumbnails", "--quick"]
    command += ["--expectations", source / "suite.yaml"]

    def link(out: Path) -> None:
        shutil.copytree(source / "photos", out / "photos", copy_function=os.link)

    with_drift = [*command, "--publish", source / "bucket"]
    return [
        Contender("shardwright", command, repeats=repeats, before=link),
        Contender("shardwright, with drift", with_drift, repeats=repeats, before=link),
    ]


def validate(bench: Bench) -> list[Contender]:
    """Validating an ImageNet-sized profile: 1,431,167 rows"""
    return _contenders(bench, 1_431_167, None)


def validate_tenfold(bench: Bench) -> list[Contender]:
    """Validating a profile ten times that size"""
    return _contenders(bench, 14_311_670, 1)


CASES = {"validate": validate, "validate-tenfold": validate_tenfold}
