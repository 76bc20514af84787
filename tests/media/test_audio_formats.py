"""Sound files as recorders and taggers leave them, against a plain sequential decode."""

import io
import struct
from itertools import pairwise

import av
import numpy as np
import pytest
from PIL import Image

from shardwright.errors import SetAside
from shardwright.features import Audio, AudioFile, Video
from shardwright.features.media.streams import is_sound_only
from support.recordings import tone

IN_WAV = "u8 s16le s24le s32le s64le f32le f64le alaw mulaw"
CODED_IN_WAV = "adpcm_ms adpcm_ima_wav adpcm_yamaha g722 mp3 mp2"
SIZED = [
    *(("wav", f"pcm_{name}", {}) for name in IN_WAV.split()),
    *(("wav", name, {}) for name in CODED_IN_WAV.split()),
    ("wav", "pcm_s16le", {"rf64": "always"}),
    ("wav", "pcm_s24le", {"layout": "5.1"}),
    ("w64", "pcm_s16le", {}),
    ("aiff", "pcm_s16be", {}),
    ("aiff", "adpcm_ima_qt", {}),
    ("au", "pcm_mulaw", {}),
    ("caf", "pcm_s16le", {}),
    ("mp3", "mp3", {}),
    ("mp3", "mp3", {"layout": "stereo", "rate": 44_100}),
    ("mp4", "aac", {}),
    ("ogg", "libopus", {}),
    ("webm", "libopus", {}),
]
UNSIZED = [
    (box, codec, {"live": True})
    for box, codec in [
        ("wav", "pcm_s16le"),
        ("au", "pcm_s16be"),
        ("caf", "pcm_s16le"),
        ("flac", "flac"),
        ("mp3", "mp3"),
        ("webm", "libopus"),
    ]
]


def plain_samples(data):
    with av.open(io.BytesIO(data)) as container:
        convert = av.AudioResampler("flt").resample
        blocks = [block for frame in container.decode(audio=0) for block in convert(frame)]
        return np.concatenate([block.to_ndarray().reshape(block.samples, -1) for block in blocks])


def read_whole(stored):
    whole = stored.read()
    assert whole.shape == (round(stored.duration * stored.sample_rate), stored.channels)
    parts = [stored.read(*part) for part in pairwise([0, 0.3, 0.99, 1.5, 2.5, None])]
    np.testing.assert_array_equal(np.concatenate(parts), whole)
    return whole


@pytest.mark.slow
@pytest.mark.parametrize(("box", "codec", "options"), SIZED + UNSIZED, ids=str)
def test_ranges_equal_a_plain_decode(shelf, box, codec, options):
    data = tone(box, codec, **options)
    np.testing.assert_array_equal(read_whole(shelf.put(AudioFile(), data)), plain_samples(data))
    assert not shelf.notes
    if (box, codec, options) in SIZED:
        with pytest.raises(SetAside, match="cannot be decoded" if box == "mp4" else "cut short"):
            shelf.put(AudioFile(), data[: len(data) * 4 // 5])


@pytest.mark.parametrize(("box", "codec"), [("mp3", "mp3"), ("ogg", "libopus"), ("mp4", "aac")])
def test_an_encoders_priming_is_left_out(shelf, box, codec):
    wanted = plain_samples(tone("wav", "pcm_s16le", rate=48_000))[:4800]
    found = shelf.put(AudioFile(), tone(box, codec, rate=48_000)).read(0, 0.1)
    assert np.abs(found - wanted).mean() < 0.02


def test_64_bit_samples_get_32_bits(shelf):
    wanted = shelf.put(Audio(), tone("wav", "pcm_s32le"))
    np.testing.assert_array_equal(shelf.put(Audio(), tone("wav", "pcm_s64le")), wanted)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("second", "rate", "channels"),
    [({"layout": "stereo"}, 16_000, 2), ({"rate": 8000}, 16_000, 1), ({"rate": 32_000}, 32_000, 1)],
)
def test_parts_that_differ_are_read_with_the_highest_rate_and_channels(
    shelf, second, rate, channels
):
    first = tone("adts", "aac")
    data = first + tone("adts", "aac", **second)
    stored = shelf.put(AudioFile(), data)
    assert (stored.sample_rate, stored.channels) == (rate, channels)
    assert stored.duration == pytest.approx(4.2, abs=0.1)
    assert [note[0] for note in shelf.notes] == ["flagged"]
    whole = read_whole(stored)
    if rate == 16_000:
        np.testing.assert_array_equal(whole[:9000], plain_samples(first)[:9000].repeat(channels, 1))
    for lazy in (False, True):
        assert shelf.put(Audio(shape=(None, channels), lazy_decode=lazy), data).shape == whole.shape


def test_stereo_then_surround(shelf):
    data = tone("adts", "aac", layout="stereo") + tone("adts", "aac", layout="5.1")
    assert read_whole(shelf.put(AudioFile(), data)).shape[1] == 6


def test_tags_after_and_between_mp3_frames_are_passed_over(shelf):
    data = tone("mp3", "mp3")
    wanted = plain_samples(data)
    for tail, seconds in [(bytes(3000), 2), (b"LYRICSBEGIN" + b"la " * 300, 2), (data, 4.1)]:
        stored = shelf.put(AudioFile(), data + tail)
        assert stored.duration == pytest.approx(seconds, abs=0.05)
        np.testing.assert_array_equal(read_whole(stored)[: len(wanted)], wanted)
    for tail in (bytes(5000), b"<html>" * 900):
        with pytest.raises(SetAside, match="cannot be decoded"):
            shelf.put(AudioFile(), data[:-4000] + tail)


def test_whole_samples_outweigh_a_wrong_total_size(shelf):
    data = tone("wav", "pcm_s16le")
    wrong = data[:4] + struct.pack("<I", len(data) + 36) + data[8:]
    np.testing.assert_array_equal(shelf.put(AudioFile(), wrong).read(), plain_samples(data))


def test_cover_art_is_no_video(shelf):
    data, picture = tone("mp3", "mp3", id3v2_version="0"), io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    body = b"\0image/png\0\3\0" + picture.getvalue()
    frame = b"APIC" + struct.pack(">IH", len(body), 0) + body
    tagged = b"ID3\3\0\0\0\0" + bytes(divmod(len(frame), 128)) + frame + data
    with av.open(io.BytesIO(tagged)) as container:
        assert container.streams.video
    assert is_sound_only(tagged)
    np.testing.assert_array_equal(shelf.put(AudioFile(), tagged).read(), plain_samples(data))
    with pytest.raises(SetAside, match="holds no video"):
        shelf.put(Video(), tagged)
