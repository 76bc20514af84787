import io
import zlib

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shardwright.errors import SetAside
from shardwright.features import FeaturesDict, Image
from shardwright.features.decoder import Decoder
from shardwright.features.images import png, small_pngs
from support.encoding import encode


def stored(feature, value, **context):
    record, row, notes = encode({"image": feature}, {"image": value}, **context)
    data = Decoder(FeaturesDict({"image": feature}), {"image"}).decode(record)["image"]
    return data, row, notes


def distance(data, picture):
    ours = np.asarray(PIL.Image.open(io.BytesIO(data)).convert("RGB"), float)
    return np.abs(ours - np.asarray(picture.convert("RGB"), float)).mean()


@pytest.mark.parametrize(
    "name", ["Landscape_1", "test.420.progressive", "test.gray.progressive", "test.rgb"]
)
@pytest.mark.parametrize("deep", [False, True])
def test_a_sound_jpeg_is_kept_and_decodes_as_in_tensorflow(shared_data, name, deep):
    import tensorflow as tf

    path = shared_data / "jpeg" / f"{name}.jpg"
    data, row, notes = stored(Image(), path, decode_fully=deep)
    assert (data, notes) == (path.read_bytes(), [])
    assert (row["image:width"], row["image:height"]) == PIL.Image.open(path).size
    assert np.array_equal(Image().decode(data), tf.image.decode_image(data, channels=3))


@pytest.mark.parametrize("name", ["pil_sample_cmyk", "test.ycck"])
def test_four_colour_jpegs_become_rgb_with_the_pixels_of_tfds(shared_data, name):
    from tensorflow_datasets.core.utils import jpeg_cmyk_to_rgb

    path = shared_data / "jpeg" / f"{name}.jpg"
    data, row, notes = stored(Image(encoding_format="jpeg"), path)
    assert row["image:mode"] == "RGB"
    assert [note[0] for note in notes] == ["repaired"]
    assert np.array_equal(Image().decode(data), Image().decode(jpeg_cmyk_to_rgb(path.read_bytes())))


@pytest.mark.parametrize("file_format", ["PNG", "GIF", "BMP", "WEBP"])
def test_other_formats_are_found_by_content(file_format):
    picture, out = PIL.Image.new("RGB", (20, 10), (200, 40, 40)), io.BytesIO()
    picture.save(out, file_format)
    data, row, notes = stored(Image(encoding_format="jpeg"), out.getvalue())
    assert row["image:format"] == "jpeg"
    assert notes == [("repaired", "image", f"a {file_format} file was converted to JPEG")]
    assert distance(data, picture) < 3


def test_exif_orientation_is_applied_or_counted(shared_data):
    path = shared_data / "jpeg" / "Landscape_6.jpg"
    data, _, notes = stored(Image(), path)
    assert distance(data, PIL.ImageOps.exif_transpose(PIL.Image.open(path))) < 2
    assert [note[0] for note in notes] == ["repaired"]
    data, _, notes = stored(Image(upright=False), path)
    assert data == path.read_bytes()
    assert [note[0] for note in notes] == ["flagged"]


@pytest.mark.parametrize(
    ("kept", "reason"), [(0, "empty"), (1, "not an image"), (9000, "cut short"), (-2, "cut short")]
)
def test_a_cut_jpeg_is_set_aside(shared_data, kept, reason):
    with pytest.raises(SetAside, match=reason):
        stored(Image(), (shared_data / "jpeg" / "Landscape_1.jpg").read_bytes()[:kept])


def test_a_damaged_heic_file_is_set_aside():
    with pytest.raises(SetAside, match=r"cut short|does not decode"):
        stored(Image(), b"\0\0\0\x18ftypheic" + bytes(100))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_turns_it(orientation):
    exif, out = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    ramp = np.arange(24 * 8, dtype=np.uint8).reshape(8, 24)
    PIL.Image.fromarray(ramp).save(out, "JPEG", exif=exif)
    data, _, _ = stored(Image(), out.getvalue())
    assert distance(data, PIL.ImageOps.exif_transpose(PIL.Image.open(out))) < 1


def test_bytes_after_the_end_marker_are_harmless(shared_data):
    padded = (shared_data / "jpeg" / "Landscape_1.jpg").read_bytes() + b"\xff\xda trailer"
    assert stored(Image(), padded)[::2] == (padded, [])


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 4), st.sampled_from(["u1", "u2"]))
def test_arrays_come_back_exactly_here_and_in_tensorflow(height, width, channels, dtype):
    import tensorflow as tf

    array = np.random.default_rng(0).integers(0, 65536, (height, width, channels)).astype(dtype)
    feature = Image(shape=(None, None, channels), dtype=dtype)
    data, _, _ = stored(feature, array)
    assert np.array_equal(feature.decode(data), array)
    assert np.array_equal(tf.image.decode_png(data, dtype=array.dtype), array)


def test_a_batch_of_pngs_is_not_held_to_pillows_limit_for_one_image(monkeypatch):
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 32 * 32)
    images = np.random.default_rng(0).integers(256, size=(5, 32, 32, 3), dtype=np.uint8)
    assert np.array_equal(small_pngs.decode(png.encode_each(images), (32, 32, 3)), images)


def test_a_png_with_two_data_chunks_is_left_to_the_general_decoder():
    packed = zlib.compress(b"\0ab\0cd")
    whole, first, second = (png.wrap(p, (2, 2, 1), 8) for p in (packed, packed[:5], packed[5:]))
    split = first[:-12] + second[33:]
    assert small_pngs.decode([whole, whole], (2, 2, 1)).tobytes() == b"abcdabcd"
    assert small_pngs.decode([whole, split], (2, 2, 1)) is None
    assert Image(shape=(2, 2, 1)).decode(split).tobytes() == b"abcd"
