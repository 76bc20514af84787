"""Which parent is taken, how it is recorded, and what a new or withdrawn one does."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from shardwright import api, features
from shardwright.builds.due import check_due
from shardwright.errors import (
    DamagedError,
    DefinitionError,
    GateError,
    NotFoundError,
    SourceError,
    UsageError,
    WithdrawnError,
)
from shardwright.formats.names import Reference
from shardwright.options import GateOptions
from shardwright.progress import silent
from shardwright.publisher.withdraw import withdraw
from shardwright.versions.bucket import Bucket
from support.commands import shardwright as command
from support.derived import Shelf, by_key, labels, photo
from support.oracle import plain, stock_examples
from support.own_data import wav


def take_back(shelf, name, **how):
    return withdraw(Reference.parse(name), "why", Bucket(shelf.root), shelf.data, **how)


def parents_of(version):
    return [parent.dataset for parent in version.manifest.parents]


@pytest.mark.slow
@pytest.mark.parametrize("file_format", ["tfrecord", "array_record", "parquet"])
def test_a_plain_copy_has_the_same_bytes_keys_and_order(shelf, file_format):
    stated = {"image": features.Image(), "maybe": features.Scalar(np.int32, optional=True)}
    examples = [{"image": photo(n, (200, 300), "PNG"), "maybe": n or None} for n in range(20)]
    parent = shelf.parent("big", stated, examples, file_format=file_format, num_shards=3)
    child = shelf.derive("big")
    assert list(by_key(child, stored=True).items()) == list(by_key(parent, stored=True).items())


def test_pictures_are_passed_on_as_spans_of_the_parent(shelf):
    shelf.parent(
        "big", {"image": features.Image()}, [{"image": (data := photo(0, (99, 99), "PNG"))}]
    )
    (unit,) = api.plan("from:big", shelf.options(as_name="child")).job.dataset.units("train", {})
    ((_, item),) = unit.items()
    (span,) = unit.example(item).values
    assert "big-train.tfrecord" in span.location
    assert span.read() == data


def test_side_files_are_copied_and_checked(shelf):
    stated = {"doc": features.File(suffix=".txt", inline_limit=4), "n": np.int64}
    parent = shelf.parent("docs", stated, [{"doc": b"text %d" % n, "n": n} for n in range(3)])
    child = shelf.derive("docs", where="n > 0")
    read = {key: example["doc"].read_bytes() for key, example in by_key(child).items()}
    assert read == {"1": b"text 1", "2": b"text 2"}
    assert len(list(Path(child.folder).glob("assets/*.txt"))) == 2
    for asset in Path(parent.folder).glob("assets/*"):
        asset.write_bytes(b"broken")
    with pytest.raises(DamagedError, match="is not the file that was stored"):
        shelf.derive("docs", "other")


def test_clips_of_sound_and_video_are_copied_even_through_a_function(shelf, tmp_path):
    stated = {
        "video": features.Video(),
        "sound": features.AudioFile(),
        "lazy": features.Audio(lazy_decode=True),
        "samples": features.Audio(dtype=np.int16, encoding="zlib"),
        "exact": features.Tensor(shape=(None, None), dtype=np.float64, encoding="bytes"),
        "texts": features.TranslationVariableLanguages(),
    }
    example = {
        "video": np.zeros((3, 16, 16, 3), np.uint8),
        "sound": features.Clip(wav(8000), 0.25, 0.5),
        "lazy": wav(4000),
        "samples": wav(10),
        "exact": np.array([[0.1, np.nan]]),
        "texts": {"de": ["a", "b"]},
    }
    parent = shelf.parent("media", stated, [example])
    (tmp_path / "steps.py").write_text("def same(example):\n    return example\n")
    for child in (
        shelf.derive("media"),
        shelf.derive("media", "same", map=f"{tmp_path}/steps.py:same"),
    ):
        ours, theirs = (each.manifest.splits["train"].content.values() for each in (child, parent))
        assert set(ours) == set(theirs)
    (tmp_path / "cut.py").write_text("def cut(e):\n    return {'lazy': e['lazy'][:3]}\n")
    child = shelf.derive("media", "cut", map=f"{tmp_path}/cut.py:cut")
    assert isinstance(child.features["lazy"], features.Audio)
    assert plain(by_key(child)) == {"0": {"lazy": [4096] * 3}}


def test_a_name_stands_for_its_default_config(shelf):
    about = {"configs": {"a": "", "b": ""}}
    shelf.parent("both", {"n": np.int64}, [{"n": 1}], about=about)
    for number, name in enumerate(
        ["both", "both/a", f"{shelf.data}/both", f"{shelf.data}/both/a:1.*.*"]
    ):
        assert parents_of(shelf.derive(name, f"c{number}")) == ["both/a:1.0.0"]


@pytest.mark.slow
def test_versions_follow_the_newest_parent_that_stands(shelf):
    def due():
        return check_due(
            api.plan("from:pets", shelf.options(as_name="child")), GateOptions()
        ).reason

    def derive():
        child = shelf.derive("pets")
        return child.info.version, child.outcome, *parents_of(child)

    shelf.publish(shelf.pets())
    shelf.publish(shelf.derive("pets"))
    assert (due(), derive()) == (None, ("1.0.0", "reused", "pets:1.0.0"))
    grown = shelf.pets("pets:1.1.0", count=7)
    assert due() is None
    shelf.judge(grown, passed=False)
    assert due() is None
    with pytest.raises(GateError, match=r"pets:1\.1\.0 failed the quality gate"):
        shelf.derive("pets:1.1.0")
    shelf.judge(grown)
    assert (due(), derive()) == ("its input has changed", ("1.1.0", "built", "pets:1.1.0"))
    shelf.judge(shelf.pets("pets:1.2.0", count=7))
    assert derive() == ("1.1.0", "reused", "pets:1.2.0")
    shelf.judge(shelf.pets("pets:2.0.0", count=7, names=("ant", "cat", "dog", "bird")))
    child = shelf.derive("pets")
    assert (child.info.version, child.features["label"].names[-1]) == ("2.0.0", "ant")
    assert labels(child)["4.jpg"] == "ant"
    take_back(shelf, "pets:2.0.0")
    with pytest.raises(WithdrawnError, match="derived from it, and is not published"):
        shelf.publish(child)
    with pytest.raises(WithdrawnError, match=r"The parent pets:2\.0\.0 was withdrawn"):
        shelf.derive("pets:2.*.*")
    assert derive()[2] == "pets:1.2.0"


def test_a_parent_that_is_refused_later_stops_the_publish(shelf):
    parent, child = shelf.pets(), shelf.derive("pets")
    shelf.judge(parent, passed=False)
    with pytest.raises(GateError, match=r"pets:1\.0\.0 failed the quality gate"):
        shelf.publish(child)
    with pytest.raises(GateError, match="The parent"):
        shelf.derive("pets")
    shelf.judge(shelf.pets(count=7, overwrite=True))
    with pytest.raises(GateError, match="built again, with other content"):
        shelf.publish(child)
    assert shelf.publish(shelf.derive("pets")).location.endswith("child/1.1.0")


@pytest.mark.slow
def test_a_parent_is_read_from_a_bucket_by_name_or_by_url(tmp_path, root):
    first, second = Shelf(tmp_path / "a", root), Shelf(tmp_path / "b", root)
    first.publish(parent := first.pets())
    for number, name in enumerate(["pets", f"{root}/datasets/pets", f"{root}/datasets/pets/1.0.0"]):
        assert by_key(second.derive(name, f"c{number}"), stored=True) == by_key(parent, stored=True)


@pytest.mark.slow
def test_what_is_published_names_the_parent_and_no_path(shelf, tmp_path):
    parent = shelf.pets(about={"license": "CC BY 4.0", "citation": "@misc{pets}"})
    (tmp_path / "steps.py").write_text("def same(example):\n    return example\n")
    child = shelf.derive(parent.folder, map=f"{tmp_path}/steps.py:same", where="key != '3.jpg'")
    folder = Path(shelf.publish(child).location)
    record = {"dataset": "pets:1.0.0", "fingerprint": parent.manifest.fingerprint()}
    provenance = json.loads((folder / "provenance.json").read_text())
    assert (provenance["parents"], provenance["settings"]["options"]["map"]) == (
        [record],
        "steps.py:same",
    )
    card = (folder / "README.md").read_text()
    assert all(text in card for text in (*record.values(), "CC BY 4.0", "@misc{pets}"))
    assert "{dataset}, {fingerprint}".format(**record) in command("info", folder).stdout
    for file in filter(Path.is_file, folder.rglob("*")):
        assert not any(text in file.read_bytes() for text in (bytes(tmp_path), b"3.jpg'")), file


def test_several_parents_are_joined_by_class_name(shelf, tmp_path):
    one = shelf.pets("one", names=("cat", "dog"), about={"license": "MIT"})
    two = shelf.pets("two", names=("bird", "cat"), about={"license": "CC0"})
    (tmp_path / "both.yaml").write_text("from: [one, two]\nsplits: train\n")
    child = api.build(str(tmp_path / "both.yaml"), shelf.options(), silent)
    assert child.features["label"].names == ["cat", "dog", "bird"]
    assert labels(child) == {
        f"{parent.info.name}:{key}": name
        for parent in (one, two)
        for key, name in labels(parent).items()
    }
    assert child.info.license == "one: MIT\n\ntwo: CC0"


def test_parents_whose_features_differ_are_refused(shelf):
    label = features.ClassLabel(num_classes=2)
    shelf.parent("one", {"a": np.int64, "b": str, "c": label}, [{"a": 1, "b": "x", "c": 0}])
    shelf.parent("two", {"a": np.float32, "c": label}, [{"a": 1.0, "c": 0}])
    with pytest.raises(UsageError) as raised:
        shelf.derive("one,two")
    for problem in ("only one:1.0.0 has b", "dtype=float32) in two:1.0.0", "c have no names"):
        assert problem in str(raised.value)


def test_erasing_lists_what_was_derived_from_the_same_examples(shelf):
    shelf.pets()
    small = shelf.derive("pets", "small", resize=16, classes="cat,dog")
    merged = shelf.derive("small", "merged", resize=8, splits="train=train+test")
    shelf.pets("pets:1.1.0", first=3)
    shelf.parent("other", {"image": features.Image()}, {"3.jpg": {"image": photo(77)}})
    shelf.derive("other", "unrelated", resize=16)
    also_in = take_back(shelf, "pets:1.1.0", erase=True).also_in
    assert also_in == {f"{shelf.data}/pets/1.0.0": 6, small.folder: 4, merged.folder: 4}


def test_mistakes_get_their_cause(shelf, tmp_path):
    shelf.pets()
    (tmp_path / "both.yaml").write_text("data: .\nfrom: pets\n")
    (tmp_path / "wrong.yaml").write_text("from: pets\nresize: 224x224\n")
    part = shelf.pets("part", max_examples_per_split=1)
    for dataset, name, option, error, message in [
        ("from:pets", None, {}, UsageError, "needs a name of its own"),
        ("from:pets", "pets", {}, UsageError, "cannot be derived from itself"),
        ("from:", "c", {}, UsageError, "names the parent"),
        ("from:pets,pets", "c", {}, UsageError, "there twice"),
        ("from:pest", "c", {}, NotFoundError, "no version of the parent pest"),
        (f"from:{tmp_path}", "c", {}, NotFoundError, "Prepare it first"),
        (f"from:{part.folder}", "c", {}, SourceError, "only partly built"),
        ("from:pets", "c", {"size": "2"}, UsageError, "no option 'size'"),
        ("from:pets", "c", {"resize": "0"}, UsageError, "no length of the shorter side"),
        ("from:pets", "c", {"classes": "cta"}, UsageError, "Did you mean 'cat'"),
        ("from:pets", "c", {"classes": "a=cat,b=cat"}, UsageError, "names 'cat' twice"),
        ("from:pets", "c", {"splits": "train+test"}, UsageError, "needs a name"),
        ("from:pets", "c", {"splits": "valid"}, UsageError, "no split 'valid'"),
        ("from:pets", "c", {"splits": "train,dev=train[4:]"}, UsageError, "which is a leak"),
        ("from:pets", "c", {"where": "open('x')"}, UsageError, "has a mistake"),
        ("from:pets", "c", {"where": "key == 1.jpg"}, SourceError, "option splits=train"),
        ("from:pets", "c", {"map": "nowhere.py:f"}, UsageError, "there is no file"),
        (tmp_path / "both.yaml", None, {}, DefinitionError, "line 2.*not both"),
        (tmp_path / "wrong.yaml", None, {}, DefinitionError, "line 2.*shorter side"),
    ]:
        with pytest.raises(error, match=message):
            api.build(str(dataset), shelf.options(as_name=name, option=option), silent)


@pytest.mark.slow
def test_stock_tfds_builds_the_parent_and_reads_the_result(shelf):
    import tensorflow_datasets as tfds

    def by_tfds(version, count):
        class Stock(tfds.core.GeneratorBasedBuilder, skip_registration=True):
            name, VERSION = "stock", tfds.core.Version(version)

            def _info(self):
                stated = {
                    "image": tfds.features.Image(shape=(48, 64, 3)),
                    "label": tfds.features.ClassLabel(names=["a", "b", "c"]),
                    "clip": tfds.features.Video(shape=(None, 24, 32, 3)),
                    "n": np.int64,
                }
                features = tfds.features.FeaturesDict(stated)
                return self.dataset_info_from_configs(
                    features=features, supervised_keys=("image", "label")
                )

            def _split_generators(self, dl_manager):
                return {"train": self._generate_examples()}

            def _generate_examples(self):
                for n in range(count):
                    clip = np.full((2, 24, 32, 3), n, np.uint8)
                    yield n, {"image": photo(n % 39), "label": n % 3, "clip": clip, "n": n}

        (builder := Stock(data_dir=shelf.data)).download_and_prepare()
        return builder.data_dir

    def keys(version):
        return {int(example["n"]): key for key, example in by_key(version).items()}

    folder = by_tfds("1.0.0", 40)
    files = sorted(Path(folder).iterdir())
    child = shelf.derive("stock", resize=12, classes="c,a", where="n != 2")
    assert sorted(Path(folder).iterdir()) == files
    theirs = stock_examples(child.folder, "train")
    assert plain(theirs) == plain(list(by_key(child).values()))
    assert {e["n"]: (e["label"], e["image"].shape, e["clip"].shape) for e in theirs} == {
        n: (int(n % 3 == 0), (12, 16, 3), (2, 12, 16, 3))
        for n in range(40)
        if n % 3 != 1 and n != 2
    }
    by_tfds("1.1.0", 38)
    later = keys(shelf.derive("stock", resize=12, classes="c,a", where="n != 2"))
    assert later.items() - keys(child).items() <= {(0, keys(child)[39])}  # It was 0's twin.
    copy = shutil.copytree(folder, f"{shelf.data}-elsewhere/stock/1.0.0")
    api.compute_statistics(copy, silent)
    assert shelf.derive(copy, "adopted").manifest.parents == child.manifest.parents
