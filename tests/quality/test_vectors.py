"""The statistics of each dimension of a vector, held against NumPy."""

import warnings

import numpy as np
import pytest

import shardwright
from shardwright import api, features, quality
from shardwright.progress import silent
from shardwright.quality import vectors
from shardwright.versions.version import Version
from support.quality_data import built, validated


def by_numpy(rows):
    rows = np.array(rows, np.float64)
    rows[~np.isfinite(rows)] = np.nan
    with warnings.catch_warnings(action="ignore"):
        moments = [each(rows, 0) for each in (np.nanmean, np.nanstd, np.nanmin, np.nanmax)]
        return [*moments, *np.nanquantile(rows, [0.01, 0.99], 0)]


def assert_equal(stats, rows):
    expected = by_numpy(rows)
    np.testing.assert_allclose(stats[:2], expected[:2], rtol=1e-12, atol=1e-14)
    np.testing.assert_array_equal(stats[2:], expected[2:])


def measured(folder):
    quality.compute_statistics(folder, silent)
    return {name: s.vector_stats for name, s in shardwright.dataset_info(folder).splits.items()}


def vector(dtype, size=4, **more):
    return features.Tensor(shape=(size,), dtype=dtype, **more)


@pytest.mark.slow
@pytest.mark.parametrize("is_large", [False, True])
def test_every_kind_of_vector_equals_numpy(tmp_path, monkeypatch, is_large):
    if is_large:  # As when a dimension does not fit into memory.
        monkeypatch.setattr(vectors, "_VALUES_AT_ONCE", 50)
        monkeypatch.setattr(vectors, "_BYTES_PER_BLOCK", 1)
        monkeypatch.setattr("shardwright.quality.stored_values._ROWS_PER_BATCH", 37)
    draw = np.random.default_rng(3)

    def floats(*shape):
        values = draw.standard_cauchy((*shape, 4)) * [1, 1e-9, 1, 1] + [0, 0, 1e4, 0]
        values[draw.random(values.shape) < 0.1] = draw.choice([np.nan, np.inf, -np.inf])
        values[..., 3] = np.nan
        return values

    stated = {
        "plain": vector(np.float32),
        "exact": vector(np.float64, encoding="zlib"),
        "whole": vector(np.int16),
        "sometimes": vector(np.uint8, optional=True),
        "listed": features.Sequence(np.float32, length=4),
        "steps": features.Dataset({"action": vector(np.float64, encoding="bytes")}),
        "nested": features.Sequence(features.Sequence(vector(np.float32))),
    }
    splits = {
        split: {
            n: {
                "plain": floats().astype(np.float32),
                "exact": floats(),
                "whole": draw.integers(-3, 3, 4, np.int16),
                "sometimes": draw.integers(256, size=4, dtype=np.uint8) if n % 2 else None,
                "listed": floats().astype(np.float32),
                "steps": {"action": floats(n % 4)},
                "nested": [floats(2).astype(np.float32), floats(n % 2).astype(np.float32)],
            }
            for n in range(size)
        }
        for split, size in (("train", 230), ("test", 2))
    }
    for split, stats in measured(built(tmp_path, splits, stated)).items():
        given = splits[split].values()
        rows = {name: [e[name] for e in given if e[name] is not None] for name in list(stated)[:5]}
        rows["steps/action"] = [row for e in given for row in e["steps"]["action"]]
        rows["nested"] = [row for e in given for inner in e["nested"] for row in inner]
        assert stats.keys() == rows.keys()
        for path, values in rows.items():
            assert_equal(stats[path], values)


def test_no_shard_is_read_without_a_vector_within_the_limit(tmp_path, monkeypatch):
    shapes = {"long": (vectors.MAX_DIMENSIONS + 1,), "open": (None,), "matrix": (2, 2), "one": ()}
    stated = {name: features.Tensor(shape=s, dtype=np.float32) for name, s in shapes.items()}
    example = {name: np.ones([n or 3 for n in s], np.float32) for name, s in shapes.items()}
    box = {"box": features.BBoxFeature()}, {"box": features.BBox(0, 0, 1, 1)}
    folder = built(tmp_path, {"train": {0: example | box[1]}}, stated | box[0])
    monkeypatch.delattr(Version, "records")
    assert measured(folder) == {"train": {}}


@pytest.mark.slow
def test_they_are_measured_once_and_published(tmp_path, monkeypatch):
    rows = np.random.default_rng(0).random((9, 4), np.float32)
    train = {n: {"x": row} for n, row in enumerate(rows)}
    folder, bucket = (
        built(tmp_path / "data", {"train": train}, {"x": vector(np.float32)}),
        tmp_path / "bucket",
    )
    fingerprint = Version(folder).manifest.fingerprint()
    measured(folder)
    monkeypatch.setattr("shardwright.quality.statistics.vector_stats", None)
    assert validated(folder, quick=True).passed
    assert Version(folder).manifest.fingerprint() == fingerprint

    api.publish(folder, str(bucket), silent)
    for shard in bucket.rglob("*.tfrecord-*"):
        shard.unlink()
    monkeypatch.setenv("SHARDWRIGHT_BUCKET", str(bucket))
    info = shardwright.dataset_info("listed", data_dir=tmp_path / "empty", try_gcs=True)
    assert_equal(info.splits["train"].vector_stats["x"], rows)
    assert info.splits["train[:2]"].vector_stats == {}


@pytest.mark.slow
def test_a_split_that_is_built_again_is_measured_again(tmp_path):
    for value in (1, 2):
        train = {0: {"x": np.full(4, value, np.float32)}}
        folder = built(tmp_path, {"train": train}, {"x": vector(np.float32)}, {"overwrite": True})
        assert measured(folder)["train"]["x"].mean == (value,) * 4
