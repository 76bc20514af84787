import io
import json
import random

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from shardwright.errors import SetAside, Skip, SourceError, UsageError
from support import oracle, robots
from support.own_data import resolve
from support.packing import pack, put
from support.robots import CAMERA, episode, table_file, video, video_file, write_v2, write_v3
from support.toys import make, stored_examples, tree

SAMPLE = "lerobot/robot_sim.PickNPlace"
both_versions = pytest.mark.parametrize("write", [write_v2, write_v3])


def episodes_of(folder, split="train", **options):
    """By key: the example with its steps as columns, or why it is left out."""
    found = {}
    for unit in resolve(folder, **options).units(split, {}):
        for key, item in unit.items():
            try:
                found[key] = item if isinstance(item, Exception) else unit.example(item)
            except SetAside as reason:
                found[key] = reason
    return found


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture)), int)


def frames_shown(example, frames):
    """Which of these frames each step's picture is."""
    pictures = map(pixels, example["steps"]["observation"]["top"])
    return [int(np.argmin([np.abs(each - frame).mean() for frame in frames])) for each in pictures]


def flaws(example):
    return " ".join(reason for _, _, reason in example.notes)


@pytest.mark.slow
@both_versions
def test_each_row_gets_its_frame_and_its_values(tmp_path, write):
    draw = random.Random(0)
    given = [episode(number, draw.randint(1, 14)) for number in range(5)]
    built = make(resolve(write(tmp_path / "in", given)), tmp_path / "out")
    stored = stored_examples(built.folder, "train")

    assert len(stored) == len(given)
    for example in stored:
        number, steps = example["episode_metadata"]["episode_index"], example["steps"]
        source, last = given[number], len(steps) - 1
        assert len(steps) == len(source["action"])
        for at, step in enumerate(steps):
            assert np.array_equal(step["action"], source["action"][at])
            assert np.array_equal(step["observation"]["state"], source["observation.state"][at])
            errors = np.abs(step["observation"]["top"].astype(int) - source[CAMERA]).mean((1, 2, 3))
            assert errors.argmin() == at
            assert step["language_instruction"].decode() == robots.TASKS[number % 2]
            flags = step["is_first"], step["is_last"], step["is_terminal"]
            assert flags == (at == 0, at == last, at == last)
    assert make(resolve(tmp_path / "in"), tmp_path / "out").outcome == "reused"


@both_versions
@pytest.mark.parametrize(
    ("times", "shown", "flaw"),
    [
        ([0.0, 0.13, 0.18, 0.32, 0.4, 0.5], [0, 1, 2, 3, 4, 5], ""),
        ([0.1, 0.2, 0.3, 0.4, 0.5, 0.6], [0, 1, 2, 3, 4, 5], "do not start at 0"),
        ([1.7e9 + n / 10 for n in range(6)], [0, 1, 2, 3, 4, 5], "do not start at 0"),
        ([0.2, 0.3, 0.5], [2, 3, 5], "frames that no row asks for"),
        ([0.0, 0.0, 0.1, 0.2, 0.3, 0.4, 0.5], [0, 0, 1, 2, 3, 4, 5], ""),
    ],
)
def test_frames_are_matched_by_time(tmp_path, write, times, shown, flaw):
    frames = robots.frames(0, 6)
    odd = episode(0, len(times), timestamp=np.array(times), **{CAMERA: frames})
    other = episode(1, 6, timestamp=np.arange(6) / 10)
    example = episodes_of(write(tmp_path, [odd, other]))["episode_000000"]
    assert frames_shown(example, frames) == shown
    assert flaw in flaws(example) if flaw else not flaws(example)


@both_versions
def test_rows_past_the_end_never_get_the_next_episodes_frames(tmp_path, write):
    short = episode(0, 8, **{CAMERA: robots.frames(0, 6)})
    found = episodes_of(write(tmp_path, [short, episode(1)]))
    assert "6 frames for the episode's 8 rows" in str(found["episode_000000"])
    assert frames_shown(found["episode_000001"], robots.frames(1, 12)) == list(range(12))


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def rewritten(**changed):
    return lambda folder: pq.write_table(robots.table(episode(1, **changed)), table_file(folder, 1))


def filmed(*arguments, **more):
    return lambda folder: put(video_file(folder, 1), video(*arguments, **more))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: table_file(folder, 1).unlink(), "its Parquet file is not there"),
        (lambda folder: video_file(folder, 1).unlink(), "its video of observation.images.top"),
        (lambda folder: cut(table_file(folder, 1)), "no whole Parquet file"),
        (lambda folder: cut(video_file(folder, 1)), "episode_000001.mp4: the video"),
        (rewritten(count=9), "9 rows, and the metadata says 12"),
        (rewritten(action=np.zeros((12, 4), np.float32)), "action does not have the shape"),
        (rewritten(action=np.full((12, 3), 0.1)), "action is float64"),
        (rewritten(extra=np.arange(12)), "has the column extra"),
        (filmed(robots.frames(1, 12, (48, 48))), "is 48 x 48"),
        (filmed(robots.frames(1, 10), ticks=[0, 1, 2, 3, 6, 7, 8, 9, 10, 11]), "has no frame for"),
    ],
)
def test_a_damaged_episode_is_set_aside_with_its_cause(tmp_path, damage, reason):
    damage(write_v2(tmp_path, [episode(number) for number in range(3)]))
    found = episodes_of(tmp_path)
    assert isinstance(found["episode_000001"], SetAside)
    assert reason in str(found.pop("episode_000001"))
    assert [len(each["steps"]["action"]) for each in found.values()] == [12, 12]


def test_every_file_is_accounted_for(tmp_path):
    write_v2(tmp_path, [episode(0), episode(1)], total_frames=7)
    put(table_file(tmp_path, 2), table_file(tmp_path, 1).read_bytes())
    put(tmp_path / "notes.csv", b"a,b\n1,2\n")
    found = episodes_of(tmp_path)
    assert isinstance(found.pop("data/chunk-000/episode_000002.parquet"), SetAside)
    assert isinstance(found.pop("notes.csv"), Skip)
    assert list(found) == ["episode_000000", "episode_000001"]
    assert "total_frames in meta/info.json is 7" in flaws(found["episode_000000"])


def test_columns_get_the_names_of_rlds_and_lose_nothing(tmp_path):
    pictures = []
    for frame in robots.frames(0, 3):
        Image.fromarray(frame).save(file := io.BytesIO(), "PNG")
        pictures.append({"bytes": file.getvalue(), "path": "frame.png"})
    columns = {
        "action": np.full((3, 2), 0.1),
        "action.gripper": np.arange(3, dtype=np.int8),
        "observation.images.state": pictures,
        "observation.touch": [[[1.5, 2], [3, 4]]] * 3,
        "next.reward": np.float32([0, 0, 1]),
        "next.done": [False] * 3,
        "force": [1.5, 2.5, None],
        "remarks": [[], ["a"], ["b", "c"]],
    }
    given = episode(0, 3) | columns
    del given[CAMERA]
    built = make(resolve(write_v2(tmp_path / "in", [given])), tmp_path / "out")
    step = stored_examples(built.folder, "train")[0]["steps"][2]

    assert step["action"].tolist() == np.float32([0.1, 0.1]).tolist()
    assert step["float64"]["action"].tolist() == [0.1, 0.1]
    assert step["observation"].keys() == {"state", "images_state", "touch"}
    assert np.array_equal(step["observation"]["images_state"], robots.frames(0, 3)[2])
    assert step["observation"]["touch"].tolist() == [[1.5, 2], [3, 4]]
    assert (step["action_gripper"], step["reward"], step["discount"]) == (2, 1, 1)
    assert (step["is_last"], step["is_terminal"]) == (True, False)
    assert np.isnan(step["force"])
    assert json.loads(step["remarks"]) == ["b", "c"]


def test_a_depth_camera_keeps_its_codes(tmp_path):
    codes = [np.random.default_rng(n).integers(0, 4096, (32, 48), np.uint16) for n in range(3)]
    write_v2(tmp_path / "in", [episode(0, 3)])
    lossless = {"x265-params": "lossless=1:log-level=none:pools=none"}
    depth = video(codes, codec="libx265", pixels="gray12le", options=lossless)
    put(video_file(tmp_path / "in", 0), depth)
    steps = stored_examples(make(resolve(tmp_path / "in"), tmp_path / "out").folder, "train")[0]
    assert np.array_equal([step["observation"]["top"][..., 0] for step in steps["steps"]], codes)


def test_av1_is_read(tmp_path):
    frames = robots.frames(0, 6, (64, 64))
    write_v2(tmp_path, [episode(0, 6, **{CAMERA: frames})])
    put(video_file(tmp_path, 0), video(frames, codec="libsvtav1", options={"g": "2", "crf": "20"}))
    assert frames_shown(episodes_of(tmp_path)["episode_000000"], frames) == list(range(6))


def test_splits_come_from_the_metadata_or_from_fractions(tmp_path):
    given = [episode(number, 2) for number in range(8)]
    write_v2(tmp_path, given, splits={"train": "0:6", "val": "6:8"})
    assert list(episodes_of(tmp_path, "val")) == ["episode_000006", "episode_000007"]
    with pytest.raises(UsageError, match="not already in several splits"):
        resolve(tmp_path, splits="train:0.5,val:0.5")
    write_v2(tmp_path, given, splits={"train": "0:6", "val": "5:8"})
    with pytest.raises(SourceError, match="episode 5 in train and val"):
        resolve(tmp_path)
    write_v2(tmp_path, given, splits={"train": "0:3"})
    assert len(episodes_of(tmp_path)) == 8
    halves = resolve(tmp_path, splits="train:0.5,val:0.5").splits
    assert sum(halves[name].num_examples for name in ("train", "val")) == 8


@pytest.mark.slow
def test_a_tar_and_metadata_saved_on_windows_give_the_same_shards(tmp_path):
    folder = write_v2(tmp_path / "clean", [episode(0), episode(1)])
    files = {
        str(p.relative_to(tmp_path)): p.read_bytes() for p in folder.rglob("*.*") if p.is_file()
    }
    for name in [name for name in files if "/meta/" in name]:
        files[name] = b"\xef\xbb\xbf" + files[name].replace(b"\n", b"\r\n") + b"\r\n"
    sources = folder, pack(tmp_path / "all.tar", files)
    built = [make(resolve(each), tmp_path / f"out{n}").folder for n, each in enumerate(sources)]
    one, other = ({n: v for n, v in tree(each).items() if "tfrecord" in n} for each in built)
    assert one == other != {}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("meta/info.json", b'{"codebase_version": "v1.6"}', "only versions 2 and 3"),
        ("meta/info.json", b'{"codebase_version": "v2.0"}', "it lacks 'fps'"),
        ("meta/info.json", b"[" * 100_000, "cannot be read"),
        ("meta/episodes.jsonl", b'{"episode_index": 0, "length": 12}\n{', "line 2 is not JSON"),
        ("meta/episodes.jsonl", b"\n", "lists no episode"),
        ("meta/tasks.jsonl", None, "lacks meta/tasks.jsonl"),
        ("data/chunk-000/episode_000000.parquet", b"version git-lfs", "git lfs pull"),
        (f"videos/chunk-000/{CAMERA}/episode_000000.mp4", None, "no video of its cameras"),
        ("copy/meta/episodes.jsonl", b"\n", "several LeRobot datasets"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_fix(tmp_path, name, content, message):
    write_v2(tmp_path, [episode(0)])
    put(tmp_path / "copy/meta/info.json", b"{}")
    put(tmp_path / name, content) if content else (tmp_path / name).unlink()
    with pytest.raises(SourceError, match=message):
        resolve(tmp_path)


@pytest.mark.slow
def test_the_real_sample_is_read_by_tfds_as_trainers_read_it(tmp_path, shared_data):
    import tensorflow_datasets as tfds

    source = shared_data / SAMPLE
    built = make(resolve(source), tmp_path)
    undecoded = {"steps": tfds.decode.SkipDecoding()}
    count = 0
    for example in oracle.stock_examples(built.folder, "train", decoders=undecoded):
        number, steps = example["episode_metadata"]["episode_index"], example["steps"]
        actions = np.array(pq.read_table(table_file(source, number))["action"].to_pylist())
        assert np.array_equal(steps["action"], actions.astype(np.float32))
        assert b"".join(steps["float64"]["action"]) == actions.tobytes()
        [file] = source.glob(f"videos/*/*/episode_{number:06d}.mp4")
        with av.open(file) as opened:
            frames = list(opened.decode(video=0))
        pictures = steps["observation"]["ego_view"]
        assert len(pictures) == len(frames)
        for at in range(40, len(frames) - 1, 60):
            near = [frame.to_ndarray(format="rgb24") for frame in frames[at - 1 : at + 2]]
            errors = [np.abs(pixels(pictures[at]) - frame).mean() for frame in near]
            assert errors[1] == min(errors) < 2
        count += len(pictures)
    assert count == 2096
    named = (tmp_path / "mine/1.0.0/quality/notes-train.jsonl").read_text()
    for flaw in ("observation.images.egoview", "data_path", "video_path", "0:100", "start at 0"):
        assert flaw in named
