import io
import pickle
from fractions import Fraction
from functools import cache

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shardwright.errors import DamagedError, DefinitionError, SetAside, UsageError
from shardwright.features import Clip, Sequence, Video, VideoFrames, video_frames
from shardwright.features.base import MisfitError
from shardwright.stores.span import Span
from support.dgs_media import Shelf, plain_decode, video, wav
from support.file_server import FileServer

KINDS = {
    "mp4": {},
    "open GOP": {"x264-params": "open-gop=1:scenecut=0:b-adapt=0", "bf": "3"},
    "mkv": {"box": "matroska"},
    "webm": {"box": "webm", "codec": "libvpx"},
    "ts": {"box": "mpegts"},
    "avi": {"box": "avi", "codec": "mpeg4"},
    "raw": {"box": "h264"},
}


@cache
def sample(kind="mp4"):
    data = video(100, **KINDS[kind])
    return data, plain_decode(data)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_ranges_equal_a_plain_decode(kind, shelf):
    data, frames = sample(kind)
    stored = shelf.put(Video(), data)
    assert (stored.shape, stored.fps, stored.duration) == (frames.shape, 50, 2)
    np.testing.assert_array_equal(list(stored), frames)

    @settings(max_examples=25)
    @given(st.integers(0, 105), st.integers(0, 40), st.integers(1, 4))
    def check(first, count, stride):
        found = stored.read(first / 50, (first + count) / 50, stride=stride)
        np.testing.assert_array_equal(found, frames[first : first + count : stride])

    check()


@settings(max_examples=25)
@given(st.integers(0, 60), st.integers(0, 30), st.sampled_from([50, 25, 10, 30]))
def test_a_part_of_a_thinned_clip_holds_the_clips_frames(tmp_path_factory, first, skip, fps):
    data, frames = sample()
    stored = Shelf(tmp_path_factory.mktemp("v")).put(Video(fps=fps), Clip(data, first / 50))
    kept = [n for n in range(100 - first) if not n or n * fps // 50 > (n - 1) * fps // 50]
    assert (stored.shape[0], stored.fps) == (len(kept), fps)
    wanted = [first + n for n in kept if n >= skip]
    np.testing.assert_array_equal(stored.read(skip / 50), frames[wanted])


@pytest.mark.slow
def test_a_real_file(shelf, shared_data):
    path = shared_data / "pose" / "test_video.mp4"
    stored, frames = shelf.put(Video(), path), plain_decode(path.read_bytes())
    assert stored.shape == frames.shape
    np.testing.assert_array_equal(stored.read(1.0), frames[30:])
    assert stored.read_bytes() == path.read_bytes()


def test_size_channels_and_ffmpeg_arguments(shelf):
    data, _ = sample()
    small = plain_decode(data, height=8, width=20)
    np.testing.assert_array_equal(shelf.put(Video(), data).read(size=(8, 20)), small)
    feature = Video((None, 8, 20, 3), ffmpeg_extra_args=["-vf", "fps=25,scale=20:8"])
    np.testing.assert_array_equal(shelf.put(feature, data).read(), small[::2])
    assert shelf.put(Video((100, 32, 48, 1)), data).read().shape == (100, 32, 48, 1)


def test_a_turned_video_is_read_upright(shelf):
    data, frames = sample()
    # The track header's matrix, as a phone held upright writes it.
    matrix = np.array([0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30], ">i4").tobytes()
    at = data.index(b"tkhd") + 44
    stored = shelf.put(Video(), data[:at] + matrix + data[at + 36 :])
    assert stored.shape == (100, 48, 32, 3)
    np.testing.assert_array_equal(stored.read(), np.rot90(frames, -1, (1, 2)))


def test_millisecond_times_are_thinned_evenly(shelf):
    data = video(60, fps=Fraction(30), box="matroska")
    np.testing.assert_array_equal(shelf.put(Video(fps=15), data).read(), plain_decode(data)[::2])


def test_clips_share_one_side_file_and_name_no_path(shelf, tmp_path):
    data, frames = sample()
    (tmp_path / "archive").write_bytes(b"before" + data + b"after")
    span = Span(str(tmp_path / "archive"), 6, len(data))
    clips = shelf.put(Sequence(Video()), [Clip(span, 0.2, 0.5), Clip(data, 1.5)])
    assert [path.read_bytes() for path in shelf.assets] == [data]
    assert str(tmp_path).encode() not in shelf.record
    assert len(shelf.record) < 500
    assert shelf.row["x:duration"] == [0.3, 0.5]
    assert shelf.measured_again() == shelf.row
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(clips[0])).read(), frames[10:25])
    np.testing.assert_array_equal(clips[1].read(0.1, 0.2), frames[80:85])
    again = shelf.put(Video(), Clip(clips[1], 0.1, 0.2))
    np.testing.assert_array_equal(again.read(), frames[80:85])


def test_only_a_file_past_the_limit_leaves_its_record(shelf):
    data, _ = sample()
    assert shelf.put(Video(inline_limit=len(data)), data).path is None
    assert not shelf.assets
    stored = shelf.put(Video(inline_limit=len(data) - 1), data)
    assert [stored.path] == [str(path) for path in shelf.assets]
    shelf.assets[0].write_bytes(bytes(len(data)))
    with pytest.raises(DamagedError, match="cannot be decoded"):
        stored.read()
    shelf.assets[0].unlink()
    with pytest.raises(DamagedError, match="it is missing"):
        stored.read()


@pytest.mark.parametrize(("channels", "dtype"), [(3, "u1"), (1, "u1"), (4, "u1"), (3, "u2")])
def test_arrays_are_stored_without_loss(shelf, channels, dtype):
    frames = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (5, 7, 9, channels), dtype)
    feature = Video((None, 7, 9, channels), dtype=dtype)
    np.testing.assert_array_equal(shelf.put(feature, frames).read(), frames)


def test_arrays_as_jpeg(shelf):
    frames = np.full((3, 16, 16, 3), [200, 90, 30], np.uint8)
    found = shelf.put(Video(encoding_format="jpeg"), frames).read()
    np.testing.assert_allclose(found, frames, atol=3)


def index_first(data, path):
    with (
        av.open(io.BytesIO(data)) as source,
        av.open(path, "w", container_options={"movflags": "faststart"}) as target,
    ):
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    return path.read_bytes()


def test_unreadable_files_are_set_aside(shelf, tmp_path):
    data, _ = sample()
    streamable = index_first(data, tmp_path / "streamable.mp4")
    assert shelf.put(Video(), streamable).shape[0] == 100
    matroska = video(150, box="matroska")
    for value, reason in [
        (b"", "empty"),
        (b"<html>Not found</html>", "cannot be decoded"),
        (data[: len(data) // 2], "cannot be decoded"),
        (streamable[:-300], "cut short"),
        (matroska[: len(matroska) // 2], "cut short"),
        (wav(np.zeros(800, np.int16)), "holds no video"),
        (tmp_path / "absent.mp4", "no file"),
        (Clip(data, 2.0, 3.0), "starts at 2 s"),
        (Clip(data, 1.0, 0.5), "no time range"),
        (Clip(data, 0.001, 0.002), "too short"),
    ]:
        with pytest.raises(SetAside, match=reason):
            shelf.put(Video(), value)
    assert not shelf.assets


def test_a_deep_check_finds_damage_inside_a_frame(shelf):
    data = bytearray(sample()[0])
    with av.open(io.BytesIO(data)) as container:
        packet = [packet for packet in container.demux() if packet.is_keyframe][3]
    data[packet.pos + 10 : packet.pos + packet.size] = b"\xff" * (packet.size - 10)
    with pytest.raises(SetAside, match=r"damaged|cannot be decoded"):
        shelf.put(Video(), data, decode_fully=True)


def test_a_playlist_opens_nothing_else(shelf):
    with FileServer() as server:
        url = server.add("part.ts", sample("ts")[0])
        playlist = (
            f"ffconcat version 1.0\nfile {url}\n",
            (f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{url}\n#EXT-X-ENDLIST\n"),
        )
        for text in playlist:
            with pytest.raises(SetAside):
                shelf.put(Video(), text.encode())
        assert not server.requests


def test_a_clip_past_the_end_is_shortened_and_reported(shelf):
    assert shelf.put(Video(), Clip(sample()[0], 1, 5)).duration == 1
    assert shelf.notes == [("repaired", "x", "the clip's end was moved from 5 s to 2 s")]


def test_wrong_arguments_are_named(shelf):
    stored = shelf.put(Video(), sample()[0])
    for arguments in ({"start": -1}, {"start": 1, "end": 0}, {"stride": 0}, {"size": (0, 4)}):
        with pytest.raises(UsageError, match=next(iter(arguments))):
            stored.frames(**arguments)
    for arguments in ({"shape": (4, 4, 3)}, {"fps": 0}, {"ffmpeg_extra_args": ["-an"]}):
        with pytest.raises(DefinitionError):
            Video(**arguments)
    with pytest.raises(MisfitError, match=r"its shape is \(100, 32, 48, 3\)"):
        shelf.put(Video((None, 64, 64, 3)), sample()[0])


def test_the_per_frame_form_takes_files_and_clips(shelf):
    data, frames = sample()
    np.testing.assert_array_equal(shelf.put(VideoFrames(), data), frames)
    feature = VideoFrames(ffmpeg_extra_args=["-r", "25"])
    np.testing.assert_array_equal(shelf.put(feature, Clip(data, 1, 1.2)), frames[50:60:2])
    with pytest.raises(SetAside, match="x: the file is empty"):
        shelf.put(feature, b"")


def test_too_many_frames_are_refused_before_they_are_made(shelf, monkeypatch):
    monkeypatch.setattr(video_frames, "LARGEST_RECORD", 100_000)
    feature, made = VideoFrames(), []
    encode = feature.feature.encode
    feature.feature.encode = lambda *given: made.append(1) or encode(*given)
    with pytest.raises(MisfitError, match=r"in 'x', its 100 frames.*Use features\.Video"):
        shelf.put(feature, sample()[0])
    assert len(made) < 5
