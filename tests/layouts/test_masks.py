import numpy as np
import pytest
from PIL import Image

from shardwright.errors import SourceError
from shardwright.layouts import masks as masks_layout
from shardwright.layouts.listing import list_input
from shardwright.layouts.options import Options
from support.detection import encoded, found, photo, photos
from support.oracle import stock_examples
from support.packing import pack
from support.toys import make, stored_examples

NUMBERS = np.random.default_rng(0).integers(3, size=(20, 40), dtype=np.uint8)
COLOURS = np.array([(0, 0, 0), (128, 64, 128), (70, 70, 70)], np.uint8)


def pairs(mask, pictures="images/{}.jpg", masks="masks/{}.png"):
    return photos(pictures, "123") | {masks.format(name): mask for name in "123"}


def with_palette(numbers):
    image = Image.fromarray(numbers).convert("P")
    image.putpalette(COLOURS.tobytes())
    return image


@pytest.mark.parametrize(
    ("pictures", "masks", "split"),
    [
        ("val/images/{}.png", "val/masks/{}.png", "validation"),
        ("images/training/{}.jpg", "annotations/training/{}.png", "train"),
        ("img_dir/test/{}.jpg", "ann_dir/test/{}.png", "test"),
        ("train/{}.png", "trainannot/{}.png", "train"),
        ("train/{}.jpg", "train_masks/{}_mask.gif", "train"),
        ("valid/{}.jpg", "valid/{}_mask.png", "validation"),
        ("cells/img_{}.png", "labels/mask_{}.png", "train"),
        ("images/{}.jpg", "annotations/trimaps/{}.png", "train"),
        (
            "leftImg8bit/val/ulm/{}_leftImg8bit.png",
            "gtFine/val/ulm/{}_gtFine_labelIds.png",
            "validation",
        ),
    ],
)
def test_the_usual_arrangements_are_recognised(tmp_path, pictures, masks, split):
    result = found(tmp_path, pairs(encoded(NUMBERS), pictures, masks))
    assert {name: len(keys) for name, keys in result.keys().items()} == {split: 3}
    assert result.dataset.supervised_keys == ("image", "segmentation_mask")
    assert (result.set_aside, result.skipped) == ({}, {})


@pytest.mark.parametrize(
    "classes", [("mask", "no_mask"), ("face", "mask"), ("with_mask", "without")]
)
def test_classes_that_speak_of_masks_are_not_claimed(tmp_path, classes):
    files = photos(classes[0] + "/{}.jpg") | photos(classes[1] + "/{}.jpg")
    assert not masks_layout.claims(list_input({None: pack(tmp_path, files, "folder")}), Options())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mask", "table", "numbers"),
    [
        (encoded(with_palette(NUMBERS)), {}, NUMBERS),
        (encoded(NUMBERS * np.uint16(1000)), {}, NUMBERS * np.uint16(1000)),
        (
            encoded(np.dstack([NUMBERS] * 3)),
            {"_classes.csv": b"Pixel Value, Class\n0, sky\n1, road\n2, wall"},
            NUMBERS,
        ),
        (
            encoded(COLOURS[NUMBERS]),
            {"labelmap.txt": b"# label:color_rgb\nsky:0,0,0::\nroad:128,64,128::\nwall:70,70,70::"},
            NUMBERS,
        ),
        (
            encoded(COLOURS[NUMBERS]),
            {"class_dict.csv": b"name,r,g,b\nsky,0,0,0\nroad, 128, 64, 128\nwall,70,70,70"},
            NUMBERS,
        ),
    ],
    ids=range(5),
)
def test_class_numbers_are_kept(tmp_path, mask, table, numbers):
    result = found(tmp_path, pairs(mask) | table)
    assert result.features["segmentation_mask"].names == ["sky", "road", "wall"] * len(table)
    for example in stored_examples(make(result.dataset, tmp_path / "data").folder, "train"):
        assert np.array_equal(example["segmentation_mask"][..., 0], numbers)


def test_colours_need_a_table(tmp_path):
    with pytest.raises(SourceError, match=r"hold colours.*labelmap\.txt"):
        found(tmp_path, pairs(encoded(COLOURS[NUMBERS])))


@pytest.mark.slow
def test_what_does_not_pair_is_accounted_for_and_stock_tfds_reads_the_rest(tmp_path):
    files = pairs(encoded(NUMBERS), "train/images/{}.jpg", "train/masks/{}.png") | {
        "train/masks/2.png": encoded(NUMBERS[1:]),
        "train/images/4.jpg": photo(4),
        "train/masks/5.png": encoded(NUMBERS),
        "test/images/6.jpg": photo(6),
        "cover.jpg": photo(7),
    }
    result = found(tmp_path, files, "gz")
    assert result.keys() == {"train": ["1.jpg", "3.jpg"], "test": ["6.jpg"]}
    assert sorted(result.set_aside) == ["2.jpg", "4.jpg", "train/masks/5.png"]
    assert list(result.skipped) == ["cover.jpg"]
    examples = stock_examples(make(result.dataset, tmp_path / "data").folder, "train+test")
    assert sorted((e["has_mask"], e["segmentation_mask"].max()) for e in examples) == [
        (False, 255),
        (True, 2),
        (True, 2),
    ]
