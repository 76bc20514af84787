import tarfile

import numpy as np
import pytest
from PIL import Image

from shardwright.errors import SourceError
from support.detection import BOXES, SCENES, each, encoded, found, photos, xml
from support.oracle import stock_examples
from support.own_data import resolve
from support.toys import make, stored_examples

OFFICIAL = photos("JPEGImages/{}.jpg") | each("Annotations/{}.xml", xml)


def with_sets(**lists):
    return OFFICIAL | {f"ImageSets/Main/{n}.txt": "\n".join(v).encode() for n, v in lists.items()}


@pytest.mark.parametrize(
    ("pictures", "annotations", "split"),
    [
        ("VOCdevkit/VOC2012/JPEGImages/{}.jpg", "VOCdevkit/VOC2012/Annotations/{}.xml", "train"),
        ("{}.jpg", "{}.xml", "train"),
        ("valid/{}.jpg", "valid/{}.xml", "validation"),
        ("data/{}.jpg", "labels/{}.xml", "train"),
        ("images/{}.jpg", "annotations/test/{}.jpg.xml", "test"),
    ],
)
def test_the_usual_exports_are_recognised(tmp_path, pictures, annotations, split):
    result = found(tmp_path, photos(pictures) | each(annotations, xml))
    assert result.boxes(split) == BOXES
    assert (result.set_aside, result.skipped) == ({}, {})


@pytest.mark.parametrize(
    ("lists", "splits"),
    [
        ({"train": "a", "val": "b", "trainval": "ab", "test": "c"}, ("a", "b", "c")),
        ({"trainval": "ab", "test": "c"}, ("ab", "", "c")),
        ({"train": "a", "trainval": "abc"}, ("a", "bc", "")),
        ({"val": "a", "trainval": "abc", "all": "abc"}, ("bc", "a", "")),
        ({"train": ["./JPEGImages/a.jpg ./Annotations/a.xml", "b 1 2"]}, ("ab", "", "")),
        ({"default": "abc"}, ("abc", "", "")),
        ({"train": "abb", "cat_val": ["a  1", "c -1"]}, ("ab", "", "")),
    ],
)
def test_no_picture_is_in_two_splits(tmp_path, lists, splits):
    named = zip(("train", "validation", "test"), splits, strict=True)
    assert found(tmp_path, with_sets(**lists)).keys() == {s: list(ids) for s, ids in named if ids}


def test_renderings_with_the_names_of_the_pictures_are_skipped(tmp_path):
    result = found(tmp_path, with_sets(train="abc") | photos("Visualization/{}.jpg"))
    assert (result.boxes(), len(result.skipped)) == (BOXES, 3)


def test_what_does_not_pair_is_accounted_for(tmp_path):
    files = with_sets(train="abdz") | photos("JPEGImages/{}.jpg", "d")
    result = found(
        tmp_path, files | {"Annotations/b.xml": b"<annotation>", "Annotations/y.xml": xml([])}
    )
    assert result.boxes() == {"a.jpg": BOXES["a.jpg"], "d.jpg": []}
    assert sorted(result.set_aside) == ["Annotations/y.xml", "b.jpg", "z"]
    assert sorted(result.skipped) == ["Annotations/c.xml", "JPEGImages/c.jpg"]


def test_files_as_tools_save_them_are_read(tmp_path):
    declared = (
        "<?xml version='1.0' encoding='GBK'?>" + xml(SCENES["b"], more="<path>图</path>").decode()
    )
    files = photos("{}.jpg") | {
        "first.xml": xml(SCENES["a"], size=(0, 0), more="<filename>a.jpg</filename>"),
        "b.xml": declared.encode("gbk"),
        "c.xml": xml([]).decode().encode("utf-16"),
    }
    assert found(tmp_path, files).boxes() == BOXES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_refused(tmp_path, encoding):
    text = '<!DOCTYPE annotation [<!ENTITY e "cat">]>' + xml([("&e;", 1, 1, 5, 5)]).decode()
    with pytest.raises(SourceError, match=r"b\.xml declares XML entities"):
        found(tmp_path, OFFICIAL | {"Annotations/b.xml": text.encode(encoding)})


def test_a_stray_annotation_among_class_folders_is_ambiguous(tmp_path):
    files = photos("cat/{}.jpg") | photos("dog/{}.jpg", "xyz") | {"cat/a.xml": xml(SCENES["a"])}
    with pytest.raises(SourceError, match=r"Only 1 of the 6 .*layout=voc.*layout=label"):
        found(tmp_path, files)
    assert found(tmp_path, files, layout="label").features["label"].names == ["cat", "dog"]


def test_masks_keep_their_numbers_whether_saved_with_a_palette_or_in_colour(tmp_path):
    numbers = np.zeros((20, 40), np.uint8)
    numbers[:5], numbers[5:7], numbers[7] = 1, 15, 255
    palette = np.zeros((256, 3), np.uint8)
    palette[[1, 15, 255]] = (128, 0, 0), (192, 128, 128), (224, 224, 192)
    indexed = Image.fromarray(numbers).convert("P")
    indexed.putpalette(palette.tobytes())
    files = OFFICIAL | {
        "SegmentationClass/a.png": encoded(indexed),
        "SegmentationClass/b.png": encoded(palette[numbers]),
        "SegmentationObject/a.png": encoded(indexed),
    }
    built = make(found(tmp_path, files, "zip").dataset, tmp_path / "data")
    a, b, c = sorted(stored_examples(built.folder, "train"), key=lambda e: e["image/filename"])
    for mask in (a["segmentation_mask"], a["instance_mask"], b["segmentation_mask"]):
        assert np.array_equal(mask[..., 0], numbers)
    assert (a["has_mask"], c["has_mask"], c["segmentation_mask"].min()) == (True, False, 255)


@pytest.mark.slow
def test_the_real_sample_is_as_tfds_reads_it(tmp_path, shared_data):
    from tensorflow_datasets.object_detection import voc as stock

    archive = shared_data / "voc/BCCD.tar.gz"
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    dataset = resolve(archive)
    counts = {name: split.num_examples for name, split in dataset.splits.items()}
    assert counts == {"train": 205, "validation": 87, "test": 72}
    names, total = [name.lower() for name in dataset.features()["labels"].names], 0
    for example in stock_examples(make(dataset, tmp_path / "data").folder, "all"):
        name, ours = example["image/filename"].decode().removesuffix(".jpg"), example["objects"]
        theirs = stock._get_example_objects(tmp_path / f"BCCD/Annotations/{name}.xml")
        theirs = [each for each in theirs if each["bbox"].xmin < each["bbox"].xmax]
        assert np.array_equal(ours["bbox"], np.float32([each["bbox"] for each in theirs]))
        assert [names[n] for n in ours["label"]] == [each["label"] for each in theirs]
        assert [stock._VOC_POSES[n] for n in ours["pose"]] == [each["pose"] for each in theirs]
        for flag in ("is_truncated", "is_difficult"):
            assert ours[flag].tolist() == [each[flag] for each in theirs]
        assert [names[n] for n in example["labels"]] == sorted({each["label"] for each in theirs})
        total += len(theirs)
    assert total == 4886
