"""Each planted box is found in any format, and the statistics are those of the boxes.

`CheckedBoxes` stores any box, as other writers of the format may.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from shardwright import features
from shardwright.layouts.detection.columns import CheckedBoxes
from shardwright.quality import stored_values
from shardwright.quality.report import markdown
from support.detection import coco_json, photo, photos
from support.packing import pack
from support.quality_data import built, found_by, unmet, validated
from support.toys import make

HEIGHT, WIDTH = 100, 200
ROW = ("train", "objects/bbox")
#: A class, and a box's top, left, bottom and right in pixels.
CAT, DOG = ("cat", 10, 20, 50, 120), ("dog", 0, 0, 100, 50)
SCENES = {
    "both": [CAT, DOG, ("dog", *CAT[1:])],
    "none": [],
    "flat": [("cat", 30, 20, 30, 120)],
    "inverted": [CAT, ("cat", 50, 20, 10, 120)],
    "far": [("cat", 10, 20, 50, 260)],
    "over": [("cat", 10, 101, 50, 201)],
    "speck": [("dog", 7, 7, 9, 9), ("dog", 7, 7, 12, 12)],
    "twice": [CAT, DOG, CAT],
    "nan": [("cat", np.nan, 20, 50, 120)],
}
FORMATS = {
    "REL_YXYX": lambda t, le, b, r: (t / HEIGHT, le / WIDTH, b / HEIGHT, r / WIDTH),
    "REL_XYXY": lambda t, le, b, r: (le / WIDTH, t / HEIGHT, r / WIDTH, b / HEIGHT),
    "YXYX": lambda *edges: edges,
    "XYXY": lambda t, le, b, r: (le, t, r, b),
    "XYWH": lambda t, le, b, r: (le, t, r - le, b - t),
}


def scenes(folder, chosen, box, write=None):
    write = write or FORMATS[box.bbox_format or "REL_YXYX"]
    objects = {"bbox": box, "label": features.ClassLabel(names=["cat", "dog"])}
    train = {
        key: {
            "image": photo(key, (HEIGHT, WIDTH)),
            "objects": [{"label": label, "bbox": write(*edges)} for label, *edges in scene],
        }
        for key, scene in chosen.items()
    }
    stated = {"image": features.Image(), "objects": features.Sequence(objects)}
    return built(folder, {"train": train}, stated)


@pytest.mark.slow
@pytest.mark.parametrize("form", [*FORMATS, None])
def test_faults_and_statistics_in_each_format(tmp_path, monkeypatch, form):
    monkeypatch.setattr(stored_values, "_ROWS_PER_BATCH", 1 if form else 4)
    found = found_by("boxes", scenes(tmp_path, SCENES, CheckedBoxes(bbox_format=form)))
    assert found.keys == {
        "bad_boxes": {"flat", "inverted", "far", "over", "nan"},
        "tiny_boxes": {"speck"},
        "repeated_boxes": {"twice"},
    }
    expected = {"boxes": 14, "boxes_per_example": 14 / 9, "unusable_boxes_share": 4 / 14}
    expected |= {"box_width": 0.5, "box_height": 0.4, "box_area": 0.2, "box_aspect": 2.5}
    assert {name: found.values[ROW, name] for name in expected} == pytest.approx(expected)
    classes = [row[:3] for row in found.result.blocks[-1].rows]
    assert classes == [["cat", "5", "4"], ["dog", "5", "3"]]


@pytest.mark.slow
def test_bad_boxes_block_a_version_that_tfds_built(tmp_path):
    folder = scenes(tmp_path, SCENES, CheckedBoxes())
    shutil.rmtree(Path(folder, "quality"))
    Path(folder, "shardwright.json").unlink()
    report = validated(folder)
    assert [check.name for check in report.with_status("failed")] == ["bad_box_limit"]
    assert unmet(report).keys() >= {"no_bad_boxes", "no_tiny_boxes", "no_repeated_boxes"}
    assert "2 with no area; 1 ending before they start; 2 reaching" in markdown.render(report)


def test_a_definition_keeps_a_picture_whose_box_is_a_pixel_over(tmp_path):
    chosen = {key: SCENES[key] for key in ("both", "over", "flat")}
    found = found_by("boxes", scenes(tmp_path, chosen, features.BBoxFeature()))
    assert (found.values[ROW, "boxes"], found.values[ROW, "clipped_boxes"]) == (5, 1)
    assert found.keys == {"bad_boxes": {"flat"}}


def test_pixels_in_no_stated_format_are_not_judged(tmp_path):
    box = features.BBoxFeature(bbox_format=None)
    found = found_by("boxes", scenes(tmp_path, {"a": [CAT]}, box, FORMATS["XYWH"]))
    assert not found.values
    assert "states no bbox_format" in found.result.blocks[0].text


def test_padding_and_a_box_that_stays_through_a_video_are_no_fault(tmp_path):
    box, single = (0.1, 0.1, 0.5, 0.5), features.BBoxFeature()
    stated = {"padded": features.Sequence(single, 3), "track": features.Sequence(single)}
    example = {"padded": [box, (0, 0, 0, 0), (0, 0, 0, 0)], "track": [box, box], "one": box}
    example, stated = example | {"none": (0, 0, 0, 0)}, stated | {"one": single, "none": single}
    found = found_by("boxes", built(tmp_path, {"train": {0: example}}, stated))
    assert not found.keys
    assert [found.values[("train", path), "boxes"] for path in example] == [1, 2, 1, 0]


@pytest.mark.slow
def test_a_layout_of_one_class_passes_and_reports_what_it_clipped_and_dropped(tmp_path):
    good = ("cat", 4, 2, 20, 10)
    drawn = {"a": [good, ("cat", 10, 5, 41, 20)], "b": [good, ("cat", 3, 3, 3, 9)], "c": []}
    source = pack(tmp_path / "cats", photos("{}.jpg") | {"a.json": coco_json(drawn)}, "folder")
    report = validated(make(str(source), tmp_path / "data").folder)
    assert report.passed
    assert unmet(report)["few_dropped_boxes"].observed == "25% in train (objects/bbox)"
    assert "1 clipped to the picture by the build; 1 dropped by" in markdown.render(report)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "warnings"),
    # 50 of COCO's pictures truly lack 32 of its classes.
    [("voc/BCCD.tar.gz", set()), ("coco/coco_val2017.tar.gz", {"every_class_occurs"})],
)
def test_real_annotations_raise_no_false_alarm(tmp_path, shared_data, sample, warnings):
    report = validated(make(str(shared_data / sample), tmp_path).folder, quick=True)
    assert unmet(report).keys() == warnings
