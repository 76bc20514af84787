"""Datasets that stock TFDS built."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from shardwright import features, quality
from shardwright.api import publish
from shardwright.progress import silent
from shardwright.quality.report import markdown
from support.commands import shardwright
from support.oracle import plain, stock_builder, stock_examples
from support.quality_data import built, patch_features, patches, unmet, validated
from support.toys import tree

EXAMPLES = {
    split: {key: {**example, "words": ["a", key]} for key, example in examples.items()}
    for split, examples in patches(40, 12).items()
}
EXAMPLES["train"]["train-4"] = EXAMPLES["train"]["train-0"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    import tensorflow_datasets as tfds

    class Listed(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = "1.0.0"

        def _info(self):
            stated = {
                "band": tfds.features.Tensor(shape=(3, 3), dtype=np.float32),
                "label": tfds.features.ClassLabel(names=patch_features()["label"].names),
                "score": np.int64,
                "words": tfds.features.Sequence(tfds.features.Text()),
            }
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(stated))

        def _split_generators(self, dl_manager):
            return {split: self._generate_examples(split) for split in EXAMPLES}

        def _generate_examples(self, split):
            yield from EXAMPLES[split].items()

    builder = Listed(data_dir=tmp_path_factory.mktemp("stock"))
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    return builder.data_dir


@pytest.fixture
def folder(original, tmp_path):
    return str(shutil.copytree(original, tmp_path / "stock/listed/1.0.0"))


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    stated = patch_features() | {"words": features.Sequence(features.Text())}
    return built(tmp_path_factory.mktemp("ours"), EXAMPLES, stated)


@pytest.mark.slow
def test_it_gets_the_same_statistics_and_can_be_published(original, folder, ours, tmp_path):
    assert unmet(validated(folder)).keys() == {"no_duplicates"}
    quality.compute_statistics(ours, silent)
    published = publish(folder, str(tmp_path / "bucket"), silent).location
    for split, info in stock_builder(published).info.splits.items():
        assert len(info.statistics.features) == 4
        assert info.statistics == stock_builder(ours).info.splits[split].statistics
    assert plain(stock_examples(published, "test")) == plain(stock_examples(original, "test"))
    before, after = tree(original), tree(published)
    was, now = (json.loads(files.pop("dataset_info.json")) for files in (before, after))
    assert before.items() <= after.items()
    assert all(now[name] == was[name] for name in was.keys() - {"splits"})


@pytest.mark.slow
def test_diff_matches_by_content_and_writes_nothing(folder, ours):
    files = tree(folder)
    text = shardwright("diff", folder, ours).stdout
    assert "has the same features and examples" in text
    assert json.loads(shardwright("diff", folder, ours, "--json").stdout)["matched_by"] == "content"
    assert tree(folder) == files


def test_a_cut_shard_fails_and_leaves_no_manifest(folder):
    shard = next(Path(folder).glob("*train.tfrecord*"))
    shard.write_bytes(shard.read_bytes()[:-9])
    report = validated(folder)
    assert not report.passed
    assert "ends inside it" in markdown.render(report)
    assert not Path(folder, "shardwright.json").exists()
