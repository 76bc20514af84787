import io
import sys

import numpy as np
import PIL.Image
import pytest

from shardwright.errors import SetAside
from shardwright.features import Image, LabeledImage
from shardwright.features.images import deep
from support.pictures import by_ffmpeg, chunk, noise

RANDOM = np.random.default_rng(0)


def saved(image, file_format):
    file = io.BytesIO()
    image.save(file, file_format)
    return file.getvalue()


@pytest.mark.parametrize("own", [1, 2, 3, 4])
@pytest.mark.parametrize("wanted", [1, 3, 4])
def test_16_bit_png_files_decode_as_in_tensorflow(shelf, own, wanted):
    import tensorflow as tf

    ramp = np.arange(40 * 30 * own).reshape(40, 30, own) * 13 + RANDOM.integers(0, 9, (40, 30, own))
    data = tf.image.encode_png(ramp.astype(np.uint16)).numpy()
    found = shelf.put(Image(shape=(None, None, wanted), dtype=np.uint16), data)
    theirs = tf.image.decode_png(data, wanted, tf.uint16).numpy()
    # TensorFlow's filler for an absent alpha channel is not opaque at 16 bits.
    compared = slice(3 if own % 2 else 4)
    np.testing.assert_array_equal(found[..., compared], theirs[..., compared], strict=True)
    assert data in shelf.record


@pytest.mark.parametrize("interlaced", [{}, {"flags": "+ildct"}])
@pytest.mark.parametrize(
    ("channels", "given", "stored"),
    [(1, "gray16le", "gray16be"), (3, "rgb48le", "rgb48be"), (4, "rgba64le", "rgba64be")],
)
def test_16_bit_png_files_decode_without_ffmpeg(channels, given, stored, interlaced, monkeypatch):
    pixels = noise(9, 11, channels, dtype=np.uint16, top=65_536)
    data = by_ffmpeg(pixels.squeeze(), "png", given, stored, pred="paeth", **interlaced)
    assert data[28] == bool(interlaced)
    keyed = data[:33] + chunk(b"tRNS", pixels[0, 0].astype(">u2").tobytes()) + data[33:]
    with_alpha = deep.decode(keyed) if channels % 2 else None
    monkeypatch.setitem(sys.modules, "av", None)
    feature = Image(shape=(None, None, None), dtype=np.uint16)
    np.testing.assert_array_equal(feature.decode(data), pixels, strict=True)
    if channels % 2:
        np.testing.assert_array_equal(feature.decode(keyed), with_alpha, strict=True)
    for size in (26, 40, len(data) // 2):
        with pytest.raises(ValueError, match=r"cut short|not enough"):
            feature.decode(data[:size])


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<f4"])
def test_tiff_files_keep_every_bit(shelf, dtype):
    pixels = (RANDOM.random((5, 6)) * 60_000).astype(dtype)
    feature = Image(shape=(None, None, 1), dtype=dtype)
    found = shelf.put(feature, saved(PIL.Image.fromarray(pixels), "TIFF"))
    np.testing.assert_array_equal(found[..., 0], pixels)
    assert shelf.notes == [("repaired", "x", "a TIFF file was converted to PNG")]


def test_a_16_bit_colour_file_keeps_every_bit(shelf):
    pixels = RANDOM.integers(0, 65_536, (5, 6, 3)).astype(">u2")
    found = shelf.put(Image(dtype=np.uint16), b"P6 6 5 65535\n" + pixels.tobytes())
    np.testing.assert_array_equal(found, pixels)


def test_values_that_do_not_fit_are_set_aside(shelf):
    halves = saved(PIL.Image.fromarray(np.full((2, 2), 0.5, np.float32)), "TIFF")
    with pytest.raises(SetAside, match="without loss"):
        shelf.put(Image(shape=(None, None, 1), dtype=np.uint16), halves)
    with pytest.raises(SetAside, match="not one float32"):
        shelf.put(
            Image(shape=(None, None, 1), dtype=np.float32), saved(PIL.Image.new("L", (2, 2)), "PNG")
        )


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("mode", ["P", "L"])
def test_a_mask_keeps_its_class_numbers(shelf, mode, dtype):
    numbers = np.array([[0, 1], [2, 1]], np.uint8)
    mask = PIL.Image.fromarray(numbers)
    if mode == "P":
        mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    for value in (mask, saved(mask, "PNG")):
        found = shelf.put(LabeledImage(labels=["sky", "cat", "dog"], dtype=dtype), value)
        np.testing.assert_array_equal(found[..., 0], numbers)
    assert shelf.features["x"].names == ["sky", "cat", "dog"]


def test_a_stray_class_number_is_flagged(shelf):
    shelf.put(LabeledImage(labels=3), np.array([[0, 255]], np.uint8))
    assert not shelf.notes
    shelf.put(LabeledImage(labels=3), np.array([[0, 7]], np.uint8))
    assert shelf.notes == [("flagged", "x", "7 is none of the 3 classes")]
