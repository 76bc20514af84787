"""The option resize."""

import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from shardwright import api, features
from shardwright.errors import SetAside
from shardwright.features.images import png
from shardwright.layouts.derived import pictures
from shardwright.layouts.detection import rle
from shardwright.progress import silent
from support.derived import by_key, photo
from support.detection import coco, photos
from support.packing import pack


@pytest.mark.slow
@given(
    st.integers(1, 300), st.integers(1, 300), st.integers(1, 120), st.sampled_from(["JPEG", "PNG"])
)
def test_a_picture_is_close_to_pillows_and_never_enlarged(height, width, side, kind):
    data, leaf = photo(0, (height, width), kind), features.Image()
    small, old = pictures.resize(leaf, data, side, is_mask=False)
    assert old == (height, width)
    if min(old) <= side:
        assert small is data
        return
    ours = Image.open(io.BytesIO(small))
    assert (ours.format, min(ours.size)) == (kind, side)
    assert abs(max(ours.size) - max(old) * side / min(old)) <= 0.5
    theirs = Image.open(io.BytesIO(data)).resize(ours.size, Image.Resampling.BILINEAR)
    difference = np.asarray(ours.convert("L"), float) - np.asarray(theirs.convert("L"))
    assert np.abs(difference).mean() < 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("side", [37, 64, 90])
def test_fine_stripes_turn_grey(kind, side):
    buffer = io.BytesIO()
    Image.fromarray(np.tile(np.uint8([0, 255]), (256, 128))).save(buffer, kind)
    leaf = features.Image(shape=(None, None, 1))
    small = leaf.decode(pictures.resize(leaf, buffer.getvalue(), side, is_mask=False)[0])
    assert np.abs(small[:, 1:-1] - 127.5).max() < 16


def test_a_cut_file_is_set_aside_and_a_padded_one_is_not():
    data, leaf = photo(0, (200, 300)), features.Image()
    with pytest.raises(SetAside):
        pictures.resize(leaf, data[: len(data) // 2], 50, is_mask=False)
    padded = data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1)
    assert leaf.decode(pictures.resize(leaf, padded, 50, is_mask=False)[0]).shape == (50, 75, 3)


def test_depth_alpha_masks_and_nested_pictures(shelf):
    def halves(left, right, dtype):
        return np.array([[left] * 8 + [right] * 8] * 8, dtype).reshape(8, 16, -1)

    given = {
        "deep": halves([1, 300, 65535], [2, 301, 40000], np.uint16),
        "alpha": halves([9, 8, 7, 0], [1, 2, 3, 200], np.uint8),
        "heat": halves(0.25, -1e6, np.float32),
        "mask": halves(1, 700, np.uint16),
        "grid": halves(3, 90, np.int32),
    }
    stated = {
        name: features.Image(shape=a.shape, dtype=a.dtype)
        for name, a in given.items()
        if name != "grid"
    }
    stated |= {
        "mask": features.LabeledImage(labels=701, dtype=np.uint16),
        "grid": features.Tensor(shape=(8, 16, 1), dtype=np.int32),
        "hidden": features.Image(),
        "steps": features.Dataset({"views": features.Sequence(features.Image()), "n": np.int64}),
    }
    steps = [{"views": [photo(0), tiny := photo(1, (4, 9))], "n": 1}, {"views": [], "n": 2}]
    shelf.parent("all", stated, [given | {"hidden": png.encode(given["alpha"]), "steps": steps}])
    child = shelf.derive("all", resize=4)
    (example,), (stored,) = by_key(child).values(), by_key(child, stored=True).values()
    for name, array in given.items():
        assert (example[name].shape, example[name].dtype) == ((4, 8, array.shape[2]), array.dtype)
        np.testing.assert_array_equal(example[name][:, [0, -1]], array[:4, [0, -1]])
    assert [np.unique(example[name]).tolist() for name in ("mask", "grid")] == [[1, 700], [3, 90]]
    assert child.features["deep"].shape == (4, 8, 3)
    assert stored["hidden"] == stored["alpha"]
    assert [view.shape for view in example["steps"][0]["views"]] == [(4, 5, 3), (4, 9, 3)]
    assert stored["steps"][0]["views"][1] == tiny


def test_what_is_measured_in_pixels_follows(shelf):
    numbers = features.Sequence(np.float32)
    stated = {
        "image": features.Image(),
        **dict.fromkeys(
            ["image/height", "width", "original_width", "leaf_width", "xmin"], np.int64
        ),
        "size": features.Tensor(shape=(2,), dtype=np.int32),
        "box": features.BBoxFeature(bbox_format="XYWH"),
        "face": features.BBoxFeature(),
        **dict.fromkeys(["bbox", "landmarks", "keypoints"], numbers),
        "points": features.Tensor(shape=(1, 3), dtype=np.float32),
    }
    pairs = {
        "image/height": (48, 12), "width": (64, 16), "original_width": (64, 64),
        "leaf_width": (9, 9),
        "xmin": (41, 10), "size": ([64, 48], [16, 12]), "box": ([4, 8, 20, 2], [1, 2, 5, 0.5]),
        "face": ([0, 0, 0.5, 1],) * 2, "bbox": ([8, 4, 16, 12], [2, 1, 4, 3]),
        "landmarks": ([0.5, 0.25],) * 2, "keypoints": ([8, 4, 2], [2, 1, 2]),
        "points": ([[8, 8, 8]],) * 2,
    }  # fmt: skip
    shelf.parent("marked", stated, [{"image": photo(0)} | {n: p[0] for n, p in pairs.items()}])
    (example,) = by_key(shelf.derive("marked", resize=12)).values()
    assert {n: example[n].tolist() for n in pairs} == {n: p[1] for n, p in pairs.items()}


def test_coco_is_resized_with_its_outlines(shelf, tmp_path):
    document, mask = coco(), np.zeros((20, 40), bool)
    mask[4:10, 10:30] = True
    first, second, _ = document["annotations"]
    first |= {"segmentation": [[4, 2, 20, 2, 20, 10]], "area": 64, "keypoints": [10, 6, 2, 0, 0, 0]}
    second |= {"segmentation": rle.encode(mask), "area": 120, "iscrowd": 1}
    source = pack(
        tmp_path / "in", photos("{}.jpg") | {"train.json": json.dumps(document).encode()}, "folder"
    )
    parent = api.build(str(source), shelf.options(as_name="scenes"), silent)
    before, after = (
        by_key(v)["a.jpg"]["objects"] for v in (parent, shelf.derive("scenes", resize=10))
    )
    polygon, runs = map(json.loads, after["segmentation"])
    assert (polygon, after["area"].tolist()) == ([[2, 1, 10, 1, 10, 5]], [16, 30])
    np.testing.assert_array_equal(rle.decode(runs), mask[::2, ::2])
    assert after["keypoints"][0].tolist() == [[5, 3, 2], [0, 0, 0]]
    np.testing.assert_array_equal(after["bbox"], before["bbox"])
