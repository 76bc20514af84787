import io
import json
import tarfile

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from shardwright.errors import SourceError, UsageError
from shardwright.layouts.coco import json_stream
from shardwright.layouts.detection import rle
from support.detection import BOXES, SCENES, Found, coco, coco_json, found, photo, photos
from support.oracle import plain, stock_examples
from support.own_data import resolve
from support.packing import pack
from support.toys import make

PICTURES = photos("images/{}.jpg")


def with_document(document):
    return PICTURES | {"labels.json": json.dumps(document).encode()}


@pytest.mark.parametrize(
    ("document", "pictures", "written", "split"),
    [
        ("annotations/instances_val2017.json", "val2017/{}.jpg", "{}.jpg", "validation"),
        ("annotations/instances_default.json", "images/default/{}.jpg", "{}.jpg", "train"),
        ("valid/_annotations.coco.json", "valid/{}.jpg", "{}.jpg", "validation"),
        ("labels.json", "data/{}.jpg", "{}.jpg", "train"),
        ("result.json", "images/{}.jpg", "/label-studio/data/upload/1/{}.jpg", "train"),
        ("test.json", "images/{}.jpg", "C:\\Users\\ann\\{}.JPG", "test"),
    ],
)
def test_the_usual_exports_are_recognised(tmp_path, document, pictures, written, split):
    result = found(tmp_path, photos(pictures) | {document: coco_json(pattern=written)})
    assert result.boxes(split) == BOXES
    assert (result.set_aside, result.skipped) == ({}, {})


def test_a_file_can_be_given_by_itself(tmp_path):
    files = PICTURES | photos("copies/{}.jpg") | {"annotations/mine.json": coco_json()}
    folder = pack(tmp_path / "set", files, "folder")
    result = Found(f"{folder}/annotations/mine.json", root=f"{folder}/copies")
    assert result.boxes() == BOXES
    assert result.splits["train"]["a.jpg"]["image"].read() == files["copies/a.jpg"]
    assert sorted(Found(f"{folder}/annotations/mine.json").skipped) == sorted(files)[1:4]


def test_equal_names_in_two_splits_are_not_mixed_up(tmp_path):
    files = photos("train/{}.jpg") | photos("val/{}.jpg", "ab")
    result = found(tmp_path, files | {"ann/train.json": coco_json(), "ann/val.json": coco_json()})
    assert result.splits["validation"]["a.jpg"]["image"].read() == files["val/a.jpg"]
    assert result.keys()["validation"] == ["a.jpg", "b.jpg"]
    assert list(result.set_aside) == ["c.jpg"]


def test_a_held_out_file_stays_apart_though_the_pictures_share_a_folder(tmp_path):
    first, second = ({name: SCENES[name] for name in names} for names in ("ab", "c"))
    files = PICTURES | {"train.json": coco_json(first), "held-out.json": coco_json(second)}
    assert found(tmp_path, files).keys() == {"train": ["a.jpg", "b.jpg"], "heldout": ["c.jpg"]}


def test_a_file_of_all_splits_and_one_without_pictures_are_skipped(tmp_path):
    documents = {
        "all.json": coco_json(),
        "train.json": coco_json({name: SCENES[name] for name in "ac"}),
        "val.json": coco_json({"b": SCENES["b"]}),
        "test.json": coco_json({"z": []}),
    }
    result = found(tmp_path, PICTURES | documents)
    assert result.keys() == {"train": ["a.jpg", "c.jpg"], "validation": ["b.jpg"]}
    assert sorted(result.skipped) == ["all.json", "test.json"]


def test_two_files_for_the_same_pictures_need_a_choice(tmp_path):
    files = PICTURES | {"v1.json": coco_json(), "v2.json": coco_json()}
    with pytest.raises(SourceError, match=r"both describe .*--option annotations="):
        found(tmp_path, files)
    assert found(tmp_path, files, annotations="v2.json").boxes() == BOXES
    with pytest.raises(UsageError, match="no such annotation file"):
        found(tmp_path, files, annotations="v3.json")


def test_a_path_that_leaves_the_input_is_set_aside(tmp_path):
    (tmp_path / "secret.jpg").write_bytes(photo())
    scenes = SCENES | {"../secret": [], f"{tmp_path}/secret": [], "../elsewhere/a": []}
    result = found(tmp_path, photos("{}.jpg") | {"labels.json": coco_json(scenes)})
    assert result.boxes() == BOXES
    assert sorted(result.set_aside) == ["a.jpg", "secret.jpg"]
    assert "leads out of the input" in result.set_aside["secret.jpg"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"bbox": [4, 2, 0, 8]}, "no area"),
        ({"bbox": [20, 2, -4, 8]}, "ends before"),
        ({"bbox": [4, 2, 400, 8]}, "far outside"),
        ({"bbox": [0.1, 0.1, 0.4, 0.4]}, "fractions"),
        ({"bbox": [4, 2, 16]}, "four numbers"),
        ({"bbox": [4, float("nan"), 16, 8]}, "four numbers"),
        ({"bbox": None}, "four numbers"),
        ({"category_id": 99}, "none of the categories"),
        ({"bbox": "4268"}, "four numbers"),
    ],
)
def test_a_bad_object_costs_only_itself(tmp_path, change, reason):
    document = coco()
    document["annotations"][0] |= change
    result = found(tmp_path, with_document(document))
    assert result.boxes() == BOXES | {"a.jpg": BOXES["a.jpg"][1:]}
    assert [reason in note for note in result.notes] == [True]


@pytest.mark.parametrize(
    "change", [{"segmentation": [[1, 2, 3]]}, {"segmentation": {"size": 1}}, {"keypoints": [1, 2]}]
)
def test_a_bad_outline_or_pose_leaves_the_box(tmp_path, change):
    document = coco()
    document["annotations"][0] |= change
    result = found(tmp_path, with_document(document))
    assert (result.boxes(), len(result.notes)) == (BOXES, 1)


def test_a_file_that_joins_splits_leaks_nothing(tmp_path):
    files = PICTURES | {"trainval.json": coco_json(), "val.json": coco_json({"b": SCENES["b"]})}
    result = found(tmp_path, files)
    assert result.keys() == {"train": ["a.jpg", "c.jpg"], "validation": ["b.jpg"]}
    assert result.set_aside == {}


def test_the_folders_of_one_file_give_its_splits(tmp_path):
    scenes = {"train/a": SCENES["a"], "val/b": SCENES["b"]}
    result = found(tmp_path, photos("{}.jpg", scenes) | {"labels.json": coco_json(scenes)})
    assert result.keys() == {"train": ["train/a.jpg"], "validation": ["val/b.jpg"]}


def test_loose_entries_are_read(tmp_path):
    document = coco()
    document["categories"].insert(0, {"id": 0, "name": "pets", "supercategory": "none"})
    document["categories"][1]["supercategory"] = "pets"
    document["images"][0] |= {"id": "first", "width": None}
    first, second, _ = document["annotations"]
    first |= {"image_id": "first", "bbox": [], "segmentation": [4, 2, 20, 2, 20, 10], "id": "x"}
    second |= {"image_id": "first", "bbox": ["10", "5", 30, 15], "attributes": {"age": 1.5}}
    document["annotations"].append({"image_id": 77, "category_id": 3, "bbox": [1, 1, 2, 2]})
    result = found(tmp_path, with_document(document))
    assert result.features["objects"]["label"].names == ["cat", "dog"]
    assert result.boxes() == BOXES | {"a.jpg": BOXES["a.jpg"][::-1]}
    objects = result.splits["train"]["a.jpg"]["objects"]
    assert (objects["id"], objects["attributes"]) == (["1", "x"], [b'{"age": 1.5}', b"{}"])
    assert list(result.set_aside) == ["labels.json, image 77"]
    make(result.dataset, tmp_path / "data")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("indent", [None, 1])
def test_the_stream_gives_what_json_does_wherever_its_window_ends(monkeypatch, encoding, indent):
    document = {"n": 12345.5e30, "images": [{"é": [1, {"b": "]},"}]}, {}, 123456], "e": [], "i": {}}
    data = json.dumps(document, indent=indent, ensure_ascii=False).encode(encoding)
    for window in range(1, 40):
        monkeypatch.setattr(json_stream, "_WINDOW", window)
        assert list(json_stream.elements(io.BytesIO(data), "x", None)) == [
            ("images", {"é": [b"1", {"b": "]},"}]}),
            ("images", {}),
            ("images", b"123456"),
        ]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (coco_json()[:-40], "is not valid JSON"),
        (coco_json() * 2, "more follows"),
        (coco_json().replace(b"cat", b"c\xe9t"), "encoding=cp1252"),
        (coco_json()[:-1] + b', "info": ' + b"[" * 100_000, "nested too deeply"),
        (coco_json().replace(b'"id": 1, "file', b'"id": 0, "file'), "two images have the id 0"),
        (coco_json({"z": []}), "names no picture"),
    ],
    ids=range(6),
)
def test_a_damaged_file_is_refused(tmp_path, data, problem):
    with pytest.raises(SourceError, match=problem):
        found(tmp_path, PICTURES | {"labels.json": data})


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_run_lengths_are_those_of_pycocotools():
    random = np.random.default_rng(0)
    for share in (0, 0.01, 0.5, 1):
        mask = random.random((37, 53)) < share
        theirs = coco_mask.encode(np.asfortranarray(mask, np.uint8))
        assert np.array_equal(rle.decode(theirs | {"counts": theirs["counts"].decode()}), mask)
        assert coco_mask.frPyObjects(rle.encode(mask), 37, 53) == theirs


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_real_sample_is_as_tfds_and_pycocotools_read_it(tmp_path, shared_data):
    from tensorflow_datasets.object_detection import coco as stock

    archive = shared_data / "coco/coco_val2017.tar.gz"
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    built = make(resolve(archive), tmp_path / "data")
    ours = {e["image/filename"].decode(): e for e in stock_examples(built.folder, "validation")}
    builder = stock.Coco(config="2017", data_dir=tmp_path / "tfds")
    kind, features = stock.AnnotationType.BBOXES, builder.info.features
    theirs = dict(builder._generate_examples(tmp_path, tmp_path, "val2017", kind, None))
    instances, people = (
        COCO(tmp_path / f"annotations/{name}_val2017.json")
        for name in ("instances", "person_keypoints")
    )
    captions = json.loads((tmp_path / "annotations/captions_val2017.json").read_bytes())
    assert ours.keys() == theirs.keys()
    assert len(ours) == 50
    for name, example in ours.items():
        objects, image_id = example["objects"], theirs[name]["image/id"]
        assert example["image/id"] == image_id
        for column, values in features["objects"].encode_example(theirs[name]["objects"]).items():
            assert np.array_equal(objects[column].ravel(), np.ravel(values)), column
        columns = (objects[column] for column in ("id", "segmentation", "keypoints"))
        for key, outline, points in zip(*columns, strict=True):
            mask = instances.annToMask({"image_id": image_id, "segmentation": json.loads(outline)})
            assert np.array_equal(mask, instances.annToMask(instances.anns[key]))
            assert plain(points.ravel()) == people.anns.get(key, {}).get("keypoints", [0] * 51)
        own = (each for each in captions["annotations"] if each["image_id"] == image_id)
        texts = {each["id"]: each["caption"].encode() for each in own}
        assert dict(zip(*map(example["captions"].get, ("id", "text")), strict=True)) == texts
