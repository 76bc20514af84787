import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shardwright import features, quality
from shardwright.progress import silent
from shardwright.quality import profile, validation
from shardwright.quality.distributions import Numbers, shift
from support.oracle import stock_builder, stock_examples
from support.quality_data import CLASSES, built, patches, validated

DECILES = np.arange(11) / 10
FEATURES = {
    "band": features.Tensor(shape=(None, 3), dtype=np.float32),
    "boxes": features.Sequence({"area": np.float32, "label": features.ClassLabel(names=CLASSES)}),
    "image": features.Image(),
    "nested": {"year": np.int64, "rows": features.Sequence(features.Sequence(np.int32))},
    "note": features.Text(),
    "weight": np.float32,
}


def example(random, number):
    band = random.normal(5, 40, (random.integers(1, 5), 3)).astype(np.float32)
    band[0, 0] = {3: np.nan, 4: np.inf}.get(number % 50, band[0, 0])
    boxes = range(random.integers(4))
    return {
        "band": band,
        "boxes": [{"area": random.random(), "label": int(random.integers(3))} for _ in boxes],
        "image": np.zeros((*random.integers(1, 9, 2), 3), np.uint8),
        "nested": {"year": 2000 + number % 23, "rows": [[number, 0], [], [-number]]},
        "note": "x" * int(random.integers(30)),
        "weight": np.nan if number % 40 == 0 else random.lognormal(),
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random = np.random.default_rng(0)
    examples = {"train": {number: example(random, number) for number in range(300)}}
    folder = built(tmp_path_factory.mktemp("statistics"), examples, FEATURES, {"num_shards": 4})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(profile, "_ROWS_PER_BATCH", 64)
        quality.compute_statistics(folder, silent)
    return folder


@pytest.fixture(scope="module")
def stated(folder):
    statistics = stock_builder(folder).info.splits["train"].statistics
    assert statistics.num_examples == 300
    return {feature.name: feature for feature in statistics.features}


@pytest.fixture(scope="module")
def decoded(folder):
    return stock_examples(folder, "train")


def deciles(histogram):
    return [histogram.buckets[0].low_value, *(bucket.high_value for bucket in histogram.buckets)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "pick", "error"),
    [
        ("band", lambda e: e["band"], 1 / 128),
        ("boxes/area", lambda e: e["boxes"]["area"], 1 / 128),
        ("boxes/label", lambda e: e["boxes"]["label"], 0),
        ("nested/rows", lambda e: e["nested"]["rows"].flat_values, 1 / 128),
        ("nested/year", lambda e: e["nested"]["year"], 0),
        ("weight", lambda e: e["weight"], 0),
    ],
)
def test_numbers_equal_numpys(stated, decoded, path, pick, error):
    every = np.concatenate([np.ravel(pick(example)) for example in decoded]).astype(np.float64)
    values, ours = every[np.isfinite(every)], stated[path].num_stats
    assert (ours.min, ours.max) == (values.min(), values.max())
    assert (ours.mean, ours.std_dev) == pytest.approx((values.mean(), values.std()), rel=1e-10)
    assert ours.num_zeros == (values == 0).sum()
    assert ours.common_stats.tot_num_values == every.size
    assert ours.histograms[0].num_nan == np.isnan(every).sum()
    assert sum(bucket.sample_count for bucket in ours.histograms[0].buckets) == values.size
    assert {s.name: s.num for s in stated[path].custom_stats}.get("inf", 0) == np.isinf(every).sum()
    expected = np.quantile(values, DECILES, method="inverted_cdf")
    np.testing.assert_allclose(deciles(ours.histograms[1]), expected, rtol=error)


def test_classes_lengths_and_sizes_equal_numpys(stated, decoded):
    def custom(path):
        return {entry.name: entry for entry in stated[path].custom_stats}

    def ranks(entry):
        return {bucket.label: bucket.sample_count for bucket in entry.rank_histogram.buckets}

    labels = [example["boxes"]["label"] for example in decoded]
    assert ranks(custom("boxes/label")["classes"]) == Counter(np.take(CLASSES, np.hstack(labels)))
    assert custom("boxes/label")["items_mean"].num == pytest.approx(np.mean([*map(len, labels)]))
    lengths = [len(example["note"]) for example in decoded]
    assert stated["note"].string_stats.avg_length == pytest.approx(np.mean(lengths))
    heights = [example["image"].shape[0] for example in decoded]
    assert custom("image")["height_std"].num == pytest.approx(np.std(heights))
    assert ranks(custom("image")["mode"]) == {"RGB": 300}


def test_stock_tfds_reads_the_schema(folder):
    schema = {entry.name: entry for entry in stock_builder(folder).info.as_proto.schema.feature}
    assert [dim.size for dim in schema["band"].shape.dim] == [-1, 3]
    assert schema["boxes/label"].int_domain.max == 3


def test_a_second_run_writes_nothing(tmp_path):
    stated = {"value": features.Scalar(np.int64, optional=True)}
    folder = built(tmp_path, {"train": {1: {"value": 4}, 2: {}, 3: {}}}, stated)
    quality.compute_statistics(folder, silent)
    path = Path(folder, "dataset_info.json")
    before = path.stat().st_ino
    quality.compute_statistics(folder, silent)
    assert path.stat().st_ino == before
    (feature,) = json.loads(path.read_text())["splits"][0]["statistics"]["features"]
    assert feature["numStats"]["commonStats"]["numMissing"] == "2"


@pytest.mark.slow
def test_validation_reuses_statistics_while_they_fit_the_version(tmp_path, monkeypatch):
    examples = patches(8, 4)
    folder = built(tmp_path, examples, options={"split": ["train"]})
    statistics = quality.compute_statistics(folder, silent)
    with monkeypatch.context() as patch:
        patch.delattr(validation, "summarise")
        reused = validated(folder, statistics=statistics)
    assert reused == validated(folder)

    folder = built(tmp_path, examples)
    rows = validated(folder, statistics=statistics).to_json()["features"]
    assert {row["split"] for row in rows} == {"train", "test"}


@given(st.lists(st.lists(st.floats(-1e9, 1e9), max_size=20), min_size=1).filter(any))
def test_batches_add_up_to_the_whole(batches):
    numbers, whole = Numbers(), np.concatenate(batches)
    for batch in batches:
        numbers.add(np.array(batch))
    assert (numbers.mean, numbers.std) == pytest.approx((whole.mean(), whole.std()), abs=1e-5)
    assert numbers.quantiles(DECILES) == [*np.quantile(whole, DECILES, method="inverted_cdf")]


def test_thinned_quantiles_keep_their_rank():
    values, numbers = np.sort(np.random.default_rng(0).lognormal(size=90_000)), Numbers()
    for batch in np.array_split(values, 7):
        numbers.add(batch)
    ranks = np.searchsorted(values, numbers.quantiles(DECILES)) / values.size
    assert np.abs(ranks - DECILES).max() < 0.0005


@pytest.mark.parametrize(("classes", "size"), [(2, 10), (10, 50), (1000, 80), (1000, 50_000)])
def test_chance_is_not_taken_for_a_shift(classes, size):
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.full(classes, 5))
    draws = [[random.multinomial(n, shares) for n in (size, 8 * size)] for _ in range(200)]
    assert np.mean([shift(*pair) > 0.05 for pair in draws]) <= 0.01
