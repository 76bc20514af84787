"""What other tools make of a published version."""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import cloudpickle
import pytest

from shardwright import Dataset, Download, SetAside, Skip, api
from shardwright.api import publish
from shardwright.builds.job import Job
from shardwright.formats.profile import Note
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.quality.public_notes import public_note
from shardwright.sources.source import SourceRecord
from shardwright.versions.feature_table import read_feature_table
from shardwright.versions.verdict import write_verdict
from shardwright.versions.verify import verify
from shardwright.versions.version import Version
from support.gcs_publishing import SIZES, words
from support.quality_data import CLASSES, built, patch_features, patches, validated
from support.toys import make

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


@pytest.mark.slow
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


@pytest.mark.slow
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


def files_with(root, *texts):
    files = [path for path in Path(root).rglob("*") if path.is_file()]
    return [
        path.name for path in files if any(text.encode() in path.read_bytes() for text in texts)
    ]


@pytest.mark.slow
def test_nothing_is_named_that_is_not_in_the_dataset(tmp_path):
    root, examples = str(tmp_path / "bucket"), patches(100, 8)
    train = examples["train"]
    train |= {f"gone-{n}": train.pop(f"train-{n}") | {"label": 4} for n in range(8)}
    first = built(tmp_path, examples, patch_features([*CLASSES, "gone-class"]))
    validated(first, root)
    publish(first, root, silent)

    examples["train"] = {key: each for key, each in train.items() if "gone" not in key}
    examples["train"]["gone-bad"] = SetAside(f"cannot read {tmp_path}/gone-bad")
    examples["train"] |= {f"gone-{n}.txt": Skip("no picture") for n in range(50)}
    folder = built(tmp_path, examples, version="2.0.0")
    assert validated(folder, root, accept=["no_lost_class"]).passed
    location = publish(folder, root, silent).location

    assert files_with(location, "gone-", str(tmp_path)) == []
    local = Path(folder, "quality/report.html").read_text()
    assert all(name in local for name in ("gone-0,", "gone-class", "gone-bad", "gone-1.txt"))
    assert "1 set aside, 50 skipped" in Path(location, "quality/report.html").read_text()
    assert Version(location).manifest.fingerprint() == Version(folder).manifest.fingerprint()
    assert verify(location, silent) == []
    assert validated(location, root).passed
    pulled = api.build("listed", Options(data_dir=str(tmp_path / "new"), publish=root), silent)
    assert (pulled.outcome, verify(pulled.folder, silent)) == ("pulled", [])
    assert validated(pulled.folder, root).passed
    again = publish(location, str(tmp_path / "copy"), silent).location
    assert Path(again, "quality/report.html").exists()


@pytest.mark.parametrize(
    ("reason", "shown"),
    [
        ("cannot open '/home/ann/My Photos/a.png': no", "cannot open '…"),
        ("it is at ~/a, or ../b", "it is at …"),
        (r"see C:\Users\ann", "see …"),
        ("from https://ann:pw@host/a", "from …"),
        ("1/3 of objects/box is image/png", "1/3 of objects/box is image/png"),
    ],
)
def test_a_published_note_has_no_path(reason, shown):
    assert public_note(Note("repaired", "a.png", "image", reason)).reason == shown


class Fetched(Dataset):
    name = "fetched"
    default_options: ClassVar = {"token": "", "url": "", "language": "en", "mode": "fast", "n": 1}
    public_options = ("language",)

    def features(self):
        return {"n": int}

    def sources(self, split):
        return {"list": Download(f"{self.options['url']}/{self.options['token']}/list.txt")}

    def examples(self, split, files):
        yield 0, {"n": self.options["n"]}


@pytest.mark.slow
@pytest.mark.parametrize("as_released", [False, True])
def test_option_values_are_published_as_digests(tmp_path, file_server, as_released):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    url = file_server.add("token-1234/list.txt", b"1").removesuffix("/token-1234/list.txt")
    given = {"token": "token-1234", "url": url.replace("//", "//ann:hunter2@"), "language": "de"}
    folder = make(dataset := Fetched(**given, n=2), tmp_path).folder
    if as_released:
        plain = dataclasses.replace(Version(folder).manifest, settings={"options": dataset.options})
        Path(folder, "shardwright.json").write_bytes(plain.dump())
    assert make(dataset, tmp_path).outcome == "reused"
    write_verdict(folder, True)
    root = str(tmp_path / "bucket")
    published = Version(publish(folder, root, silent, definition=dataset).location).manifest

    assert files_with(root, "token-1234", "hunter2") == []
    assert {"language": "de", "mode": "fast", "n": 2}.items() <= published.settings[
        "options"
    ].items()
    for manifest in (published, Version(folder).manifest):
        assert Job.create(dataset, Options()).has_options_of(manifest)
        other = Fetched(**given | {"token": "another"}, n=2)
        assert not Job.create(other, Options()).has_options_of(manifest)
