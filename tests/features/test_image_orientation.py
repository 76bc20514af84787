import io
import struct
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from shardwright.errors import SetAside
from shardwright.features import BBoxFeature, Image, LabeledImage, Sequence
from shardwright.features.images import orientation as turning
from shardwright.features.images.header import geometry
from shardwright.stores.span import Span
from support.encoding import encode
from support.pictures import exif_of, noise, read_back, saved, store, with_palette

every_orientation = pytest.mark.parametrize("orientation", range(1, 9))


def upright(pixels, orientation):
    file = io.BytesIO(saved(pixels, "PNG", exif=exif_of(orientation)))
    return np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(file)))


@every_orientation
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_every_format_is_turned_once_and_as_its_geometry_says(file_format, orientation, tmp_path):
    pixels = (np.arange(8 * 24, dtype=np.uint8).reshape(8, 24, 1)).repeat(3, axis=2)
    options = {} if file_format == "TIFF" else {"quality": 100, "lossless": True}
    data = saved(pixels, file_format, exif=exif_of(orientation), **options)
    # TensorFlow's fast transform is this far off at a JPEG quality of 100.
    tolerance = {"JPEG": 8, "AVIF": 1}.get(file_format, 0)
    (tmp_path / "file").write_bytes(b"before" + data)
    found = geometry(Span(str(tmp_path / "file"), 6, len(data)))
    assert found == geometry(data) == (8, 24, orientation)
    turned = read_back(Image(shape=(*found.upright_size, 3)), data)
    np.testing.assert_allclose(turned, upright(pixels, orientation), atol=tolerance)
    np.testing.assert_allclose(read_back(Image(upright=False), data), pixels, atol=tolerance)


@every_orientation
@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
def test_deep_images_and_masks_are_turned_too(file_format, orientation):
    deep, numbers = noise(5, 7, dtype=np.uint16, top=65_536), noise(5, 7)
    for feature, picture, pixels in [
        (Image(shape=(None, None, 1), dtype=np.uint16), deep, deep),
        (LabeledImage(labels=None, dtype=np.uint16), deep, deep),
        (LabeledImage(labels=None), numbers, numbers),
        (LabeledImage(labels=None), with_palette(numbers), numbers),
    ]:
        found = read_back(feature, saved(picture, file_format, exif=exif_of(orientation)))
        np.testing.assert_array_equal(found[..., 0], upright(pixels, orientation))


@pytest.mark.parametrize(("order", "start"), [("<", b"II*\0"), (">", b"MM\0*")])
@pytest.mark.parametrize(("kind", "code"), [(3, "H2x"), (4, "I"), (9, "i"), (1, "B3x")])
def test_an_orientation_is_read_in_any_integer_type(order, start, kind, code):
    block = start + struct.pack(f"{order}IHHHI{code}I", 8, 1, 0x0112, kind, 1, 6, 0)
    assert geometry(saved(noise(8, 16), "JPEG", exif=b"Exif\0\0" + block)).orientation == 6


@every_orientation
def test_boxes_and_points_follow_the_pixels(orientation):
    mask = np.zeros((10, 20), np.uint8)
    mask[1:4, 2:9] = 1
    mask[1, 2] = 2
    turned = turning.turn_array(mask, orientation)
    np.testing.assert_array_equal(turned, upright(mask, orientation))
    np.testing.assert_array_equal(turning.turn_array(turned, turning.inverse(orientation)), mask)
    rows, columns = turned.nonzero()
    box = [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1]
    assert turning.turn_boxes([[1, 2, 4, 9]], orientation, height=10, width=20).tolist() == [box]
    relative = turning.turn_boxes([0.1, 0.1, 0.4, 0.45], orientation)
    np.testing.assert_allclose(relative * (turned.shape * 2), box)
    x, y = turning.turn_points([2, 1], orientation, height=9, width=19)
    assert turned[int(y), int(x)] == 2
    assert turning.turn_boxes([], orientation).size == 0
    assert turning.turn_points([], orientation).size == 0


def test_a_heic_photo_is_read_upright_and_pillow_is_left_alone():
    data = (Path(__file__).with_name("heic") / "turned.heic").read_bytes()
    stored, notes = store(Image(), data)
    pixels = Image().decode(stored)
    assert pixels.shape[:2] == geometry(data).upright_size == (32, 16)
    np.testing.assert_allclose(pixels[[4, 4], [12, 3]], [(200, 30, 30), (30, 30, 200)], atol=12)
    assert notes == ["a HEIC file was converted to PNG", "its GPS position was removed"]
    assert "HEIF" not in PIL.Image.OPEN


def test_what_is_no_image_has_no_geometry():
    with pytest.raises(SetAside, match="not an image"):
        geometry(b"<html>")


def test_a_box_slightly_over_the_edge_is_clipped_and_counted():
    boxes = {"x": Sequence(BBoxFeature())}
    record, _, notes = encode(boxes, {"x": [(0, 0, 0.5, 0.5), (-0.002, 0.5, 0.5, 1.002)]})
    assert record == encode(boxes, {"x": [(0, 0, 0.5, 0.5), (0, 0.5, 0.5, 1)]})[0]
    assert notes == [
        ("repaired", "x", "the box (-0.002, 0.5, 0.5, 1.002) was clipped to the image")
    ]
