"""Data after a JPEG's end marker costs no decode, and hides neither a cut nor a position."""

import random

import pytest

from shardwright.features.images.header import header_of
from support.pictures import noise, saved

PHOTO = saved(noise(200, 200, 3), "JPEG", quality=95)
THUMBNAIL = saved(noise(90, 90, 3), "JPEG", quality=95)
WITH_THUMBNAIL = PHOTO[:2] + b"\xff\xe5" + (len(THUMBNAIL) + 2).to_bytes(2) + THUMBNAIL + PHOTO[2:]
VIDEO = b"\0\0\0\x18ftypmp42\0\0\0\0isommp42\0\0\0\1mdat" + random.Random(0).randbytes(300_000)
TRAILERS = [b"trailing", bytes(5000), THUMBNAIL + b"SEFT", b"MotionPhoto_Data" + VIDEO]


@pytest.mark.parametrize("trailer", TRAILERS, ids=len)
@pytest.mark.parametrize("photo", [PHOTO, WITH_THUMBNAIL], ids=len)
def test_a_whole_photo_is_known_without_decoding_and_a_cut_one_is_doubted(photo, trailer):
    assert header_of(photo + trailer).is_whole
    for cut in range(len(photo) - len(PHOTO) + 700, len(photo) - 1, 499):
        assert not header_of(photo[:cut] + trailer).is_whole, cut


def test_a_cut_photo_is_doubted_whatever_fills_it():
    fillers = [random.Random(seed).randbytes(20_000) for seed in range(300)]
    assert sum(b"\xff\xd9" in filler for filler in fillers) > 50
    for filler in (*fillers, THUMBNAIL + bytes(5000), bytes(5000) + b"\xff\xd9more"):
        assert not header_of(PHOTO[:20_000] + filler).is_whole


def test_a_hole_is_doubted_before_a_long_trailer():
    middle = len(PHOTO) // 2
    holed = PHOTO[: middle - 500] + bytes(1000) + PHOTO[middle + 500 :]
    assert not header_of(holed + TRAILERS[-1]).is_whole


def test_a_trailer_is_searched_if_it_may_hold_a_position():
    video = b"ftypmp42 +52.5200+013.4050/"
    assert not header_of(PHOTO + b"trailing").may_hold_position
    assert header_of(PHOTO + video).may_hold_position
    assert header_of(PHOTO + video + bytes(5000)).may_hold_position
