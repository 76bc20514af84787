"""The findings on sound and video."""

import io
import wave

import numpy as np
import pytest

from shardwright import features
from support.pictures import noise
from support.quality_data import built, faults_of, validated
from support.recordings import recording, remuxed, tone

TIMES = np.arange(16_000) / 16_000


def samples(level, hertz=440):
    return (level * np.sin(2 * np.pi * hertz * TIMES)).clip(-32_768, 32_767).round().astype("<i2")


def wav(values):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(values.tobytes())
    return file.getvalue()


SOUNDS = {
    "tone": samples(9000),
    "full scale": samples(32_767, 100),
    "quiet hum": samples(150, 50),
    "with pauses": np.abs(samples(20_000)) * (TIMES > 0.5),
    "zeros": samples(0),
    "offset": samples(0) + 500,
    "dither": noise(16_000, dtype="<i2", top=5) - 2,
    "overdriven": samples(50_000),
}


def found(tmp_path, feature, values):
    folder = built(tmp_path, {"train": {k: {"x": v} for k, v in values.items()}}, {"x": feature})
    return {name: set(keys) for name, keys in faults_of(folder).items() if keys}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("feature", "given"),
    [
        (features.Audio(), wav),
        (features.Audio(dtype=np.float32), lambda values: (values / 32_768).astype(np.float32)),
        (features.Audio(lazy_decode=True), wav),
        (features.AudioFile(inline_limit=0), wav),
        (features.Sequence(features.AudioFile()), lambda values: [wav(values)]),
    ],
    ids=["samples", "floats", "lazy", "side files", "sequence"],
)
def test_silent_and_clipped_sound(tmp_path, feature, given):
    faults = found(tmp_path, feature, {key: given(values) for key, values in SOUNDS.items()})
    assert faults == {"silent": {"zeros", "offset", "dither"}, "clipped": {"overdriven"}}


def test_a_clip_is_judged_by_its_own_range(tmp_path):
    file = wav(SOUNDS["with pauses"])
    clips = {"pause": features.Clip(file, 0, 0.4), "rest": features.Clip(file, 0.4)}
    assert found(tmp_path, features.AudioFile(), clips | {"mp3": tone("mp3", "mp3")}) == {
        "silent": {"pause"}
    }


@pytest.mark.slow
def test_much_silence_blocks(tmp_path):
    rows = {n: {"x": samples(9000 * (n % 2), 200 + n)[n:]} for n in range(10)}
    report = validated(built(tmp_path, {"train": rows}, {"x": features.Audio()}))
    assert [check.name for check in report.with_status("failed")] == ["silence_limit"]


@pytest.mark.slow
@pytest.mark.parametrize("feature", [features.Video, features.VideoFrames])
def test_a_video_is_blank_only_if_all_of_it_is(tmp_path, feature):
    black = np.zeros((4, 32, 32, 3), np.uint8)
    videos = {
        "black": black,
        "starts black": np.concatenate([black, noise(1, 32, 32, 3)]),
        "flashes": np.concatenate([black, black + 200]),
    }
    assert found(tmp_path, feature(shape=(None, 32, 32, 3)), videos) == {"blank": {"black"}}


def test_a_video_that_is_damaged_in_the_middle(tmp_path):
    whole = recording("mp4", "libx264", range(40), size=(96, 128), qp="10")

    def spoil(packets):
        data = bytes(packets[12])
        packets[12].update(data[:200] + bytes(len(data) - 200))
        return packets

    videos = {
        "whole": whole,
        "clip": features.Clip(whole, 0.5, 1.2),
        "dropped frames": recording("matroska", "mpeg4", [0, 1, 2, 9, 10, 30]),
        "damaged": remuxed(whole, "mp4", spoil),
    }
    assert found(tmp_path, features.Video(), videos) == {"undecodable": {"damaged"}}
