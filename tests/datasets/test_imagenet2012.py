import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from shardwright import Split
from shardwright.api import build
from shardwright.datasets.imagenet2012 import Imagenet2012, labels, units
from shardwright.errors import ShardwrightError, SourceError
from shardwright.formats import names
from shardwright.options import Options
from support.commands import shardwright
from support.oracle import stock_examples
from support.packing import pack, put, tar_bytes
from support.stock_builds import assert_same_metadata, build_with_tfds

TRAIN, VAL, TEST = (f"ILSVRC2012_img_{word}.tar" for word in ("train", "val", "test"))
KAGGLE = "ILSVRC/Data/CLS-LOC"
# TFDS repairs by name, so these carry names from its lists.
REPAIRED = {"n01739381_1309.JPEG", "n02077923_14822.JPEG", "n02105855_2933.JPEG"}


@pytest.fixture(scope="module")
def images(shared_data):
    files = {path.name: path.read_bytes() for path in sorted((shared_data / "jpeg").iterdir())}
    png = io.BytesIO()
    Image.open(io.BytesIO(files["test.420.progressive.jpg"])).save(png, "PNG")
    flawed = [files.pop("pil_sample_cmyk.jpg"), files.pop("test.ycck.jpg"), png.getvalue()]
    sound = list(enumerate(files.values(), 1))
    unrepaired = list(enumerate([*files.values(), *flawed], 1))
    train = {
        f"{synset}_{n}.JPEG": data for synset in ("n01440764", "n15075141") for n, data in sound
    }
    return {
        "train": train | dict(zip(sorted(REPAIRED), flawed, strict=True)),
        "validation": {f"ILSVRC2012_val_{n:08}.JPEG": data for n, data in reversed(unrepaired)},
        "test": {f"ILSVRC2012_test_{n:08}.JPEG": data for n, data in unrepaired},
    }


def inner_tars(train):
    synsets = sorted({name[:9] for name in train})
    return {
        f"{s}.tar": tar_bytes({n: d for n, d in train.items() if n.startswith(s)}) for s in synsets
    }


def in_class_folders(train):
    return {f"{name[:9]}/{name}": data for name, data in train.items()}


def ours(manual, **options):
    data_dir = str(manual.with_name("ours"))
    defaults = {"as_name": "look_alike", "workers": 1, "offline": True}
    return build(
        "imagenet2012", Options(data_dir=data_dir, manual_dir=str(manual), **defaults | options)
    ).folder


def shards(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.tfrecord-*")}


def notes(folder, split):
    return Path(folder, names.notes_name(split)).read_text()


@pytest.fixture(scope="module")
def official(images, tmp_path_factory):
    manual = tmp_path_factory.mktemp("imagenet") / "manual"
    for name, files in (
        (TRAIN, inner_tars(images["train"])),
        (VAL, images["validation"]),
        (TEST, images["test"]),
    ):
        pack(manual / name, files)
    return manual, ours(manual, workers=2)


@pytest.mark.slow
def test_tars_give_what_tfds_gives(official, images, tmp_path):
    manual, folder = official
    theirs = build_with_tfds("imagenet2012", tmp_path, manual_dir=manual)
    assert_same_metadata(folder, theirs)
    for split, files in images.items():
        pairs = list(zip(stock_examples(folder, split), stock_examples(theirs, split), strict=True))
        assert len(pairs) == len(files)
        for found, expected in pairs:
            np.testing.assert_equal(found, expected)
    assert all(name in notes(folder, "train") for name in REPAIRED)
    assert "orientation 6" in notes(folder, "validation")


@pytest.mark.parametrize("split", ["validation", "test"])
def test_only_training_files_are_converted(official, images, split):
    stored = b"".join(data for name, data in shards(official[1]).items() if f"-{split}." in name)
    assert all(data in stored for data in images[split].values())
    assert notes(official[1], split).count("is not converted") == 3
    assert "was converted" not in notes(official[1], split)


@pytest.mark.slow
def test_the_test_tar_has_no_pin_under_the_name_that_users_assemble(images, tmp_path):
    released = pack(tmp_path / "manual/ILSVRC2012_img_test_v10102019.tar", images["test"])
    with pytest.raises(SourceError, match="9cf7f824"):
        ours(tmp_path / "manual", as_name=None, split=["test"])
    Path(released).rename(tmp_path / "manual" / TEST)
    folder = ours(tmp_path / "manual", as_name=None, split=["test"])
    (split,) = json.loads(Path(folder, names.DATASET_INFO).read_text())["splits"]
    assert (split["name"], split["shardLengths"]) == ("test", [str(len(images["test"]))])
    refusal = shardwright("validate", "imagenet2012", "--data-dir", tmp_path / "ours", status=3)
    assert "The test split should have its official size" in refusal.stdout + refusal.stderr


def test_the_label_tables_are_those_of_tfds():
    import tensorflow_datasets as tfds

    theirs = tfds.core.tfds_path("datasets/imagenet2012/validation_labels.txt").read_text().split()
    synsets = list(labels.synsets())
    found = (labels.label_of("validation", f"ILSVRC2012_val_{n:08}.JPEG") for n in range(1, 50_001))
    assert [synsets[label] for label in found] == theirs


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["kaggle", "class folders", "half unpacked", "flat tars"])
def test_other_layouts_give_the_same_bytes(official, images, tmp_path, monkeypatch, layout):
    monkeypatch.setattr(units, "IMAGES_PER_UNIT", 2)
    train, val, test = images.values()
    sorted_val = {f"n0{n % 2}/{name}": data for n, (name, data) in enumerate(val.items())}
    sources = {
        "kaggle": {
            f"{KAGGLE}/train": in_class_folders(train),
            f"{KAGGLE}/val": val,
            f"{KAGGLE}/test": test,
        },
        "class folders": {"train": in_class_folders(train), "val": sorted_val, "test": test},
        "half unpacked": {TRAIN[:-4]: inner_tars(train), VAL[:-4]: val, TEST: test},
        "flat tars": {TRAIN: train, VAL: {f"./val/{n}": d for n, d in val.items()}, TEST: test},
    }
    for name, files in sources[layout].items():
        pack(tmp_path / "manual" / name, files, "tar" if name.endswith(".tar") else "folder")
    assert len(shards(official[1])) == 3
    assert shards(ours(tmp_path / "manual")) == shards(official[1])


def test_strays_are_named_and_shift_no_label(official, images, tmp_path):
    strays = {"A-README.txt": b"hello", "._x.JPEG": b"", "ILSVRC2012_val_00000099.JPEG": b""}
    pack(tmp_path / "manual" / VAL, strays | images["validation"])
    folder = ours(tmp_path / "manual")
    assert shards(folder) == {n: d for n, d in shards(official[1]).items() if "validation" in n}
    assert "A-README.txt" in notes(folder, "validation")
    assert "ILSVRC2012_val_00000099.JPEG" in notes(folder, "validation")


def test_the_train_tar_alone_with_an_unknown_class(images, tmp_path):
    image = images["train"]["n01440764_1.JPEG"]
    pack(
        tmp_path / "manual" / TRAIN,
        inner_tars({"n01440764_1.JPEG": image, "n00000001_1.JPEG": image}),
    )
    folder = ours(tmp_path / "manual")
    (split,) = json.loads(Path(folder, names.DATASET_INFO).read_text())["splits"]
    assert (split["name"], split["shardLengths"]) == ("train", ["1"])
    assert "n00000001 is none of the 1,000 classes" in notes(folder, "train")


def test_a_cut_inner_tar_is_named(tmp_path):
    source = pack(tmp_path / TRAIN, {"n01440764.tar": tar_bytes({"a.JPEG": bytes(900)})[:1000]})
    (unit,) = Imagenet2012().units("train", {"images": source})
    with pytest.raises(SourceError, match=r"n01440764\.tar.*cut short"):
        list(unit.items())


def test_missing_and_unofficial_tars_are_explained(tmp_path):
    with pytest.raises(ShardwrightError, match=rf"(?s){TRAIN}.*{VAL}.*image-net\.org"):
        ours(tmp_path / "manual", as_name=None)
    put(tmp_path / "manual" / VAL, tar_bytes({"a": b"a"}))
    with pytest.raises(ShardwrightError, match=r"(?s)6,744,924,160.*--as NAME"):
        ours(tmp_path / "manual", as_name=None)


@pytest.mark.parametrize(("fewer", "smaller"), [(1, 1.0), (0, 1.5)])
def test_a_folder_needs_the_official_count_and_size(images, tmp_path, monkeypatch, fewer, smaller):
    val = images["validation"]
    stated = Split(len(val) + fewer, int(sum(map(len, val.values())) * smaller))
    monkeypatch.setitem(Imagenet2012.splits, "validation", stated)
    pack(tmp_path / "manual/val", val, "folder")
    with pytest.raises(SourceError, match=rf"not ImageNet's.* {len(val)} images.*--as NAME"):
        ours(tmp_path / "manual", as_name=None)


@pytest.mark.slow
def test_a_change_to_an_official_folder_is_noticed(images, tmp_path, monkeypatch):
    val, manual = images["validation"], tmp_path / "manual"
    stated = Split(len(val), sum(map(len, val.values())))
    monkeypatch.setitem(Imagenet2012.splits, "validation", stated)
    pack(manual / "val", val, "folder")
    folder = ours(manual, as_name=None)
    first, second = sorted(val)[:2]
    put(manual / "val" / first, val[second])
    put(manual / "val" / second, val[first])
    with pytest.raises(ShardwrightError, match="content of validation would now differ"):
        ours(manual, as_name=None)
    shutil.rmtree(manual)
    assert ours(manual, as_name=None, split=["validation"]) == folder
