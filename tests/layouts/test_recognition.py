"""Class folders are recognised only when they explain the files."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

from shardwright import api
from shardwright.builds import plan_text
from shardwright.builds.preflight import preflight
from shardwright.errors import SetAside, Skip, SourceError
from shardwright.layouts import class_folders, registry
from shardwright.options import Options
from support.own_data import examples, jpeg, resolve
from support.packing import pack
from support.toys import make

PETS = [f"{label}/{n}.jpg" for label in ("cat", "dog") for n in range(3)]


@pytest.fixture(autouse=True)
def no_other_layout(monkeypatch):
    monkeypatch.setattr(registry, "LAYOUTS", ("class_folders",))


def folder(path, names):
    return pack(path / "in", {name: jpeg(n) for n, name in enumerate(names)}, "folder")


def labels(dataset):
    return getattr(dataset.features().get("label"), "names", None)


@pytest.mark.parametrize(
    ("folders", "splits"),
    [
        (["Training Set", "Test Set"], ["training_set", "test_set"]),
        (["TrainingData", "TestingData"], ["trainingdata", "testingdata"]),
        (["trainset", "valset"], ["trainset", "valset"]),
        (["1_train", "2_test"], ["1_train", "2_test"]),
        (["cats-train", "cats-val"], ["cats-train", "cats-val"]),
        (
            ["ILSVRC2012_img_train", "ILSVRC2012_img_val"],
            ["ilsvrc2012_img_train", "ilsvrc2012_img_val"],
        ),
        (["train-clean-100", "dev-other"], ["train-clean-100", "dev-other"]),
        (["trainval", "test_public"], ["trainval", "test_public"]),
        (["train", "hold-out"], ["train", "hold-out"]),
        (["tr", "te"], ["train", "test"]),
        (["Entrenamiento", "Prueba"], ["train", "test"]),
        (["训练集", "验证集", "测试集"], ["train", "validation", "test"]),
    ],
)
@pytest.mark.parametrize("files", [PETS, ["1.jpg"]])
def test_split_folders_as_people_name_them(tmp_path, folders, splits, files):
    dataset = resolve(folder(tmp_path, [f"{top}/{name}" for top in folders for name in files]))
    assert sorted(dataset.splits) == sorted(splits)
    assert labels(dataset) == (["cat", "dog"] if files is PETS else None)


@pytest.mark.parametrize(
    "classes",
    [
        ["bullet_train", "cat", "test_tube", "train_station"],
        ["de", "te", "tr"],
        ["mask", "no_mask"],
        ["with_mask", "without_mask"],
        ["high", "low"],
    ],
)
def test_classes_that_only_sound_like_something_else(tmp_path, classes):
    names = [f"{label}/{n}.jpg" for label in classes for n in range(2)]
    dataset = resolve(folder(tmp_path, [*names, "README.md", "LICENSE", "get.py", "mine.yaml"]))
    assert (list(dataset.splits), labels(dataset)) == (["train"], classes)


def test_splits_inside_classes(tmp_path):
    names = [f"{label}/{split}/1.jpg" for label in ("chair", "desk") for split in ("train", "Test")]
    found = examples(resolve(folder(tmp_path, names)))
    assert {key: (e["label"], e["file_name"]) for key, e in found["test"].items()} == {
        "chair/1.jpg": (0, b"chair/Test/1.jpg"),
        "desk/1.jpg": (1, b"desk/Test/1.jpg"),
    }
    assert found["train"].keys() == found["test"].keys()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([*PETS, "labels.csv"], "annotation or data files .* 'labels.csv'"),
        ([*PETS, "cat/1.txt"], "annotation"),
        ([*PETS, "cat/1.jpg.xmp"], "annotation"),
        ([*PETS, "meta/a.txt"], "annotation"),
        ([*PETS, "test_list.txt"], "annotation"),
        ([*PETS, "a.tfrecord-00000-of-00001"], "annotation"),
        (["1.jpg", "2.jpg", "answers.txt"], "annotation"),
        ([*PETS, "dog/bark.wav"], "mixes kinds of media"),
        ([*PETS, *(f"hen/{n}.dcm" for n in range(4))], "4 of its 10 files would be skipped"),
        ([*PETS, *(f"{n}.jpg" for n in range(4))], "would be skipped"),
        (["train/images/1.jpg", "train/masks/1.png"], "masks or targets"),
        (["a/images/a.png", "a/masks/1.png", "b/images/b.png", "b/masks/2.png"], "masks or"),
        (["leftImg8bit/train/1.png", "gtFine/train/2.png"], "masks or targets"),
        (["LR/1.png", "HR/1.png"], "masks or targets"),
        (["a/x (1).png", "a/x (1)_mask.png", "b/2.png", "b/2_mask.png"], "masks of others"),
        (["image_1.png", "mask_1.png"], "masks of others"),
        (["1.jpg", "1.png", "2.jpg", "2.png"], "masks of others"),
        (["a/attic/1.jpg", "a/avenue/1.jpg", "b/barn/1.jpg"], "deeper folders: 'a/attic/'"),
        (["one/cat/1.jpg", "two/cat/1.jpg", "two/dog/1.jpg"], "layout=split/label"),
        ([*PETS, "dog/test/1.jpg"], "look like splits"),
        (["f1/train/a/1.jpg", "f1/test/a/1.jpg", "f2/train/a/1.jpg"], "a dataset of its own"),
    ],
)
def test_what_would_be_dropped_is_refused_and_the_named_option_settles_it(tmp_path, names, message):
    with pytest.raises(SourceError, match=message) as refusal:
        resolve(folder(tmp_path, names))
    assert f"It holds {len(names)} files" in str(refusal.value)
    layout = str(refusal.value).rpartition("layout=")[2].rstrip(".")
    assert sum(map(len, examples(resolve(tmp_path / "in", layout=layout)).values())) == len(names)


@pytest.mark.parametrize("tops", [["train_cats", "test_dogs"], ["train", "test_unseen"]])
def test_names_that_may_be_splits_or_classes_are_refused(tmp_path, tops):
    with pytest.raises(SourceError, match="--option layout=split or --option layout=label"):
        resolve(folder(tmp_path, [f"{top}/1.jpg" for top in tops]))


def test_classes_may_be_whole_paths(tmp_path):
    names = ["train/a/attic/1.jpg", "train/b/barn/red/1.jpg", "test/a/attic/1.jpg"]
    dataset = resolve(folder(tmp_path, names), layout="split/label/label")
    assert (list(dataset.splits), labels(dataset)) == (["train", "test"], ["a/attic", "b/barn/red"])


def test_a_class_whose_name_is_not_utf8_is_refused(tmp_path):
    with pytest.raises(SourceError, match=r"b'K\\xe4se' is not UTF-8"):
        resolve(folder(tmp_path, ["K\udce4se/1.jpg", "Brot/1.jpg"]))


@pytest.mark.parametrize(
    "name",
    [
        "voc/BCCD.tar.gz",
        "coco/coco_val2017.tar.gz",
        "webdataset/sample.tgz",
        "lerobot",
        "rlds",
        "pose",
    ],
)
def test_real_datasets_are_not_taken_for_class_folders(shared_data, name):
    with pytest.raises(SourceError, match=r"It holds [\d,]+ files"):
        resolve(shared_data / name)


def test_the_plan_shows_what_was_found(tmp_path):
    plan = api.plan(folder(tmp_path, PETS), Options(data_dir=str(tmp_path / "data")))
    shown = plan_text.to_json(plan, preflight(plan))
    assert (shown["layout"], shown["splits"]) == ("label", {"train": 6})
    assert shown["classes"] == {"label": ["cat", "dog"]}
    assert list(shown["features"]) == ["file_name", "image", "label"]
    text = plan_text.describe(plan, preflight(plan))
    assert "Layout\n  label\n" in text
    assert "Classes\n  label: cat, dog\n" in text


def random_tree(seed):
    rng = random.Random(seed)
    pools = [["train", "Test Set", "val"], ["cat", "dög", "a b", "9"], ["images", "masks", "x"]]
    levels = rng.choices(pools, [3, 5, 1], k=rng.randint(0, 3))
    files = {}
    for number in range(rng.randint(1, 30)):
        parts = [rng.choice(pool) for pool in levels if rng.random() < 0.97]
        suffix = rng.choices([".jpg", ".JPEG", ".md", ".bin", ".xml", ".wav"], [80, 9, 5, 4, 1, 1])
        content = rng.choices([jpeg(number), b"", b"broken"], [18, 1, 1])[0]
        files["/".join([*parts, f"{number}{suffix[0]}"])] = content
    return (
        files,
        rng.choice(["folder", "tar", "zip"]),
        rng.choice([None, None, *class_folders.NAMES]),
    )


@pytest.mark.slow
def test_every_file_is_an_item_or_the_input_is_refused(tmp_path):
    outcomes = Counter()
    for seed in range(150):
        files, kind, layout = random_tree(seed)
        try:
            dataset = resolve(pack(tmp_path / f"in{seed}", files, kind), layout=layout)
        except SourceError:
            outcomes["refused"] += 1
            continue
        items = [item for split in examples(dataset).values() for item in split.values()]
        assert len(items) == len(files), seed
        outcomes.update(map(type, items))
    assert min(outcomes[each] for each in ("refused", dict, SetAside, Skip)) > 10


@pytest.mark.slow
def test_files_found_are_stored_set_aside_or_skipped(tmp_path):
    built = 0
    for seed in range(12):
        files, kind, layout = random_tree(seed)
        try:
            version = make(
                resolve(pack(tmp_path / f"in{seed}", files, kind), layout=layout),
                tmp_path / str(seed),
            )
        except SourceError:
            continue
        info = json.loads(Path(version.folder, "dataset_info.json").read_text())
        stored = sum(int(n) for split in info["splits"] for n in split["shardLengths"])
        notes = [
            json.loads(line)["kind"]
            for file in Path(version.folder).glob("quality/notes-*")
            for line in file.read_text().splitlines()
        ]
        assert stored + notes.count("set_aside") + notes.count("skipped") == len(files), seed
        built += 1
    assert built > 3
