"""What other tools make of a published version."""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from shardwright.api import publish
from shardwright.progress import silent
from shardwright.sources.source import SourceRecord
from shardwright.versions.feature_table import read_feature_table
from shardwright.versions.version import Version
from support.gcs_publishing import SIZES, words

THROUGH_GCSFS = """
import json, sys
from etils import epath
import tensorflow_datasets as tfds

info = tfds.builder("words", data_dir=sys.argv[1] + "/datasets").info
shard = epath.Path(info.data_dir) / info.splits["test"].filenames[0]
sizes = {name: split.num_examples for name, split in info.splits.items()}
print(json.dumps([info.full_name, info.features["label"].names, sizes, shard.read_bytes().hex()]))
"""


@pytest.fixture
def published(builds, tmp_path):
    return Path(publish(builds["a"], str(tmp_path / "bucket"), silent).location)


def test_stock_tfds_loads_a_published_folder(published, tmp_path):
    import tensorflow_datasets as tfds

    examples = tfds.load(
        "words", split="all", data_dir=tmp_path / "bucket/datasets", download=False
    )
    assert sorted(example["word"] for example in tfds.as_numpy(examples)) == words()
    metadata = tfds.builder_from_directory(tmp_path / "bucket/dataset_info/words/plain/1.0.0")
    assert metadata.info.splits["train"].num_examples == SIZES["train"]


def test_stock_tfds_reads_the_bucket_through_gcsfs(gcs, builds):
    publish(builds["a"], gcs.root, silent)
    anonymous = json.dumps({"token": "anon"})
    # TensorFlow's own gs:// ignores emulators, so it is kept from being used.
    settings = {"EPATH_USE_TF": "false", "FSSPEC_GS": anonymous, "FSSPEC_GCS": anonymous}
    result = subprocess.run(
        [
            sys.executable,
            "-c",
            f"from support import loopback; loopback.enforce(){THROUGH_GCSFS}",
            gcs.root,
        ],
        env={**os.environ, **settings, "PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    shard = Path(builds["a"], "words-test.tfrecord-00000-of-00001").read_bytes().hex()
    assert json.loads(result.stdout) == ["words/plain/1.0.0", ["even", "odd"], SIZES, shard]


def test_mlcroissant_validates_the_metadata(published):
    import mlcroissant

    metadata = mlcroissant.Dataset(published / "croissant.json").metadata
    assert not metadata.ctx.issues.errors
    assert not metadata.ctx.issues.warnings
    assert (metadata.name, metadata.version) == ("words/plain", "1.0.0")
    fields = {each.name: {f.name: f.repeated for f in each.fields} for each in metadata.record_sets}
    assert (
        fields["train"] == fields["test"] == {"label": False, "nested/codes": True, "word": False}
    )
    matched = [file for files in metadata.file_sets for file in published.glob(files.includes[0])]
    assert sorted(matched) == sorted(published.glob("*.tfrecord*"))


def test_the_card_keeps_text_as_text(published):
    from markdown_it import MarkdownIt

    html = MarkdownIt().enable("table").render((published / "README.md").read_text())
    assert "&lt;b&gt;markup&lt;/b&gt; | and [a link](https://example.com)" in html
    assert "<code>@misc{words, note={```}}\n</code>" in html
    assert "<td>train</td>\n<td>24</td>" in html
    assert "<td>label</td>\n<td>ClassLabel, 2 classes</td>" in html


@pytest.mark.parametrize("later", [{"big.tar": "ab"}, [SourceRecord("big.tar", sha256="ab")]])
def test_provenance_takes_in_what_the_caller_knows(folder, tmp_path, later):
    manifest = Version(folder).manifest
    sources = [SourceRecord("big.tar", "https://example.com/big.tar", 5)]
    splits = {n: dataclasses.replace(s, sources=sources) for n, s in manifest.splits.items()}
    Path(folder, "shardwright.json").write_bytes(
        dataclasses.replace(manifest, splits=splits).dump()
    )
    given = {"flow_run": {"id": "7"}, "sources": later, "fingerprint": "not the caller's to say"}
    location = publish(folder, str(tmp_path / "bucket"), silent, provenance=given).location

    provenance = json.loads(Path(location, "provenance.json").read_text())
    assert provenance["sources"] == [{**dataclasses.asdict(sources[0]), "sha256": "ab"}]
    assert provenance["flow_run"] == {"id": "7"}
    assert provenance["fingerprint"] == manifest.fingerprint()
    assert (provenance["definition"], provenance["settings"]) == ("words", manifest.settings)
    assert {"shardwright", "python", "pillow"} <= provenance["versions"].keys()


def test_features_that_stock_tfds_wrote_are_listed(tmp_path):
    import numpy as np
    import tensorflow_datasets as tfds

    features = tfds.features
    features.FeaturesDict(
        {
            "features": features.Tensor(shape=(None, 2), dtype=np.float32),
            "objects": features.Sequence(
                {"image": features.Image(), "box": features.BBoxFeature()}
            ),
            "maybe": features.Tensor(shape=(), dtype=np.int32, optional=True),
        }
    ).save_config(str(tmp_path))
    assert {leaf.name: str(leaf) for leaf in read_feature_table(str(tmp_path))} == {
        "features": "Tensor, float32, (None, 2)",
        "maybe": "Tensor, int32",
        "objects/box": "BBoxFeature, float32, (None, 4)",
        "objects/image": "Image, uint8, (None, None, None, 3)",
    }
