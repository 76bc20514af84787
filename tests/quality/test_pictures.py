"""The findings on pictures, with faults planted in made-up and in real photos."""

import gzip
import tarfile
from pathlib import Path
from random import Random
from runpy import run_path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from shardwright import features
from shardwright.quality.look_alikes import candidates
from shardwright.quality.report import describe
from support.pictures import noise, saved
from support.quality_data import built, faults_of, unmet, validated
from support.scenes import scene

# The repository's top is not importable: its `datasets` would shadow Hugging Face's.
planted = SimpleNamespace(**run_path(Path(__file__).parents[2] / "benchmarks/inputs/planted.py"))

IMAGE = {"image": features.Image()}


def dataset(tmp_path, stated=IMAGE, **splits):
    (name,) = stated
    rows = {s: {key: {name: value} for key, value in each.items()} for s, each in splits.items()}
    return built(tmp_path, rows, stated)


def photos(count, size=(320, 240)):
    return {f"photo{seed}": planted.encoded(scene(seed, size)) for seed in range(count)}


def score(folder, files):
    """By kind, the share that was found; and the clean photos that were flagged."""
    faults, found = faults_of(folder), {}
    twins = faults.pop("near_duplicates")
    for kind in planted.KINDS:
        keys = [key for key in files if key.startswith(f"{kind}/")]
        if kind in planted.COPIES:
            hits = [twins.get(key, key) == twins.get(key.replace(kind, "clean")) for key in keys]
        else:
            hits = [key in faults[kind] for key in keys]
        found[kind] = np.mean(hits)
    flagged = {key for keys in faults.values() for key in keys if key.startswith("clean/")}
    clean_twins = [group for key, group in twins.items() if key.startswith("clean/")]
    return found, len(flagged) + len(clean_twins) - len(set(clean_twins))


@pytest.mark.slow
def test_planted_faults_are_found_and_clean_pictures_are_not(tmp_path):
    files = planted.with_planted(list(photos(30).values()), 5)
    found, flagged = score(dataset(tmp_path, train=files), files)
    assert (found, flagged) == (dict.fromkeys(planted.KINDS, 1), 0)


@pytest.mark.slow
def test_planted_faults_in_real_photos(tmp_path, shared_data):
    with tarfile.open(shared_data / "coco/coco_val2017.tar.gz") as tar:
        found = {m.name: tar.extractfile(m).read() for m in tar if m.name.endswith(".jpg")}
    files = planted.with_planted([found[name] for name in sorted(found)], 20)
    found, flagged = score(dataset(tmp_path, train=files), files)
    assert min(found.values()) >= 0.95, found
    assert flagged == 0


@pytest.mark.slow
def test_a_few_poor_photos_only_warn_and_one_that_does_not_decode_blocks(tmp_path):
    files, random = photos(12), Random(0)
    files |= {
        k: planted.plant(k, photos(20 + n)[f"photo{19 + n}"], random)
        for n, k in enumerate(planted.FAULTS)
    }
    report = validated(dataset(tmp_path / "a", train=files))
    assert report.passed
    assert {name: check.offenders for name, check in unmet(report).items()} == {
        f"no_{kind}_pictures": [f"train: {kind}"] for kind in planted.FAULTS
    }
    files = {"whole": files["photo0"], "cut": files["photo1"][:5000] + b"\xff\xd9"}
    report = validated(dataset(tmp_path / "b", train=files))
    assert [(c.name, c.offenders) for c in report.with_status("failed")] == [
        ("images_decode", ["train: cut"])
    ]


@pytest.mark.slow
def test_many_blank_pictures_block_but_swatches_do_not(tmp_path):
    def plain(colours):
        return {str(n): np.full((20 + n, 20, 3), each, np.uint8) for n, each in enumerate(colours)}

    def refusals(name, **splits):
        return [c.name for c in validated(dataset(tmp_path / name, **splits)).with_status("failed")]

    assert refusals("a", train=photos(8), test=plain([128] * 5)) == ["blank_picture_limit"]
    assert refusals("b", train=plain([0] * 6)) == ["blank_picture_limit"]
    assert refusals("c", train=plain(range(0, 250, 40))) == []


@pytest.mark.slow
def test_a_split_of_resaved_training_photos_is_refused(tmp_path):
    train = photos(12)
    copies = {f"copy{n}": planted.encoded(scene(n), 60) for n in range(4)}
    folder = dataset(tmp_path, train=train, validation=copies | {"exact": train["photo0"]})
    report = validated(folder)
    assert [check.name for check in report.with_status("failed")] == ["leak_limit"]
    leaked = {
        row["split"]: (row["leaked"], row["copied_share"]) for row in report.findings["splits"]
    }
    assert leaked == {"train": (4, pytest.approx(1 / 3)), "validation": (5, pytest.approx(1))}
    assert faults_of(folder, dropped=True)["leaks"].keys() == {f"photo{n}" for n in range(4)}


@pytest.mark.slow
def test_a_single_likeness_across_splits_only_warns(tmp_path):
    test = {"copy": planted.encoded(scene(0), 60), "other": planted.encoded(scene(9))}
    report = validated(dataset(tmp_path, train=photos(3), test=test))
    assert report.passed
    assert unmet(report).keys() == {"no_leaks", "no_near_duplicates"}


def test_the_largest_of_twins_stays_also_when_the_index_is_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "INDEXED_AT_ONCE", 4)
    smaller = {f"small{n}": planted.encoded(scene(n).reduce(2)) for n in range(7)}
    folder = dataset(tmp_path, train=photos(9) | smaller)
    assert faults_of(folder, dropped=True)["near_duplicates"].keys() == smaller.keys()


def test_pairs_that_share_one_picture_are_no_twins(tmp_path):
    def pair(left, right, quality):
        return {side: planted.encoded(scene(n), quality) for side, n in (("a", left), ("b", right))}

    rows = {"first": pair(0, 1, 90), "other": pair(0, 2, 80), "copy": pair(0, 1, 70)}
    folder = built(tmp_path, {"train": rows}, {"a": features.Image(), "b": features.Image()})
    assert faults_of(folder)["near_duplicates"].keys() == {"first", "copy"}


def test_plain_shapes_and_gradients_are_no_twins(tmp_path):
    random, files = Random(0), {}
    for number in range(120):
        picture = Image.new("RGB", (96, 96), "#e0e0e0")
        x, y, side = 4 + number % 11 * 4, 4 + number // 11 * 4, random.randrange(30, 44)
        ImageDraw.Draw(picture).ellipse((x, y, x + side, y + side), "red")
        files[f"disc{number}"] = planted.encoded(picture)
    ramp = np.linspace(0, 1, 96)[:, None, None] * np.ones((96, 96, 3))
    files |= {f"ramp{top}": (ramp * top).astype(np.uint8) for top in range(100, 250, 10)}
    assert not faults_of(dataset(tmp_path, train=files))["near_duplicates"]


@pytest.mark.slow
def test_fashion_mnist_is_not_tiny_or_blurred_and_barely_has_twins(tmp_path, fashion_mirror):
    data = gzip.decompress((fashion_mirror / "t10k-images-idx3-ubyte.gz").read_bytes())
    images = np.frombuffer(data, np.uint8, offset=16).reshape(-1, 28, 28, 1)
    stated = {"image": features.Image(shape=(28, 28, 1))}
    splits = {"train": dict(enumerate(images[:9000])), "test": dict(enumerate(images[9000:]))}
    faults = faults_of(dataset(tmp_path, stated, **splits))
    assert not any(faults[name] for name in ("tiny", "blurred", "blank", "undecodable"))
    assert sum(map(len, faults.values())) < 50


def test_what_is_usual_in_a_feature_is_no_fault(tmp_path):
    """Long, dark strips."""
    files = {n: np.asarray(scene(n, (400 + 40 * n, 64))) // 5 for n in range(8)}
    assert not any(faults_of(dataset(tmp_path, train=files)).values())


@pytest.mark.parametrize(
    "stated",
    [
        {"classes": features.LabeledImage(labels=3)},
        {"segmentation_mask": features.Image(shape=(None, None, 1))},
    ],
)
def test_a_mask_has_none_of_a_pictures_faults(tmp_path, stated):
    masks = {n: noise(80, 80, 1, top=top) for n, top in enumerate((1, 3, 2))}
    faults = faults_of(dataset(tmp_path, stated, train=masks))
    assert faults["undecodable"] == {}
    assert {name: list(keys) for name, keys in faults.items() if keys} == {"empty_masks": ["0"]}


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_deep_pictures_are_blank_only_if_constant(tmp_path, dtype):
    faint = noise(40, 40, 1, dtype=dtype, top=4)
    files = {"faint": faint, "strong": noise(40, 50, 1, dtype=dtype, top=60_000), "flat": faint * 0}
    if dtype == np.float32:
        files |= {
            "nan": faint * np.nan,
            "holes": np.where(faint > 2, np.inf, faint.T[0, ..., None]),
        }
    stated = {"image": features.Image(shape=(None, None, 1), dtype=dtype)}
    faults = faults_of(dataset(tmp_path, stated, train=files))
    assert {n: set(keys) for n, keys in faults.items() if keys} == {
        "blank": {"flat", "nan"} & {*files}
    }


def test_an_icon_that_is_all_in_its_alpha_channel_is_not_blank(tmp_path):
    files = {}
    for side in (16, 100):
        files[side] = np.zeros((side, side, 4), np.uint8)
        files[side][2:9, 2:, 3] = 255
    stated = {"image": features.Image(shape=(None, None, 4))}
    assert not faults_of(dataset(tmp_path, stated, train=files))["blank"]


def test_pictures_deep_inside_episodes(tmp_path):
    frames = list(photos(3).values())
    black, cut = saved(np.zeros((240, 320, 3), np.uint8), "JPEG"), frames[0][:5000] + b"\xff\xd9"
    cameras = {"sound": frames[2:], "none": [], "dropout": [black], "damaged": [frames[1], cut]}
    episodes = {key: [{"views": frames[:2]}, {"views": last}] for key, last in cameras.items()}
    stated = {"steps": features.Dataset({"views": features.Sequence(features.Image())})}
    faults = faults_of(dataset(tmp_path, stated, train=episodes | {"empty": []}))
    found = {name: set(keys) for name, keys in faults.items() if keys}
    assert found == {"blank": {"dropout"}, "undecodable": {"damaged"}}


def test_the_terminal_names_the_flag_that_drops_a_warning(tmp_path):
    black = {"black": planted.encoded(Image.new("RGB", (320, 240)))}
    (warning,) = validated(dataset(tmp_path, train=photos(12) | black)).with_status("warning")
    assert describe(warning)[-1].endswith("Or add --drop blank.")
