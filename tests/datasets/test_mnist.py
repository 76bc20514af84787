import struct

import numpy as np
import pytest

import shardwright
from shardwright.api import build
from shardwright.errors import SourceError
from shardwright.options import Options
from support.packing import put
from support.stock_builds import assert_same_metadata, build_with_tfds, columns

pytestmark = pytest.mark.slow


def assert_same_as_tfds(name, mirror, counts, tmp_path):
    options = Options(
        data_dir=str(tmp_path / "ours"), mirror=[str(mirror)], offline=True, split=list(counts)
    )
    ours = build(name, options).folder
    theirs = build_with_tfds(name, tmp_path / "theirs", downloads=mirror, splits=counts)
    assert_same_metadata(ours, theirs)
    for split, count in counts.items():
        # Each reads what the other wrote.
        found = columns(ours, split)
        assert found["image"].shape == (count, 28, 28, 1)
        np.testing.assert_equal(found, shardwright.load(theirs, split=split, batch_size=-1))


def test_the_mnist_test_split_is_as_in_tfds(shared_data, tmp_path):
    assert_same_as_tfds("mnist", shared_data / "mnist", {"test": 10_000}, tmp_path)


def test_all_of_fashion_mnist_is_as_in_tfds(fashion_mirror, tmp_path):
    assert_same_as_tfds(
        "fashion_mnist", fashion_mirror, {"train": 60_000, "test": 10_000}, tmp_path
    )


def build_look_alike(folder, images, labels, name="mine"):
    put(folder / "t10k-images-idx3-ubyte.gz", images)
    put(folder / "t10k-labels-idx1-ubyte.gz", labels)
    options = Options(mirror=[str(folder)], offline=True, split=["test"], as_name=name, workers=1)
    return build("mnist", options).folder


IMAGES = struct.pack(">4I", 0x803, 3, 28, 28) + bytes(3 * 784)
LABELS = struct.pack(">2I", 0x801, 3) + bytes([7, 8, 9])


def test_other_files_need_another_name(tmp_path):
    with pytest.raises(SourceError, match="--as NAME"):
        build_look_alike(tmp_path, IMAGES, LABELS, None)
    assert sorted(columns(build_look_alike(tmp_path, IMAGES, LABELS), "test")["label"]) == [7, 8, 9]


@pytest.mark.parametrize(
    ("images", "labels", "words"),
    [
        (IMAGES[:-1], LABELS, "states 3 items, and holds fewer"),
        (IMAGES + b"x", LABELS, "states 3 items, and holds more"),
        (LABELS, LABELS, "not an IDX file"),
        (IMAGES, struct.pack(">2IB", 0x801, 1, 0), "3 images, and .* 1 labels"),
    ],
    ids=["short", "long", "swapped", "unpaired"],
)
def test_broken_files_are_explained(tmp_path, images, labels, words):
    with pytest.raises(SourceError, match=words):
        build_look_alike(tmp_path, images, labels)
