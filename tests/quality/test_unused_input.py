"""One class, and many files that were left out, block only where they cannot be meant."""

import pytest

from shardwright import Skip, features
from support.detection import coco_json, each, photos, xml
from support.packing import pack
from support.quality_data import built, found_by, patch_features, patches, unmet, validated
from support.toys import make

PETS = photos("{}.jpg", ["cat/a", "cat/b", "dog/c", "dog/d"])
COCO = photos("train/{}.jpg") | {"train.json": coco_json()}
ROWS = b"file_name,label\na.jpg,x\nb.jpg,y\nc.jpg,y\n"
TABLE = photos("train/{}.jpg") | {"train/metadata.csv": ROWS}
VOC = photos("JPEGImages/{}.jpg") | each("Annotations/{}.xml", xml)


def junk(pattern):
    return {pattern.format(name): b"junk" for name in ("cat/w", "cat/x", "dog/y", "dog/z")}


def built_from(tmp_path, files, **options):
    return make(str(pack(tmp_path / "input", files, "folder")), tmp_path / "data", option=options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "options", "share"),
    [
        (PETS | junk("{}.cr2"), {"layout": "label"}, 0.5),
        (PETS | junk("{}.xml"), {"layout": "label"}, 0),
        (PETS | {name[:-3] + "cr2": b"raw" for name in PETS}, {"layout": "label"}, 0),
        (PETS | dict.fromkeys(["README.md", "LICENSE", "cat/.DS_Store"], b"x"), {}, 0),
        (COCO | photos("train/{}.jpg", "xyz"), {}, 0.5),
        (COCO | photos("unlabeled2017/{}.jpg", "xyz"), {}, 0),
        (TABLE | photos("train/{}.jpg", "xyz"), {}, 0.5),
        (TABLE | photos("extra/{}.jpg", "xyz") | junk("{}.py"), {}, 0),
        (VOC | {"ImageSets/Main/train.txt": b"a\n"}, {}, 0),
    ],
)
def test_which_skipped_files_count(tmp_path, files, options, share):
    found = found_by("notes", built_from(tmp_path, files, **options).folder)
    assert found.values[(), "skipped_examples_share"] == share


@pytest.mark.slow
def test_one_class_with_half_its_files_skipped_blocks(tmp_path):
    files = photos("cat/{}.jpg", "abcd") | junk("{}.cr2")
    folder = built_from(tmp_path, files, layout="label").folder
    blocking = [check.name for check in validated(folder).with_status("failed")]
    assert blocking == ["skip_limit", "several_classes"]


@pytest.mark.slow
def test_what_a_definition_skips_and_a_constant_side_label_do_not_block(tmp_path):
    train = {key: example | {"site": 0} for key, example in patches(8, 1)["train"].items()}
    train |= {f"{n}.jpg": Skip("it is a draft") for n in range(8)}
    stated = patch_features() | {"site": features.ClassLabel(names=["here"])}
    report = validated(built(tmp_path, {"train": train}, stated))
    assert (report.passed, unmet(report).keys()) == (True, {"few_skipped"})
