"""Each planted mask is found, and the shares of the classes are those that NumPy counts."""

import numpy as np
import pytest

from shardwright import features
from shardwright.quality.report import markdown
from support.detection import encoded, photo, photos
from support.packing import pack
from support.quality_data import built, found_by, unmet, validated
from support.toys import make

SIZE = (20, 40)
NAMES = ["ground", "road", "tree", "boat"]


def mask(seed, top=3, size=SIZE, dtype=np.uint8):
    return np.random.default_rng(seed).integers(top, size=(*size, 1)).astype(dtype)


def segmented(folder, feature, **splits):
    examples = {
        split: {key: {"image": photo(key), "mask": each} for key, each in masks.items()}
        for split, masks in splits.items()
    }
    return built(folder, examples, {"image": features.Image(), "mask": feature})


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_faults_and_shares(tmp_path, dtype):
    train = {key: mask(seed, dtype=dtype) for seed, key in enumerate(["good", "edged", "stray"])}
    train["edged"][0], train["stray"][3, 3] = 255, 4
    train["small"] = mask(5, size=(20, 39), dtype=dtype)
    train["zeros"], train["void"] = (
        np.full((*SIZE, 1), n, dtype) for n in (0, np.iinfo(dtype).max)
    )
    train["all road"] = np.ones((*SIZE, 1), dtype)
    feature = features.LabeledImage(labels=NAMES, dtype=dtype)
    folder = segmented(tmp_path, feature, train=train, test={"boats": mask(9, 4, dtype=dtype)})
    found = found_by("masks", folder)
    assert found.keys == {"empty_masks": {"zeros", "void"}, "bad_masks": {"small", "stray"}}
    counts = np.bincount(np.concatenate([each.ravel() for each in train.values()]))[:4]
    shares = [found.values[("train", "mask", name), "pixel_share"] for name in NAMES]
    assert shares == pytest.approx(counts / counts.sum())
    assert [found.values[(s, "mask"), "absent_mask_classes"] for s in ("train", "test")] == [1, 0]


@pytest.mark.slow
def test_what_blocks(tmp_path):
    train = {"stray": mask(0, 9), "small": mask(1, size=(10, 20)), "zeros": mask(2, 1)}
    report = validated(segmented(tmp_path, features.LabeledImage(labels=NAMES), train=train))
    blocking = {check.name: check.offenders for check in report.with_status("failed")}
    assert blocking == {"valid_masks": ["train: stray"], "misfit_mask_limit": ["train: small"]}
    assert unmet(report)["no_empty_masks"].offenders == ["train: zeros"]
    assert "| ground |" in markdown.render(report)


@pytest.mark.slow
@pytest.mark.parametrize("channels", [1, 3])
def test_a_plain_image_that_is_named_as_a_mask(tmp_path, channels):
    train = {"drawn": mask(0, 2).repeat(channels, 2) * 255, "zeros": mask(0, 1).repeat(channels, 2)}
    folder = segmented(tmp_path, features.Image(shape=(None, None, channels)), train=train)
    found = found_by("masks", folder)
    assert (found.keys, found.values[(), "undrawn_masks"]) == ({"empty_masks": {"zeros"}}, 0)
    assert ((("train", "mask", "255"), "pixel_share") in found.values) == (channels == 1)


def test_masks_in_a_sequence_and_of_a_stated_size(tmp_path):
    train = {"hidden": [mask(0), mask(0, 1)], "none": [], "wide": [mask(1), mask(1, size=(20, 41))]}
    feature = features.Sequence(features.LabeledImage(labels=None))
    assert found_by("masks", segmented(tmp_path, feature, train=train)).keys == {
        "bad_masks": {"wide"}
    }
    coarse = features.LabeledImage(labels=3, shape=(5, 10, 1))
    found = found_by(
        "masks", segmented(tmp_path / "coarse", coarse, train={"a": mask(0, 1, (5, 10))})
    )
    assert (found.keys, found.values[(), "undrawn_masks"]) == ({"empty_masks": {"a"}}, 1)


@pytest.mark.slow
def test_a_test_split_without_masks_is_no_fault(tmp_path):
    files = photos("train/images/{}.jpg") | photos("test/images/{}.jpg", "xy")
    files |= {f"train/masks/{name}.png": encoded(mask(0)[..., 0]) for name in "abc"}
    source = pack(tmp_path / "roads", files | {"classes.txt": b"ground\nroad\ntree\n"}, "folder")
    found = found_by("masks", make(str(source), tmp_path / "data").folder)
    assert not found.keys
    absent = {
        row: n for (row, column), n in found.values.items() if column == "absent_mask_classes"
    }
    assert absent == {("train", "segmentation_mask"): 0}
