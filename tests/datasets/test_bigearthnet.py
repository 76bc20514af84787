import io
import json
import logging
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from shardwright.api import build
from shardwright.datasets.bigearthnet import patches, tiff, units
from shardwright.formats import names
from shardwright.options import Options
from shardwright.sources.archives import groups, stream
from support.oracle import stock_builder, stock_examples
from support.packing import pack, put
from support.stock_builds import assert_same_metadata, build_with_tfds
from support.toys import stored_examples


@pytest.fixture(scope="module")
def archive(shared_data):
    return shared_data / "bigearthnet/BigEarthNet-S2-Example.tar.bz2"


@pytest.fixture(scope="module")
def files(archive):
    return dict(stream(str(archive)))


def ours(parent, config="all", **options):
    options = {"as_name": "look_alike", "workers": 1, "offline": True} | options
    folders = {"data_dir": str(parent / "ours"), "manual_dir": str(parent / "manual")}
    return build(f"bigearthnet/{config}", Options(**folders, **options)).folder


def shard(folder):
    (path,) = Path(folder).glob("*.tfrecord-*")
    return path.read_bytes()


@pytest.fixture(scope="module")
def built(archive, tmp_path_factory):
    parent = tmp_path_factory.mktemp("bigearthnet")
    put(parent / "manual/BigEarthNet-S2-v1.0.tar.gz", archive.read_bytes())
    return {config: ours(parent, config, workers=2) for config in ("rgb", "all")}


@pytest.mark.slow
@pytest.mark.parametrize("config", ["rgb", "all"])
def test_six_real_patches_are_as_in_tfds(archive, built, tmp_path, config):
    theirs = build_with_tfds(f"bigearthnet/{config}", tmp_path, downloads=archive)
    assert_same_metadata(built[config], theirs)
    classes = (stock_builder(f).info.features["labels"].names for f in (built[config], theirs))
    assert next(classes) == next(classes)
    found = stock_examples(built[config], "train")
    assert len(found) == 6
    np.testing.assert_equal(found, stock_examples(theirs, "train"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name"),
    [("folder", ""), ("flat folder", ""), ("tar", ".tar"), ("gz", ".tar.gz"), ("zip", ".zip")],
)
def test_any_packing_in_any_order_gives_the_same_bytes(
    files, built, tmp_path, monkeypatch, kind, name
):
    monkeypatch.setattr(units, "PATCHES_PER_UNIT", 4)
    monkeypatch.setattr(groups, "MOST_HELD", 200_000)
    shuffled = dict(random.Random(0).sample(sorted(files.items()), len(files)))
    if kind == "flat folder":
        shuffled = {Path(path).name: data for path, data in shuffled.items()}
    pack(tmp_path / f"manual/BigEarthNet-v1.0{name}", shuffled, kind.split()[-1])
    assert shard(ours(tmp_path)) == shard(built["all"])


def test_a_slice_of_the_archive_is_that_slice_of_the_whole(archive, built, tmp_path):
    put(tmp_path / "manual/BigEarthNet-S2-v1.0.tar.gz", archive.read_bytes())
    half = stored_examples(ours(tmp_path, split=["train[:50%]"]), "train")
    np.testing.assert_equal(half, stored_examples(built["all"], "train")[:3])


@pytest.mark.slow
def test_a_stopped_build_encodes_no_patch_again(archive, built, tmp_path, monkeypatch, caplog):
    def stop(*_):
        raise KeyboardInterrupt

    put(tmp_path / "manual/BigEarthNet-S2-v1.0.tar.gz", archive.read_bytes())
    with monkeypatch.context() as patch:
        patch.setattr("shardwright.engine.split.write_all", stop)
        with pytest.raises(KeyboardInterrupt):
            ours(tmp_path)
    with caplog.at_level(logging.INFO, "shardwright"):
        assert shard(ours(tmp_path)) == shard(built["all"])
    assert "6 examples were already encoded" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), [("folder", ""), ("zst", ".tar.zst")])
def test_bad_patches_are_set_aside_with_the_reason(files, tmp_path, kind, name):
    files = dict(files)
    stems = sorted(path.removesuffix("B02.tif") for path in files if path.endswith("B02.tif"))
    del files[f"{stems[0]}B05.tif"]
    files[f"{stems[1]}B02.tif"] = files[f"{stems[1]}B01.tif"]
    files[f"{stems[2]}B03.tif"] = files[f"{stems[2]}B03.tif"][:9000]
    metadata = json.loads(files[f"{stems[3]}labels_metadata.json"])
    files[f"{stems[3]}labels_metadata.json"] = json.dumps(metadata | {"labels": ["Moon"]}).encode()
    files[f"{stems[4]}labels_metadata.json"] = b"{}"
    files["BigEarthNet-S2-Example/README.txt"] = b"hello"
    pack(tmp_path / f"manual/BigEarthNet-v1.0{name}", files, kind)
    folder = ours(tmp_path)
    assert stock_builder(folder).info.splits["train"].num_examples == 1
    notes = Path(folder, names.notes_name("train")).read_text().splitlines()
    keys = [*(stem.split("/")[1] for stem in stems[:5]), "README.txt"]
    reasons = [
        "lacks B05",
        "B02 is 20x20",
        "B03 is not a whole",
        "'Moon'",
        "lacks 'labels'",
        "not named",
    ]
    for key, reason in zip(keys, reasons, strict=True):
        assert any(key in note and reason in note for note in notes), reason


def test_real_bands_take_the_fast_path(files, monkeypatch):
    monkeypatch.delattr(tiff, "_with_pillow")
    for path, data in files.items():
        if path.endswith(".tif"):
            band = tiff.read_band(data, patches.SIDES[path[-7:-4]])
            np.testing.assert_array_equal(band, np.asarray(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize(
    ("dtype", "compression"), [("<u2", None), ("<u2", "tiff_lzw"), (">u2", None), ("f4", None)]
)
def test_other_kinds_of_tiff(dtype, compression):
    pixels, file = (np.arange(400).reshape(20, 20) * 150).astype(dtype), io.BytesIO()
    Image.fromarray(pixels).save(file, "TIFF", compression=compression)
    np.testing.assert_array_equal(tiff.read_band(file.getvalue(), 20), pixels)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(position=st.integers(0, 240), value=st.integers(0, 255))
def test_a_damaged_header_gives_a_band_of_the_right_size_or_a_reason(files, position, value):
    data = bytearray(next(data for path, data in files.items() if path.endswith("B02.tif")))
    data[position] = value
    with suppress(ValueError):
        assert tiff.read_band(bytes(data), 120).shape == (120, 120)
