"""Strict decoding finds lost pixels, and passes the oddities of cameras."""

import numpy as np
import PIL.Image
import pytest

from shardwright.errors import SetAside
from shardwright.features.images.strict import checked_header, decode
from support.pictures import noise, png_of, saved

PICTURE = PIL.Image.fromarray(noise(30, 40, 3)).resize((320, 240), PIL.Image.Resampling.BICUBIC)
KINDS = {
    "baseline": saved(PICTURE, "JPEG"),
    "optimised": saved(PICTURE, "JPEG", optimize=True, quality=95),
    "progressive": saved(PICTURE, "JPEG", progressive=True),
    "restarts": saved(PICTURE, "JPEG", restart_marker_rows=1),
    "grey": saved(PICTURE.convert("L"), "JPEG"),
    "cmyk": saved(PICTURE.convert("CMYK"), "JPEG"),
}


def zeros_for_the_scans_range(data):
    if b"\xff\xc2" in data:
        return data
    at = data.index(b"\xff\xda")
    end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
    return data[: end - 3] + bytes(3) + data[end:]


ODDITIES = {
    "none": lambda data: data,
    "padded scan": lambda data: data[:-2] + bytes(500) + data[-2:],
    "stray bytes in the scan's end": lambda data: data[:-2] + b"camera 7" * 5 + data[-2:],
    "trailer": lambda data: data + b"ftypmp42" + bytes(300) + b"\1\2\3",
    "second picture": lambda data: data + KINDS["grey"],
    "stray bytes in the header": lambda data: data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
    "unknown JFIF": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\3"),
    "scan's range": zeros_for_the_scans_range,
}


def damage_of(data):
    """Say why an encoded picture does not decode whole, or give None if it does."""
    try:
        decode(data, checked_header(data), None, np.dtype(np.uint8), shrink=8)
    except SetAside as error:
        return str(error)
    return None


def overwritten(data, start, filling):
    start = int(len(data) * start)
    return data[:start] + filling + data[start + len(filling) :]


@pytest.mark.parametrize("oddity", ODDITIES)
@pytest.mark.parametrize("kind", KINDS)
def test_an_oddity_is_no_damage_and_hides_none(kind, oddity):
    odd, data = ODDITIES[oddity], KINDS[kind]
    assert damage_of(odd(data)) is None
    assert damage_of(odd(overwritten(data, 0.4, bytes(2048))))
    assert damage_of(odd(data)[: len(data) // 2])


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_damage_is_found(kind):
    data = KINDS[kind]
    half = len(data) // 2
    assert damage_of(data[:half]) == "the file is cut short"
    assert damage_of(data[:half] + data[-2:])
    assert damage_of(data[:half] + bytes(len(data)) + data[-2:])
    assert damage_of(data[:half] + bytes(half))
    assert damage_of(overwritten(data, 0.5, noise(2048).tobytes()))


def test_a_short_run_of_zeros_is_found_even_where_the_decoder_gets_over_it():
    for start in np.linspace(0.2, 0.8, 60):
        assert damage_of(overwritten(KINDS["baseline"], start, bytes(40)))


def test_a_plain_picture_whose_scan_is_all_zeros_is_sound():
    data = saved(np.full((480, 640, 3), 128, np.uint8), "JPEG", optimize=True)
    assert bytes(500) in data
    assert damage_of(data) is None


def test_pngs():
    sound = saved(PICTURE, "PNG")
    assert damage_of(sound) is None
    assert damage_of(saved(noise(9, 9, dtype=np.uint16, top=65_536), "PNG")) is None
    assert "checksum" in damage_of(overwritten(sound, 0.5, bytes(64)))
    assert damage_of(png_of(32, 32, 8, 2, b"\x09" * 32 * 97))  # No filter has that number.
    assert damage_of(b"")
    assert damage_of(b"<html>Not found</html>")


def test_real_files_are_sound(shared_data):
    files = sorted((shared_data / "jpeg").iterdir())
    assert [damage_of(file.read_bytes()) for file in files] == [None] * 7
