import dataclasses
import json
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pyarrow.parquet as pq
import pytest

from shardwright import Dataset, Skip, Span, Unit, features
from shardwright.engine.budget import Budget
from shardwright.errors import DefinitionError, SourceError, UsageError
from support.oracle import plain, stock_examples
from support.toys import Numbers, PlainNumbers, make, stored_examples, tree


def built_by_tfds(dataset, data_dir, **config):
    import tensorflow_datasets as tfds

    with tfds.core.registered.skip_registration():

        class Twin(tfds.core.GeneratorBasedBuilder):
            VERSION = "1.0.0"

            def _info(self):
                stated = tfds.features.FeatureConnector.from_json(
                    features.FeaturesDict(dataset.features()).to_json()
                )
                return tfds.core.DatasetInfo(
                    builder=self, features=stated, disable_shuffling=dataset.disable_shuffling
                )

            def _split_generators(self, manager):
                return {split: self._generate_examples(split) for split in dataset.sizes}

            def _generate_examples(self, split):
                return ((n, dataset.example(split, n)) for n in range(dataset.sizes[split]))

    builder = Twin(data_dir=data_dir)
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(**config))
    return builder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ordered", "options"),
    [
        (False, {"num_shards": 7}),
        (True, {"num_shards": 3}),
        (False, {"max_examples_per_split": 25}),
    ],
)
def test_stock_tfds_reads_what_it_would_have_built(tmp_path, ordered, options):
    dataset = Numbers({"train": 95, "test": 20}, disable_shuffling=ordered)
    ours = make(dataset, tmp_path / "ours", **options)
    theirs = built_by_tfds(dataset, tmp_path / "theirs", **options)
    for split in dataset.sizes:
        assert (
            list(ours.info.splits[split].shard_lengths) == theirs.info.splits[split].shard_lengths
        )
        expected = stock_examples(theirs.data_dir, split)
        assert plain(stock_examples(ours.folder, split)) == plain(expected)


@pytest.mark.slow
@pytest.mark.parametrize("ordered", [False, True])
def test_bytes_depend_on_neither_workers_nor_memory_nor_units(tmp_path, monkeypatch, ordered):
    sizes, options = {"train": 700}, {"num_shards": 3}
    expected = tree(
        make(Numbers(sizes, disable_shuffling=ordered), tmp_path / "a", **options).folder
    )
    monkeypatch.setattr(Budget, "of", lambda *_: Budget(3, buffer_bytes=2000, sort_rows=50))
    for kind in (Numbers, PlainNumbers):
        dataset = kind(sizes, disable_shuffling=ordered)
        assert tree(make(dataset, tmp_path / kind.__name__, **options).folder) == expected


def given(pairs_by_unit, stated, **unit):
    class Given(Dataset):
        name = "given"

        def features(self):
            return stated

        def units(self, split, files):
            return [Unit(name, pairs.copy, **unit) for name, pairs in pairs_by_unit.items()]

    return Given()


@pytest.mark.slow
def test_spans_and_bytes_give_the_same_files(tmp_path):
    (source := tmp_path / "source").write_bytes(data := bytes(range(256)) * 20_000)
    bounds = [(0, 0), (5, 10), (100, 5_000_000)]
    stated = {"a": features.Text(), "b": features.Sequence(features.Text())}

    def build(name, value, **options):
        pairs = [(at, {"a": value(at, n), "b": [value(1, 2), value(3, 4)]}) for at, n in bounds]
        return tree(make(given({"all": pairs}, stated), tmp_path / name, **options).folder)

    inline = build("inline", lambda at, length: data[at : at + length])
    assert build("spans", lambda at, n: Span(str(source), at, n)) == inline
    assert build("spilled", lambda at, n: Span(str(source), at, n), spill_all=True) == inline


def test_a_generator_may_reuse_its_dict_and_yield_open_files(tmp_path):
    (source := tmp_path / "source").write_bytes(b"abc")

    class Careless(Dataset):
        name = "careless"
        disable_shuffling = True

        def features(self):
            return {"n": np.int64, "rest": features.Text()}

        def examples(self, split, files):
            example = {}
            for number in range(3):
                with source.open("rb") as example["rest"]:
                    example["n"] = example["rest"].seek(number)
                    yield number, example

    examples = stored_examples(make(Careless(), tmp_path).folder, "train")
    assert [(e["n"], e["rest"]) for e in examples] == [(0, b"abc"), (1, b"bc"), (2, b"c")]


def test_what_is_left_out_is_counted_and_named(tmp_path):
    built = make(Numbers({"train": 30}, bad=[4, 17]), tmp_path)
    assert built.manifest.splits["train"].notes == {"set_aside": 2}
    lines = Path(built.folder, "quality/notes-train.jsonl").read_text().splitlines()
    assert [json.loads(line)["key"] for line in lines] == ["4", "17"]
    profile = pq.read_table(f"{built.folder}/quality/profile-train.parquet")
    assert profile["id:value"].to_pylist() == [
        e["id"] for e in stored_examples(built.folder, "train")
    ]


@pytest.mark.parametrize("split", [[], ["train[:1]"]])
def test_a_duplicate_key_names_both_units(tmp_path, split):
    units = {"first.tar": [("x", {"n": 1})], "second.tar": [("y", {"n": 2}), ("x", {"n": 3})]}
    with pytest.raises(DefinitionError, match=r"'x' of train is in both 'first.tar' and 'second"):
        make(given(units, {"n": np.int64}), tmp_path, split=split)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pairs", "error", "words"),
    [
        ([], DefinitionError, "'train' is empty"),
        ([("a", Skip("a README"))], SourceError, r"left out, 'a' among them \(a README\)"),
        ([("big", {"n": b"x" * 10**6})], DefinitionError, "'big' of train .* in 'n', "),
        ([(1.5, {"n": 1})], DefinitionError, "key 1.5 is a float"),
        ([{"n": 1}], DefinitionError, r"Yield \(key, example\) pairs"),
    ],
)
def test_faults_of_a_definition_are_named_briefly(tmp_path, pairs, error, words):
    with pytest.raises(error, match=words) as caught:
        make(given({"unit": pairs}, {"n": np.int64}), tmp_path)
    assert len(str(caught.value)) < 400
    assert not (tmp_path / "given").exists()


def test_an_exception_in_a_definition_gives_the_key_and_the_line(tmp_path):
    dataset = given({"unit": [("k", 0)]}, {"n": np.int64}, example=lambda item: {"n": 1 // item})
    with pytest.raises(
        DefinitionError, match=r"ZeroDivisionError .* 'k'.*test_output.py, line \d+"
    ):
        make(dataset, tmp_path)


@pytest.mark.parametrize("megabytes", [300, 500, 1000, 8000])
def test_a_budget_keeps_within_its_memory(megabytes):
    budget = Budget.of(f"{megabytes}MB", workers=64)
    assert budget.peak(10**9) <= megabytes * 10**6
    assert dataclasses.replace(budget, workers=budget.workers * 2).peak(10**9) > megabytes * 10**6


def test_too_little_memory_is_refused():
    with pytest.raises(UsageError, match="too little"):
        Budget.of("100MB", None)


class Rows(Dataset):
    """One dict, changed and given again. Every third value cannot wait for its column."""

    name = "rows"
    too_large = None

    def features(self):
        return {"value": np.int16}

    def units(self, split, files):
        return [Unit("all", self.rows)]

    def rows(self):
        row, array = {}, np.array(0)
        for number in range(1500):
            array[()] = number
            row["value"] = 40_000 if number == self.too_large else number if number % 3 else array
            yield number, row


def test_rows_encoded_by_column_and_alone_share_a_shard(tmp_path):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    dataset = Rows()
    dataset.disable_shuffling = True
    stored = stored_examples(make(dataset, tmp_path / "good").folder, "train")
    assert [example["value"] for example in stored] == list(range(1500))
    dataset.too_large = 700
    with pytest.raises(DefinitionError, match=r"example 700 of train does not fit.*'value'"):
        make(dataset, tmp_path / "bad")
