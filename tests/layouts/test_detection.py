"""What holds for COCO, VOC, YOLO and masks alike."""

import json
import random

import numpy as np
import pytest

from shardwright.errors import SourceError, StorageError, UsageError
from shardwright.features import Tensor
from shardwright.features.base import Context
from shardwright.layouts import coco as coco_layout
from shardwright.layouts.detection import rle
from shardwright.layouts.detection.columns import Integers
from shardwright.layouts.detection.files import Input
from shardwright.stores import store_for
from support.detection import (
    BOXES,
    CLASSES,
    SCENES,
    Found,
    coco,
    coco_json,
    each,
    encoded,
    found,
    photo,
    photos,
    txt,
    xml,
)
from support.own_data import resolve
from support.packing import pack
from support.toys import make, stored_examples, tree

LAYOUTS = ("coco", "voc", "yolo")


def annotations(layout, scenes=SCENES, size=(20, 40)):
    if layout == "coco":
        return {"labels.json": coco_json(scenes, size=size)}
    if layout == "voc":
        return each("labels/{}.xml", lambda objects: xml(objects, size), scenes)
    labels = each("labels/{}.txt", lambda objects: txt(objects, size), scenes)
    return labels | {"classes.txt": "\n".join(CLASSES).encode()}


def written(layout, scenes=SCENES):
    return photos("images/{}.jpg", scenes) | annotations(layout, scenes)


def in_two_folders(layout, first, second):
    parts = {first: {"a": SCENES["a"]}, second: {"b": SCENES["b"]}}
    files = {
        f"{folder}/{name}": data
        for folder, scenes in parts.items()
        for name, data in written(layout, scenes).items()
        if name != "classes.txt"
    }
    return files | {"classes.txt": "\n".join(CLASSES).encode()}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("first", "second", "split"),
    [
        ("train", "holdout", "holdout"),
        ("train", "Evaluation", "evaluation"),
        ("entrenamiento", "prueba", "test"),
        ("训练集", "验证集", "validation"),
    ],
)
def test_rarer_names_of_splits_are_kept_out_of_train(tmp_path, layout, first, second, split):
    result = found(tmp_path, in_two_folders(layout, first, second))
    pictures = {name: list(result.boxes(name)) for name in result.splits}
    assert pictures == {"train": ["a.jpg"], split: ["b.jpg"]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pictures_of_no_split_join_a_train_split_only_when_asked(tmp_path, layout):
    folder = pack(tmp_path / "input", in_two_folders(layout, "train", "hard"), "folder")
    with pytest.raises(SourceError, match=f"hard/labels.* is in no split.*layout={layout}"):
        Found(folder)
    assert len(Found(folder, layout=layout).splits["train"]) == 2
    assert len(found(tmp_path / "other", in_two_folders(layout, "day1", "day2")).splits) == 1


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_packing_gives_the_same_boxes(tmp_path, layout):
    trees = []
    for kind in ("folder", "tar", "zip"):
        top = "" if kind == "folder" else "test_set/"
        result = found(tmp_path / kind, {top + n: d for n, d in written(layout).items()}, kind)
        assert result.boxes() == BOXES
        assert result.dataset.uses_spans == (kind != "zip")
        trees.append(tree(make(result.dataset, tmp_path / kind / "data").folder))
    assert trees[0] == trees[1] == trees[2]


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_bucket_gives_the_same_boxes(tmp_path, gcs, layout):
    for name, data in written(layout).items():
        store_for(gcs.root).write(f"{gcs.root}/pets/{name}", data)
    result = Found(f"{gcs.root}/pets")
    assert (result.boxes(), result.dataset.changed_file()) == (BOXES, None)


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_clipped_and_dropped_boxes_are_in_the_notes_of_the_build(tmp_path, layout):
    scenes = SCENES | {"b": [("dog", -1, 0, 8, 4), ("cat", 5, 5, 5, 9)]}
    result = found(tmp_path, written(layout, scenes))
    assert result.boxes() == BOXES
    files = tree(make(result.dataset, tmp_path / "data").folder)
    notes = b"".join(data for name, data in files.items() if "notes" in name)
    assert (notes.count(b"box was clipped"), notes.count(b"dropped: its box has no area")) == (1, 1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_fractions_and_classes_apply(tmp_path, layout):
    files = written(layout, {f"p{n}": SCENES["a"] for n in range(12)})
    result = found(tmp_path, files, splits="train:0.5,test:0.5", classes="dog,hen,cat")
    assert [bool(keys) for keys in result.keys().values()] == [True, True]
    assert result.features["objects"]["label"].names == ["dog", "hen", "cat"]
    assert all(boxes == BOXES["a.jpg"] for boxes in result.boxes("test").values())
    with pytest.raises(SourceError, match="not among the stated classes: 'cat'"):
        found(tmp_path, files, classes="dog")


@pytest.mark.slow
def test_renamed_pictures_keep_the_splits_of_the_last_version(tmp_path):
    kept = []
    for prefix in ("old", "new"):
        scenes = {f"{prefix}{n}": SCENES["a"] for n in range(10)}
        pictures = {f"images/{prefix}{n}.jpg": photo(n) for n in range(10)}
        path = pack(tmp_path / prefix, pictures | annotations("voc", scenes), "folder")
        folder = make(resolve(path, splits="train:0.5,test:0.5"), tmp_path / "data").folder
        kept.append(sorted(e["image/filename"][3:] for e in stored_examples(folder, "test")))
    assert (kept[0], folder[-5:]) == (kept[1], "1.1.0")


def test_fractions_do_not_undo_stated_splits(tmp_path):
    files = {f"{split}/{n}": d for split in ("train", "val") for n, d in written("voc").items()}
    with pytest.raises(UsageError, match="already in several splits"):
        found(tmp_path, files, splits="train:0.5,test:0.5")


def test_two_layouts_in_one_folder_need_a_choice(tmp_path):
    files = written("voc") | annotations("yolo")
    with pytest.raises(SourceError, match=r"voc and yolo\. Choose one"):
        found(tmp_path, files)
    assert found(tmp_path, files, layout="yolo").boxes() == BOXES


@pytest.mark.slow
@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_geometry_follows_a_picture_that_is_turned(tmp_path, orientation):
    mask = np.zeros((20, 40), np.uint8)
    mask[2:10, 4:20] = 1
    scene = {"a": [("cat", 4, 2, 20, 10)] * 2}
    document = coco(scene, "{}.png")
    document["annotations"][0] |= {"segmentation": [[4, 2, 20, 2, 20, 10]], "keypoints": [4, 2, 2]}
    document["annotations"][1] |= {"segmentation": rle.encode(mask > 0)}
    inputs = {
        "coco": {"labels.json": json.dumps(document).encode()},
        "voc": annotations("voc", scene) | {"SegmentationClass/a.png": encoded(mask)},
        "yolo": annotations("yolo", scene),
    }
    for layout, files in inputs.items():
        files["a.png"] = encoded(mask * 255, orientation=orientation)
        options = {"drawn_on": "stored"} if layout == "yolo" else {}
        built = make(found(tmp_path / layout, files, **options).dataset, tmp_path / layout / "out")
        (example,) = stored_examples(built.folder, "train")
        bright, objects = example["image"][..., 0] > 0, example["objects"]
        rows, columns = bright.nonzero()
        edges = [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1]
        assert np.allclose(objects["bbox"][0] * np.tile(bright.shape, 2), edges, atol=1e-3)
        if layout == "voc":
            assert np.array_equal(example["segmentation_mask"][..., 0], bright)
        if layout == "coco":
            (polygon,), runs = map(json.loads, objects["segmentation"])
            assert (set(polygon[1::2]), set(polygon[::2])) == (set(edges[::2]), set(edges[1::2]))
            assert np.array_equal(rle.decode(runs), bright)
            x, y, _ = objects["keypoints"][0, 0].astype(int)
            assert (y in (rows.min(), rows.max()), x in (columns.min(), columns.max())) == (
                True,
                True,
            )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_boxes_that_were_drawn_on_the_upright_picture_stay(tmp_path, layout):
    sideways = encoded(np.zeros((40, 20, 3), np.uint8), "JPEG", orientation=6)
    assert found(tmp_path, written(layout) | {"images/a.jpg": sideways}).boxes() == BOXES


@pytest.mark.parametrize("layout", ["coco", "voc"])
def test_a_resized_picture_keeps_its_boxes_unless_its_shape_differs(tmp_path, layout):
    changed = {"images/a.jpg": photo(size=(10, 20)), "images/b.jpg": photo(size=(40, 20))}
    result = found(tmp_path, written(layout) | changed)
    assert result.boxes() == {"a.jpg": BOXES["a.jpg"], "c.jpg": []}
    assert list(result.set_aside.values()) == ["it is 20 x 40, but was annotated as 40 x 20"]


def test_a_link_that_leaves_the_folder_is_noted(tmp_path):
    folder = pack(tmp_path / "set", written("voc"), "folder")
    (tmp_path / "set/images/a.jpg").rename(tmp_path / "a.jpg")
    (tmp_path / "set/images/a.jpg").symlink_to(tmp_path / "a.jpg")
    assert ["leaves the input folder" in note for note in Found(folder).notes] == [True]


def test_large_annotations_are_read_once_until_they_change(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(Input, "is_costly", True)
    first = found(tmp_path, written("coco"))
    with monkeypatch.context() as patch:
        patch.setattr(coco_layout, "_collect", None)
        again = Found(tmp_path / "input")
    assert (again.boxes(), again.dataset.stamp()) == (BOXES, first.dataset.stamp())
    changed = found(tmp_path, annotations("coco", SCENES | {"b": []}))
    assert (changed.boxes()["b.jpg"], first.dataset.changed_file()) == (
        [],
        f"{tmp_path}/input/labels.json",
    )
    (cache,) = (tmp_path / "cache/shardwright/annotations").iterdir()
    cache.write_bytes(bytes(20) + cache.read_bytes()[20:])
    with pytest.raises(StorageError, match="damaged"):
        Found(tmp_path / "input")
    assert Found(tmp_path / "input").boxes() == changed.boxes()


@pytest.mark.slow
@pytest.mark.parametrize("layout", [*LAYOUTS, "masks"])
@pytest.mark.parametrize("seed", range(4))
def test_everything_found_is_stored_set_aside_or_skipped(tmp_path, layout, seed):
    draw = random.Random(f"{layout} {seed}")
    boxes = [*SCENES["a"], ("cat", -1, 0, 9, 9), ("cat", 9, 9, 9, 9), ("dog", 0, 0, 99, 9)]
    scenes = SCENES | {f"p{n}": draw.choices(boxes, k=draw.randrange(4)) for n in range(12)}
    annotated = {name: s for name, s in scenes.items() if name in SCENES or draw.random() < 0.8}
    present = [name for name in scenes if name in SCENES or draw.random() < 0.8]
    files = {f"images/{n}.jpg": draw.choice([photo(n)] * 6 + [b"", b"?"]) for n in present}
    files |= photos("images/{}.jpg") | {f"notes{n}.md": b"x" for n in range(draw.randrange(3))}
    if layout == "masks":
        files |= each("masks/{}.png", lambda _: encoded(np.zeros((20, 40), np.uint8)), annotated)
    else:
        files |= annotations(layout, annotated)
    path = pack(tmp_path / "input", files, draw.choice(["folder", "tar", "gz", "zip"]))
    folder = make(resolve(path, layout=layout), tmp_path / "data").folder
    lines = b"".join(data for name, data in tree(folder).items() if "notes" in name).splitlines()
    notes = list(map(json.loads, lines))
    left_out = [note["key"] for note in notes if note["kind"] in ("set_aside", "skipped")]
    examples = stored_examples(folder, "train")
    stored = [(e.get("file_name") or e["image/filename"]).decode() for e in examples]
    stems = sorted(name.rpartition("/")[2].partition(".")[0] for name in (*stored, *left_out))
    assert stems == sorted({*present, *annotated, *(n[:-3] for n in files if n.endswith(".md"))})
    if layout != "masks":
        dropped = sum("was dropped" in note["reason"] for note in notes)
        kept = sum(len(example["objects"]["label"]) for example in examples)
        assert kept + dropped == sum(len(annotated.get(name[:-4], ())) for name in stored)


@pytest.mark.parametrize(
    ("values", "dtype"), [([7, 2**40, -1], np.int64), ([True, False], np.bool_), ([], np.int64)]
)
def test_short_columns_are_stored_and_measured_as_tensors_are(values, dtype):
    ours, general = Integers(dtype), Tensor(shape=(), dtype=dtype)
    (stored,), measured = ours.encode_many(values, Context(None))
    (expected,), expected_measures = general.encode_many(values, Context(None))
    assert np.array_equal(stored, expected)
    assert (measured, ours.to_json()) == (pytest.approx(expected_measures), general.to_json())
