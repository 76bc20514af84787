"""Every value of an image is read back, or the file is set aside with the true cause."""

import io
import random
import struct
from pathlib import Path

import av
import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL.PngImagePlugin import PngInfo

from shardwright.errors import SetAside
from shardwright.features import Image, LabeledImage
from shardwright.features.images.header import header_of
from support.pictures import (
    by_ffmpeg,
    exif_of,
    noise,
    png_of,
    read_back,
    saved,
    store,
    with_palette,
)


def tiff_of(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def assert_kept(data, pixels, dtype):
    """The header asks for this dtype, which gives the values back; uint8 loses none silently."""
    pixels = pixels.reshape(*pixels.shape[:2], -1)
    assert header_of(data).dtype == dtype
    found = read_back(Image(shape=(None, None, pixels.shape[2]), dtype=dtype), data)
    np.testing.assert_array_equal(found, pixels)
    if np.dtype(dtype) != np.uint8:
        with pytest.raises(SetAside, match=f"need dtype {np.dtype(dtype).name}"):
            store(Image(), data)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("given", ["u1", "u2", "i2", "i4", "f4"])
def test_grey_tiffs_keep_their_values(given, order, options):
    pixels = (noise(20, 18, dtype=int, top=60_000) - 30_000).astype(given)
    dtype = given if given[0] == "u" else np.float32
    assert_kept(tiff_of(pixels, byteorder=order, **options), pixels, dtype)


@pytest.mark.parametrize("given", ["i1", "u4"])
def test_the_sign_of_a_tiffs_values_is_kept(given):
    pixels = np.array([[1, 2**31 + 2**10 if given == "u4" else -100]], given)
    assert_kept(tiff_of(pixels), pixels, np.float32)


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("bands", "options"),
    [
        (3, {"photometric": "rgb"}),
        (3, {"photometric": "rgb", "compression": "zlib", "predictor": True}),
        (4, {"photometric": "rgb", "extrasamples": ["unassalpha"]}),
        (4, {"photometric": "rgb", "extrasamples": ["unspecified"]}),
        (3, {"photometric": "minisblack"}),
        (4, {"photometric": "minisblack"}),
    ],
)
def test_tiffs_keep_every_band(bands, options, dtype, order, planar):
    pixels = noise(5, 6, bands, dtype=dtype, top=65_536)
    given = pixels if planar == "contig" else pixels.transpose(2, 0, 1)
    assert_kept(tiff_of(given, byteorder=order, planarconfig=planar, **options), pixels, dtype)


@pytest.mark.parametrize("top", [1023, 4095, 65_535])
@pytest.mark.parametrize(("magic", "channels"), [(2, 1), (3, 3), (5, 1), (6, 3)])
def test_pnm_files_keep_their_values(magic, channels, top):
    pixels = noise(5, 6, channels, dtype=">u2", top=top)
    body = " ".join(map(str, pixels.ravel())).encode() if magic < 4 else pixels.tobytes()
    assert_kept(b"P%d\n# 1 2\n6 5\n%d\n" % (magic, top) + body, pixels, np.uint16)


@pytest.mark.parametrize("container", ["jp2", "j2k"])
@pytest.mark.parametrize(
    ("form", "channels", "bits"),
    [("gray16le", 1, 16), ("gray12le", 1, 12), ("rgb48le", 3, 16), ("gbrp12le", 3, 12)],
)
def test_jpeg_2000_files_keep_their_values(form, channels, bits, container):
    pixels = noise(16, 16, channels, dtype=np.uint16, top=1 << bits).squeeze()
    data = by_ffmpeg(pixels, "jpeg2000", form, form, pred="dwt53", format=container)
    assert_kept(data, pixels, np.uint16)


def ten_bit_avif(pixels, folder):
    with av.open(folder / "ramp.avif", "w") as container:
        stream = container.add_stream("libsvtav1", options={"crf": "1", "preset": "12"})
        stream.height, stream.width, stream.pix_fmt = *pixels.shape[:2], "yuv420p10le"
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb48le")
        container.mux([*stream.encode(frame), *stream.encode()])
    return (folder / "ramp.avif").read_bytes()


@pytest.mark.parametrize("file_format", ["HEIC", "AVIF"])
def test_photos_of_10_bits_keep_more_than_8(file_format, tmp_path):
    ramp = np.linspace(0, 65_535, 64 * 64).reshape(64, 64, 1).repeat(3, 2).astype(np.uint16)
    if file_format == "HEIC":
        data = (Path(__file__).with_name("heic") / "ten_bits.heic").read_bytes()
        ramp = np.linspace(0, 65_535, 16 * 64).reshape(16, 64, 1).repeat(3, 2)
    else:
        data = ten_bit_avif(ramp, tmp_path)
    found = read_back(Image(dtype=np.uint16), data)
    assert len(np.unique(found[..., 1])) > 400
    np.testing.assert_allclose(found, ramp, atol=700)
    with pytest.raises(SetAside, match="10-bit"):
        store(Image(), data)


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (noise(4, 4, dtype="f8"), {}, "float64"),
        (noise(4, 4, dtype="f2"), {}, "float16"),
        (noise(4, 4, 3, dtype="f4"), {"photometric": "rgb"}, "float32 RGB"),
        (noise(4, 4, 7), {"photometric": "minisblack", "planarconfig": "contig"}, "7 bands"),
        (np.full((4, 4), 2**24 + 1, "i4"), {}, "without loss"),
    ],
)
def test_values_that_no_image_holds_are_named(pixels, options, cause):
    with pytest.raises(SetAside, match=cause):
        store(Image(shape=(None, None, 1), dtype=np.float32), tiff_of(pixels, **options))


@pytest.mark.parametrize("file_format", ["TIFF", "GIF", "PNG", "WEBP", "AVIF", "PPM"])
def test_further_pages_and_frames_are_not_dropped(file_format):
    first, *more = map(PIL.Image.fromarray, noise(3, 16, 16, 3))
    if file_format == "PPM":
        data = saved(first, "PPM") * 3
    else:
        data = saved(first, file_format, save_all=True, append_images=more)
    for feature in (Image(), LabeledImage(labels=None)):
        with pytest.raises(SetAside, match=r"has 3 (pages|frames)"):
            store(feature, data)


def test_a_tiffs_previews_are_no_pages():
    pixels, file = noise(8, 8), io.BytesIO()
    with tifffile.TiffWriter(file, bigtiff=True) as writer:
        writer.write(pixels)
        writer.write(pixels[::2, ::2], subfiletype=1)
    assert_kept(file.getvalue(), pixels, np.uint8)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "WEBP", "JPEG2000"])
def test_alpha_is_kept_and_flagged_where_it_is_not_read(file_format):
    pixels = noise(6, 5, 4)
    data = saved(pixels, file_format, lossless=True, exact=True)
    assert_kept(data, pixels, np.uint8)
    stored, notes = store(Image(), data)
    np.testing.assert_array_equal(Image(shape=(6, 5, 4)).decode(stored), pixels)
    assert "alpha channel is stored" in notes[-1]
    assert "alpha channel was dropped" in store(Image(encoding_format="jpeg"), data)[1][-1]
    pixels[..., 3] = 255
    assert "alpha" not in str(store(Image(), saved(pixels, file_format, lossless=True))[1])


@pytest.mark.slow
def test_a_jpeg_among_images_with_alpha_is_read_by_tensorflow():
    import tensorflow as tf

    stored, _ = store(Image(shape=(None, None, 4)), saved(noise(8, 8, 3), "JPEG"))
    assert tf.io.decode_image(stored, 4).shape == (8, 8, 4)


@pytest.mark.parametrize("deep", [False, True])
def test_a_png_with_much_metadata_is_kept_and_read(deep):
    pixels, text = noise(6, 5, 3), PngInfo()
    text.add_text("history", "step " * 400_000, zip=True)
    for options in ({"pnginfo": text}, {"icc_profile": bytes(2_000_000)}):
        data = saved(pixels, "PNG", **options)
        assert store(Image(), data, decode_fully=deep) == (data, [])
        np.testing.assert_array_equal(Image().decode(data), pixels)


def jpeg_claiming(height, width, padding=0):
    data = saved(noise(16, 16, 3), "JPEG")
    at = data.index(b"\xff\xc0") + 5
    return (
        data[:at]
        + struct.pack(">HH", height, width)
        + data[at + 4 : -2]
        + b"U" * padding
        + data[-2:]
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: png_of(60_000, 60_000, 8, 2, bytes(1000)), "claims 60,000 x 60,000"),
        (lambda: png_of(20, 20, 8, 2, bytes(1000)), "claims 20 x 20"),
        (lambda: png_of(14_000, 14_000, 1, 0, bytes(1751 * 14_000)), "limit of 178,956,970"),
        (lambda: png_of(1_000_001, 1, 1, 0, bytes(125_002)), "limit of 1,000,000"),
        (lambda: jpeg_claiming(9000, 9000), "claims 9,000 x 9,000"),
        (lambda: jpeg_claiming(14_000, 14_000, 400_000), "limit of 178,956,970"),
        (lambda: b"P5 60000 60000 255 " + bytes(9), "limit of 178,956,970"),
    ],
)
def test_a_false_or_huge_size_is_set_aside(make, cause):
    with pytest.raises(SetAside, match=cause):
        store(Image(), make())


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_a_zeroed_middle_is_set_aside(file_format):
    data = bytearray(saved(noise(200, 200, 3), file_format))
    middle = len(data) // 2
    data[middle - 2048 : middle + 2048] = bytes(4096)
    with pytest.raises(SetAside, match=r"zeros|damaged"):
        store(Image(), bytes(data))


def test_a_flat_jpeg_that_is_coded_as_zeros_is_kept():
    data = saved(np.full((800, 800, 3), 128, np.uint8), "JPEG", optimize=True)
    assert bytes(1000) in data
    assert store(Image(), data) == (data, [])


@pytest.mark.slow
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "GIF", "BMP", "WEBP", "PPM"])
def test_a_damaged_file_is_set_aside_or_can_be_read(file_format):
    sound, chance = (
        saved(noise(12, 16, 3), file_format, exif=exif_of(located=True)),
        random.Random(0),
    )
    outcomes = set()
    for _ in range(150):
        data = bytearray(
            sound if chance.random() < 0.8 else sound[: chance.randrange(1, len(sound))]
        )
        data[chance.randrange(len(data))] = chance.choice([0, 1, 255, chance.randrange(256)])
        try:
            # A JPEG has no checksums, so only the full check finds a changed byte.
            stored, _ = store(Image(), bytes(data), decode_fully=file_format == "JPEG")
            outcomes.add(Image().decode(stored).shape[2])
        except SetAside:
            outcomes.add("set aside")
    assert outcomes == {3, "set aside"}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_masks_keep_their_numbers_in_every_form(dtype):
    numbers = noise(4, 8, top=4)
    two_bits = (numbers.reshape(4, 2, 4) << [6, 4, 2, 0]).sum(axis=2).astype(np.uint8)
    forms = [
        *(
            saved(with_palette(numbers), name, optimize=False)
            for name in ("PNG", "GIF", "BMP", "TIFF")
        ),
        *(saved(numbers, name) for name in ("PNG", "BMP", "TIFF", "PPM", "JPEG2000")),
        *(saved(numbers.astype(np.uint16), name) for name in ("PNG", "TIFF", "PPM", "JPEG2000")),
        *(saved(numbers.astype(given), "TIFF") for given in (np.int32, np.float32)),
        *(saved(PIL.Image.fromarray(numbers).convert(mode), "PNG") for mode in ("RGB", "RGBA")),
        saved(with_palette(numbers), "PNG", bits=2, transparency=0),
        saved(numbers, "WEBP", lossless=True),
        png_of(8, 4, 2, 0, np.pad(two_bits, ((0, 0), (1, 0))).tobytes()),
        b"P5 8 4 3\n" + numbers.tobytes(),
    ]
    for data in forms:
        found = read_back(LabeledImage(labels=4, dtype=dtype), data)
        np.testing.assert_array_equal(found[..., 0], numbers, err_msg=str(header_of(data)))
    found = read_back(LabeledImage(labels=2, dtype=dtype), saved(numbers > 1, "PNG"))
    np.testing.assert_array_equal(found[..., 0], numbers > 1)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (noise(4, 4, 3), "colours, not class numbers"),
        (noise(4, 4, 2) * np.array([0, 1], np.uint8), "alpha channel"),
        (np.full((4, 4), 300, np.uint16), "from 300 to 300, cannot be stored as uint8"),
    ],
)
def test_a_mask_that_would_lose_classes_is_set_aside(pixels, cause):
    with pytest.raises(SetAside, match=cause):
        store(LabeledImage(labels=None), saved(pixels, "PNG"))
