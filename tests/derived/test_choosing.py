"""The options splits and classes."""

import numpy as np
import pytest

from shardwright import api, features
from shardwright.errors import UsageError
from shardwright.layouts.derived import options
from shardwright.progress import silent
from support.derived import by_key, labels, photo
from support.oracle import plain

CUT = "train=train[:70%],validation=train[70%:],holdout=test"
NAMES = ["cat", "dog", "bird"]


def places(version):
    return {key: split for split in version.sizes for key in by_key(version, split)}


@pytest.mark.slow
def test_a_cut_keeps_every_example_in_its_split_as_the_parent_grows(shelf):
    parent = shelf.pets(count=40)
    first = shelf.derive("pets", splits=CUT)
    assert first.sizes == {"train": 28, "validation": 12, "holdout": 3}
    assert set(by_key(first, "validation")) == set(list(by_key(parent))[28:])
    shelf.pets("pets:1.1.0", count=60)
    second, afresh = (shelf.derive("pets", name, splits=CUT) for name in ("child", "afresh"))
    assert len(places(second)) == 63
    assert places(first).items() <= places(second).items()
    assert not places(first).items() <= places(afresh).items()
    assert shelf.derive("pets", splits=CUT).outcome == "reused"


def test_a_cut_parts_no_twins(shelf):
    shelf.parent(
        "twins", {"image": features.Image()}, [{"image": photo(n // 3)} for n in range(45)]
    )
    found = places(shelf.derive("twins", splits="train:0.5,test:0.5"))
    assert len({(int(key) // 3, split) for key, split in found.items()}) == 15


def test_a_cut_parts_no_group(shelf, tmp_path):
    rows = "".join(f"p{n % 12},note {n}\n" for n in range(60))
    (tmp_path / "rows.csv").write_text(f"patient,note\n{rows}")
    for name, columns in [("visits", "patient:text"), ("blind", "patient:ignore")]:
        option = {"group": "patient", "columns": columns, "splits": "train:0.7,test:0.3"}
        api.build(str(tmp_path / "rows.csv"), shelf.options(as_name=name, option=option), silent)
    child = shelf.derive("visits", splits="train=train[:50%],validation=train[50%:]")
    one, other = ({e["patient"] for e in by_key(child, split).values()} for split in child.sizes)
    assert one
    assert other
    assert not one & other
    with pytest.raises(UsageError, match="cannot be cut without a leak"):
        shelf.derive("blind", "other", splits="train=train[:50%],validation=train[50%:]")


def test_joined_splits_keep_equal_keys_apart_and_their_order(shelf):
    examples = [{"n": n} for n in range(5)]
    shelf.parent("mixed", {"n": np.int64}, examples[:3], examples[3:])
    joined = by_key(shelf.derive("mixed", splits="train=all"))
    assert plain(joined) == {k: {"n": n} for n, k in enumerate(["0", "1", "2", "test/0", "test/1"])}
    shelf.parent(
        "days", {"n": np.int64}, examples[:3], examples[3:], about={"disable_shuffling": True}
    )
    joined = by_key(shelf.derive("days", "in_order", splits="train=train[1:]+test"))
    assert plain(list(joined.values())) == examples[1:]


@pytest.mark.parametrize(
    "written",
    [
        "train=train[:90%], Dev:train[90%:] ,test,",
        {"train": "train[:90%]", "dev": "train[90%:]", "test": None},
        ["train[:90%]", {"dev": ["train[90%:]"]}, "test"],
    ],
)
def test_the_ways_to_write_splits(written):
    expected = {"train": "train[:90%]", "dev": "train[90%:]", "test": "test"}
    assert options.parse("splits", written, "") == expected


def test_classes_are_kept_in_order_merged_and_renamed(shelf):
    stated = {"label": features.ClassLabel(names=["cat", "dog", "C++", "a=b"])}
    shelf.parent("kinds", stated, [{"label": n} for n in (0, 1, 2, 3, -1)])
    for number, (written, names, expected) in enumerate(
        [
            ("C++,Cat", ["C++", "Cat"], {"0": 1, "2": 0}),
            ("a=b,pet=dog+cat", ["a=b", "pet"], {"0": 1, "1": 1, "3": 0}),
            (
                {"x": ["C++", "a=b"], "y": "cat, dog"},
                ["x", "y"],
                dict(zip("01234", (1, 1, 0, 0, -1), strict=True)),
            ),
        ]
    ):
        child = shelf.derive("kinds", f"c{number}", classes=written)
        assert child.features["label"].names == names
        assert {key: example["label"] for key, example in by_key(child).items()} == expected


def test_where_speaks_of_the_parent(shelf):
    shelf.pets()
    child = shelf.derive("pets", where="label != dog and image.width == 64", classes="pet=cat+dog")
    assert labels(child) == {"0.jpg": "pet", "3.jpg": "pet"}


def test_objects_go_with_all_their_fields_and_the_picture_stays(shelf):
    label = features.ClassLabel(names=NAMES)
    objects = {"label": label, "bbox": features.BBoxFeature(), "note": str}
    stated = {
        "objects": features.Sequence(objects | {"parts": features.Sequence(np.int64)}),
        "labels": features.Sequence(label),
        "mask": features.LabeledImage(labels=["background", *NAMES]),
    }

    def scene(numbers):
        rows = [
            {"label": n, "bbox": (0, 0, 1, n / 4), "note": NAMES[n], "parts": [n] * n}
            for n in numbers
        ]
        mask = np.array([[0, 1, 2, 3, 255]], np.uint8)
        return {"objects": rows, "labels": sorted(set(numbers)), "mask": mask}

    shelf.parent("scenes", stated, [scene([1, 2, 0, 1]), scene([1])])
    child = shelf.derive("scenes", classes="other=bird+cat")
    full, empty = (plain(by_key(child)[key]) for key in "01")
    assert full["objects"] == {
        "label": [0, 0],
        "bbox": [[0, 0, 1, 0.5], [0, 0, 1, 0]],
        "note": [b"bird", b"cat"],
        "parts": [[2, 2], []],
    }
    assert (full["labels"], empty["labels"], empty["objects"]["note"]) == ([0], [], [])
    assert child.features["mask"].names == ["background", "other"]
    assert np.ravel(full["mask"]).tolist() == [0, 1, 0, 1, 255]


def test_labels_that_go_by_position_stay_in_place(shelf):
    stated = {
        "words": features.Sequence(str),
        "tags": features.Sequence(features.ClassLabel(names=NAMES)),
        "mask": features.LabeledImage(labels=NAMES),
    }
    mask = np.array([[0, 1, 2]], np.uint8)
    shelf.parent("tagged", stated, [{"words": ["a", "b", "c"], "tags": [0, 1, 2], "mask": mask}])
    (example,) = plain(by_key(shelf.derive("tagged", classes="bird,cat"))).values()
    assert (example["tags"], np.ravel(example["mask"]).tolist()) == ([1, -1, 0], [1, 255, 0])
