"""Videos as cameras, browsers and editors leave them, against a plain sequential decode."""

import io
import struct
from itertools import pairwise

import av
import numpy as np
import pytest

from shardwright.errors import SetAside
from shardwright.features import Clip, Video, VideoFrames
from shardwright.features.base import Context
from shardwright.features.media.streams import is_sound_only
from support.dgs_media import compressed_audio, plain_decode, video
from support.recordings import recording, remuxed

#: Of a clock at 25 fps: a steady start, a slow stretch, a pause and a steady end.
TICKS = [*range(14), *range(16, 40, 3), *range(80, 94)]
STEADY = range(48)
OPEN_GOP = {"x264-params": "open-gop=1:scenecut=0:b-adapt=0", "bf": "3"}
FORMATS = {
    "mp4": ("mp4", "libx264", {}),
    "fragments": ("mp4", "libx264", {"live": True, "flags": "frag_keyframe+empty_moov"}),
    "mkv": ("matroska", "libx264", {}),
    "live webm": ("webm", "libvpx", {"live": True}),
    "ts": ("mpegts", "mpeg2video", {"bf": "2"}),
    "avi": ("avi", "mpeg4", {}),
    "avi with B-frames": ("avi", "mpeg4", {"bf": "2"}),
    "avi with H.264": ("avi", "libx264", {}),
    "live avi": ("avi", "mpeg4", {"live": True}),
    "wmv": ("asf", "wmv2", {}),
    "wmv with longer sound": ("asf", "wmv2", {"sound": 6}),
    "flv": ("flv", "libx264", {"sound": 6}),
    "nut": ("nut", "libx264", {}),
}


def made(name, ticks):
    box, codec, settings = FORMATS[name]
    return recording(box, codec, ticks, **settings)


def check_equal(stored, frames):
    assert stored.shape == frames.shape
    np.testing.assert_array_equal(stored.read(), frames)
    parts = [stored.read(*part) for part in pairwise([0, 0.3, 0.48, 0.99, 1.5, 3.3, None])]
    np.testing.assert_array_equal(np.concatenate(parts), frames)


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_dropped_frames_leave_gaps(shelf, name):
    data = made(name, TICKS)
    stored, frames = shelf.put(Video(), data), plain_decode(data)
    check_equal(stored, frames)
    assert stored.duration == pytest.approx(94 / 25, abs=0.08)
    assert len(stored.read(1.6, 3.1)) == 0
    np.testing.assert_array_equal(stored.read(3.1), frames[-14:])
    clip = shelf.put(Video(), Clip(data, 0.62, 1.6))
    assert clip.shape[0] == 8
    np.testing.assert_array_equal(clip.read(), frames[14:22])


@pytest.mark.parametrize("name", ["mp4", "mkv", "ts", "wmv"])
def test_times_count_from_the_first_frame(shelf, name):
    data = made(name, range(250, 298))
    stored = shelf.put(Video(), data)
    assert stored.duration == 1.92
    np.testing.assert_array_equal(stored.read(1, 1.2), plain_decode(data)[25:30])


def test_an_edit_list_hides_frames(shelf):
    data = made("mp4", range(-7, 41))
    assert len(plain_decode(data)) == 41
    check_equal(shelf.put(Video(), data), plain_decode(data))


@pytest.mark.parametrize("box", ["matroska", "mp4", "avi"])
@pytest.mark.parametrize(("codec", "settings"), [("libx264", OPEN_GOP), ("mpeg4", {"bf": "2"})])
@pytest.mark.parametrize("at_key_frame", [False, True])
def test_frames_whose_references_were_cut_off_are_not_counted(
    shelf, box, codec, settings, at_key_frame
):
    def trim(packets):
        keys = [number for number, packet in enumerate(packets) if packet.is_keyframe]
        return packets[keys[1] if at_key_frame else 5 :]

    data = remuxed(recording(box, codec, STEADY, **settings), box, trim)
    check_equal(shelf.put(Video(), data), plain_decode(data))


def test_a_hidden_vp8_frame_is_not_counted(shelf):
    def hide(packets):
        data = bytes(packets[5])
        packets[5].update(bytes([data[0] & ~0x10]) + data[1:])
        return packets

    data = remuxed(recording("webm", "libvpx", STEADY), "webm", hide)
    assert len(plain_decode(data)) == 47
    check_equal(shelf.put(Video(), data), plain_decode(data))


def test_stamps_in_the_order_of_decoding(shelf):
    def restamp(packets):
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = number * 40
        return packets

    data = remuxed(made("mkv", STEADY), "matroska", restamp)
    check_equal(shelf.put(Video(), data), plain_decode(data))
    for end in (0.1, 0.22, 0.3):
        clip = shelf.put(Video(), Clip(data, 0.01, end + 0.1))
        assert len(clip.read()) == clip.shape[0]


def test_a_rate_that_is_only_the_clocks_is_measured(shelf):
    data = recording("webm", "libvpx", [n * 100 // 3 for n in range(31)], rate=1000, live=True)
    stored = shelf.put(Video(), data)
    assert (stored.fps, stored.duration) == pytest.approx((30, 31 / 30))


def test_a_whole_video_that_0_1_0_took_for_shorter_is_read_whole():
    data, feature = made("wmv", TICKS), Video()
    entries = dict(zip(feature.fields, feature.encode(data, Context(None))[0], strict=True))
    entries["end_us"] = len(TICKS) * 40_000
    np.testing.assert_array_equal(feature.decode(*entries.values()).read(), plain_decode(data))


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_display_matrix(shelf, turns, mirrored):
    data = video(20)
    matrix = np.diag([-1 if mirrored else 1, 1]) @ np.linalg.matrix_power([[0, 1], [-1, 0]], turns)
    a, b, c, d = (int(number) << 16 for number in matrix.flat)
    at = data.index(b"tkhd") + 44
    marked = data[:at] + struct.pack(">9i", a, b, 0, c, d, 0, 0, 0, 1 << 30) + data[at + 36 :]
    shown = np.rot90(plain_decode(data)[:, :, :: -1 if mirrored else 1], -turns, (1, 2))
    check_equal(shelf.put(Video(), marked), shown)
    np.testing.assert_array_equal(shelf.put(VideoFrames(), marked), shown)


def test_pixels_that_are_not_square_are_not_stretched(shelf):
    data = recording("mp4", "libx264", STEADY, **{"x264-params": "sar=2/1"})
    with av.open(io.BytesIO(data)) as container:
        assert container.streams.video[0].sample_aspect_ratio == 2
    check_equal(shelf.put(Video(), data), plain_decode(data))


def test_frames_of_another_size_are_scaled_to_the_first(shelf):
    data = recording("mpegts", "libx264", STEADY)
    data += recording("mpegts", "libx264", range(52, 80), size=(64, 64))
    frames = plain_decode(data, height=32, width=48)
    check_equal(shelf.put(Video(), data), frames)
    np.testing.assert_array_equal(shelf.put(VideoFrames(), data), frames)


def test_joined_files(shelf):
    data = recording("mpeg", "mpeg1video", STEADY) * 2
    stored = shelf.put(Video(), data)
    check_equal(stored, plain_decode(data))
    assert stored.duration == 3.84
    with pytest.raises(SetAside, match=r"times start again at frame 48.*-c copy"):
        shelf.put(Video(), made("ts", STEADY) * 2)


@pytest.mark.parametrize("name", ["mkv", "avi", "wmv", "wmv with longer sound", "flv"])
@pytest.mark.parametrize("part", [0.75, 0.95])
def test_a_cut_file_that_states_its_size_is_set_aside(shelf, name, part):
    data = made(name, STEADY)
    with pytest.raises(SetAside, match="cut short"):
        shelf.put(Video(), data[: int(len(data) * part)])


@pytest.mark.parametrize(
    ("box", "codec"),
    [("mpegts", "libx264"), ("nut", "libx264"), ("vob", "mpeg2video"), ("mpeg2video",) * 2],
)
def test_a_cut_file_that_is_kept_can_be_read(shelf, box, codec):
    data, kept = recording(box, codec, range(24), bf="2"), 0
    for size in np.random.default_rng(0).integers(len(data) // 3, len(data), 12):
        try:
            stored = shelf.put(Video(), data[:size])
        except SetAside:
            continue
        assert len(stored.read()) == stored.shape[0] == len(plain_decode(data[:size]))
        kept += 1
    assert kept


def test_a_webm_file_may_be_sound_only():
    assert is_sound_only(compressed_audio(np.zeros(800, np.int16), "webm", "libopus"))
    assert not is_sound_only(made("flv", STEADY))
    assert not is_sound_only(b"neither")
