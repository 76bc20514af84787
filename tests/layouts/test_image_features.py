import shutil

import numpy as np
import pytest

import shardwright
from shardwright.errors import SourceError
from shardwright.features import Image, LabeledImage
from support import commands
from support.own_data import manifest, resolve
from support.pictures import exif_of, noise, saved, with_palette

FILES = {
    "photo.jpg": saved(noise(6, 8, 3), "JPEG"),
    "photo.png": saved(noise(6, 8, 3), "PNG"),
    "grey.png": saved(noise(6, 8), "PNG"),
    "palette.png": saved(with_palette(noise(6, 8, top=4)), "PNG"),
    "cutout.png": saved(noise(6, 8, 4), "PNG"),
    "opaque.png": saved(np.full((6, 8, 4), 255, np.uint8), "PNG"),
    "deep.png": saved(noise(6, 8, dtype=np.uint16, top=4096), "PNG"),
    "deep.ppm": b"P6 8 6 65535\n" + noise(6, 8, 3, dtype=">u2", top=65_536).tobytes(),
    "float.tif": saved(noise(6, 8, dtype=np.float32), "TIFF"),
    "signed.tif": saved(noise(6, 8, dtype=np.int32), "TIFF"),
    "broken.png": b"no image",
}


def folder_of(root, names):
    (folder := root / "pictures" / "a").mkdir(parents=True)
    for number, name in enumerate(names):
        (folder / f"{number}-{name}").write_bytes(FILES[name])
    return folder.parent


@pytest.mark.parametrize("form", ["folder", "tar", "zip"])
@pytest.mark.parametrize(
    ("names", "channels", "dtype"),
    [
        (["photo.jpg", "photo.png", "grey.png", "palette.png", "cutout.png"], 3, np.uint8),
        (["grey.png", "broken.png"], 3, np.uint8),
        (["opaque.png"], 3, np.uint8),
        (["opaque.png", "cutout.png"], 4, np.uint8),
        (["deep.png", "grey.png"], 1, np.uint16),
        (["deep.png", "photo.jpg"], 3, np.uint16),
        (["deep.ppm"], 3, np.uint16),
        (["deep.png", *["photo.jpg"] * 100], 3, np.uint8),
        (["float.tif", "signed.tif", "deep.png"], 1, np.float32),
    ],
)
def test_the_feature_follows_the_files(tmp_path, form, names, channels, dtype):
    path = folder_of(tmp_path, names)
    if form != "folder":
        path = shutil.make_archive(str(tmp_path / "packed"), form, path)
    feature = resolve(path).features()["image"]
    assert feature.to_json() == Image(shape=(None, None, channels), dtype=dtype).to_json()


@pytest.mark.parametrize("other", ["photo.jpg", "grey.png"])
def test_floats_among_8_bit_pictures_are_refused_naming_both(tmp_path, other):
    with pytest.raises(SourceError, match=rf"0-float\.tif.*float32.*1-{other}.*8-bit"):
        resolve(folder_of(tmp_path, ["float.tif", other]))


@pytest.mark.parametrize(
    ("column", "names", "feature"),
    [
        ("mask", ["palette.png", "grey.png"], LabeledImage(labels=None)),
        ("seg_map", ["deep.png", "grey.png"], LabeledImage(labels=None, dtype=np.uint16)),
        ("mask", ["grey.png"], Image()),
        ("icon", ["palette.png"], Image()),
        ("depth", ["deep.png"], Image(shape=(None, None, 1), dtype=np.uint16)),
    ],
)
def test_each_column_of_a_table_has_its_own_feature(tmp_path, column, names, feature):
    for name in (*names, "photo.jpg"):
        (tmp_path / name).write_bytes(FILES[name])
    rows = "".join(f"photo.jpg,{name}\n" for name in names)
    features = manifest(tmp_path, f"image_path,{column}_path\n{rows}").features()
    assert features[column].to_json() == feature.to_json()
    assert features["image"].to_json() == Image().to_json()


@pytest.mark.slow
def test_positions_are_kept_only_while_the_option_asks(tmp_path):
    located = saved(noise(6, 8, 3), "JPEG", exif=exif_of(located=True))
    folder, data_dir = folder_of(tmp_path, []), str(tmp_path / "data")
    (folder / "a" / "1.jpg").write_bytes(located)
    for options in (["--option", "keep_location=true"], []):
        commands.shardwright(
            "build", folder, "--as", "mine", "--data-dir", data_dir, "--workers", "1", *options
        )
        (example,) = shardwright.load(
            "mine", split="train", data_dir=data_dir, download=False, decoders={"image": "skip"}
        )
        assert (example["image"] == located) == bool(options)
        assert len(example["image"]) == len(located)
