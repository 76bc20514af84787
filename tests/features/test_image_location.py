import base64
import io
import re
import struct
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest

from shardwright.features import FeaturesDict, Image
from shardwright.features.base import Context
from shardwright.features.encoder import Encoder
from shardwright.stores.span import Span
from support.pictures import chunk, exif_of, noise, saved, store
from support.quality_data import built, validated

PIXELS = noise(96, 96, 3)
REMOVED = "its GPS position was removed"
EXIF = exif_of(located=True).tobytes()
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="r" xmlns:exif="e" xmlns:dji="d">
<rdf:Description exif:GPSLatitude="52,31.4321N" dji:GpsLongtitude='+13.4321' exif:Make="Maker">
<exif:GPSLongitude>13,24.4321E</exif:GPSLongitude><exif:GPSAltitude>4321/1</exif:GPSAltitude>
</rdf:Description></rdf:RDF></x:xmpmeta>"""
JPEG, PNG = saved(PIXELS, "JPEG"), saved(PIXELS, "PNG")
PREVIEW = saved(PIXELS[:8, :8], "JPEG", exif=EXIF)


def shows_position(data):
    return any(
        mark in data for mark in (b"4321", struct.pack(">II", 4321, 1), struct.pack("<II", 4321, 1))
    )


def with_segment(marker, body, at=2):
    return JPEG[:at] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + JPEG[at:]


def with_chunk(name, body):
    return PNG[:-12] + chunk(name, body) + PNG[-12:]


def little_endian():
    exif = exif_of(located=True)
    exif.endian = "<"
    return exif.tobytes()


def two_pictures():
    second = PIL.Image.fromarray(PIXELS)
    second.encoderinfo = {"exif": EXIF}
    return saved(PIXELS, "MPO", save_all=True, append_images=[second])


FILES = {
    "exif": with_segment(0xE1, EXIF),
    "little-endian exif": with_segment(0xE1, little_endian()),
    "exif after the frame": with_segment(0xE1, EXIF, JPEG.index(b"\xff\xc4")),
    "xmp": saved(PIXELS, "JPEG", xmp=XMP),
    "extended xmp": with_segment(0xE1, b"http://ns.adobe.com/xmp/extension/\0" + bytes(40) + XMP),
    "thumbnail": with_segment(0xE1, exif_of().tobytes() + PREVIEW),
    "photoshop": with_segment(
        0xED, b"Photoshop 3.0\x008BIM\x04\x22\0\0" + len(EXIF[6:]).to_bytes(4) + EXIF[6:]
    ),
    "second picture": two_pictures(),
    "appended preview": JPEG + PREVIEW,
    "trailer": JPEG + with_segment(0xE1, EXIF) + b"trailer",
    "motion photo": JPEG + b"\0\0\0\x0cftypmp42\0\0\0\x1e\xa9xyz\0\x12\x15\xc7+52.4321+013.4321/",
    "png": saved(PIXELS, "PNG", exif=EXIF),
    "png, after the pixels": with_chunk(b"eXIf", EXIF),
    "png xmp": with_chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + XMP),
    "png text": with_chunk(b"tEXt", b"exif:GPSLatitude\x0052/1, 31/1, 4321/1"),
    "png trailer": PNG + PREVIEW,
}


@pytest.mark.parametrize("name", FILES)
def test_a_position_is_removed_and_the_pixels_stay(name):
    data = FILES[name]
    assert shows_position(data)
    stored, notes = store(Image(), data)
    assert not shows_position(stored)
    assert notes == [REMOVED]
    assert stored.count(b"Maker") == data.count(b"Maker")
    assert name.startswith("png") or len(stored) == len(data)
    np.testing.assert_array_equal(Image().decode(stored), Image().decode(data))
    assert 0x8825 not in PIL.Image.open(io.BytesIO(stored)).getexif()
    assert store(Image(), stored, decode_fully=True) == (stored, [])
    assert store(Image(keep_location=True), data) == (data, [])


def test_compressed_metadata_in_a_png_loses_only_its_position():
    profile = b"\nexif\n%8d\n%s\n" % (len(EXIF), EXIF.hex("\n", -36).encode())
    data = with_chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(profile))
    assert 0x8825 in PIL.Image.open(io.BytesIO(data)).getexif()
    assert dict(PIL.Image.open(io.BytesIO(store(Image(), data)[0])).getexif()) == dict(exif_of())
    data = with_chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(XMP))
    xmp = PIL.Image.open(io.BytesIO(store(Image(), data)[0])).text["XML:com.adobe.xmp"]
    description = ElementTree.fromstring(xmp)[0][0]
    assert (description.attrib, len(description)) == ({"{e}Make": "Maker"}, 0)


@pytest.mark.parametrize(
    ("file_format", "orientation"), [("WEBP", 1), ("TIFF", 1), ("AVIF", 1), ("JPEG", 6), ("PNG", 6)]
)
def test_a_converted_file_has_its_position_only_on_request(file_format, orientation):
    data = saved(PIXELS[:16, :16], file_format, exif=exif_of(orientation, located=True).tobytes())
    stored, notes = store(Image(), data)
    assert not shows_position(stored)
    assert notes[-1] == REMOVED
    stored, notes = store(Image(keep_location=True), data)
    exif = PIL.Image.open(io.BytesIO(stored)).getexif()
    assert exif.get_ifd(0x8825)[2] == (52, 31, 4321)
    assert 0x0112 not in exif
    assert REMOVED not in notes


def test_a_false_offset_does_not_reach_the_pixels():
    latitude = EXIF.index(struct.pack(">HHI", 2, 5, 3))
    exif = EXIF[: latitude + 4] + struct.pack(">II", 500, len(EXIF)) + EXIF[latitude + 12 :]
    assert store(Image(), with_segment(0xE1, exif))[0].endswith(JPEG[2:])


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_a_file_without_a_position_stays_a_span(file_format, tmp_path):
    exif = exif_of()
    exif.get_ifd(0x8825)[0] = b"\2\3\0\0"  # The version alone, as cameras without a fix write it.
    (tmp_path / "file").write_bytes(saved(PIXELS, file_format, exif=exif))
    span, context = Span.of(tmp_path / "file"), Context(None)
    assert span in Encoder(FeaturesDict({"x": Image()})).encode({"x": span}, context).parts
    assert not context.notes


def test_a_record_that_tfds_made_keeps_its_bytes():
    assert store(Image(), FILES["exif"], as_stored=True) == (FILES["exif"], [])


@pytest.mark.slow
def test_a_reports_thumbnails_have_no_position_even_where_it_is_kept(tmp_path):
    train = {name: {"image": FILES[name]} for name in ("exif", "xmp", "png")}
    folder = built(tmp_path, {"train": train}, {"image": Image(keep_location=True)})
    page = Path(validated(folder).html_location).read_bytes()
    embedded = re.compile(rb"base64,([\w+/=]+)").findall
    files = [base64.b64decode(text) for text in embedded(page)]
    files += [base64.b64decode(text) for file in files for text in embedded(file)]
    thumbnails = [file for file in files if file.startswith(b"\xff\xd8")]
    assert len(thumbnails) >= 3
    assert not any(map(shows_position, thumbnails))
