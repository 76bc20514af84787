"""`windows`, against plain NumPy."""

import json
import pickle
import tracemalloc
from collections import Counter, deque
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import shardwright
from shardwright import features as f
from shardwright.decode import RandomResizedCrop, Resize
from shardwright.errors import DamagedError, UsageError
from shardwright.formats import example_lists
from shardwright.read import pipeline
from shardwright.read.records import episode_index
from shardwright.read.records.files import ShardFile
from shardwright.read.sampling import sources
from support.oracle import plain, stock_builder
from support.shelves import flip_byte, shelve, shelve_numbers
from support.step_data import names, shelve_episodes, windows_of

LENGTHS = [9, 1, 0, 14, 6, 23, 2, 11, 7, 12, 0, 15]
FEW = ["id", "steps/code"]


@pytest.fixture(scope="module")
def shelved(tmp_path_factory):
    return shelve_episodes(tmp_path_factory.mktemp("episodes"), LENGTHS, [5, 3, 4])


@pytest.fixture
def small_pools(monkeypatch):
    monkeypatch.setattr(sources, "_POOL_STEPS", 30)


def load(folder, split="train", **how):
    return shardwright.load(folder, split=split, **how)


def in_order(windows):
    return sorted(windows, key=lambda window: (window["id"], window["step"]))


def shard_of(folder):
    return min(Path(folder).glob("*.tfrecord-*"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_windows_are_those_of_numpy(tmp_path, monkeypatch, seed):
    draw = np.random.default_rng(seed)
    kind = [{}, {"indexed": False}, {"file_format": "array_record"}, {"file_format": "parquet"}]
    lengths = [*draw.integers(12, size=5).tolist(), 3]
    folder, episodes = shelve_episodes(tmp_path, lengths, [2, 1, 3], **kind[seed % 4])
    monkeypatch.setattr(sources, "_POOL_STEPS", int(draw.integers(1, 40)))
    monkeypatch.setattr(episode_index, "_SMALL_LOCAL", [0, 1 << 30][seed // 8])
    size, stride, start = (int(draw.integers(1, most)) for most in (14, 5, 3))
    history = int(draw.integers(size))
    expected = plain(list(windows_of(episodes[start:], size, stride, history)))
    data = load(folder, f"train[{start}:]")
    assert plain(list(data.windows(size, stride, history=history, seed=None))) == expected
    shuffled = data.windows(size, stride, history=history, seed=seed)
    assert len(shuffled) == len(expected)
    assert plain(in_order(pickle.loads(pickle.dumps(shuffled)))) == expected


def test_batches_hold_the_chosen_features(shelved):
    folder, episodes = shelved
    chosen = ["id", "steps/action", "steps/observation", "steps/text"]
    windows = load(folder, features=chosen, batch_size=8).windows(4, 3, seed=None)
    batch, expected = next(iter(windows)), list(windows_of(episodes, 4, 3))
    assert len(windows) == -(-len(expected) // 8)
    assert (batch.keys(), batch["mask"].dtype) == ({"id", "mask", "step", "steps"}, bool)
    assert batch["steps"]["observation"]["image"].shape == (8, 4, 16, 20, 3)
    assert plain(batch["mask"]) == [plain(each["mask"]) for each in expected[:8]]
    for name, column in batch["steps"].items():
        rows = column["image"] if name == "observation" else column
        own = [each["steps"][name] for each in expected[:8]]
        assert plain(rows) == plain([one["image"] for one in own] if name == "observation" else own)


@pytest.mark.slow
def test_windows_of_a_dataset_that_tfds_built(shared_data):
    import tensorflow_datasets as tfds

    folder = shared_data / "rlds/bridge_dataset/1.0.0"
    skipped = {"steps": tfds.decode.SkipDecoding()}
    stock = stock_builder(folder).as_dataset(split="train[:6]", decoders=skipped)
    expected = plain(list(windows_of(tfds.as_numpy(stock), 3, 2, history=1)))
    windows = load(folder, "train[:6]", decoders=skipped).windows(3, 2, history=1, seed=None)
    assert plain(list(windows)) == expected
    (episode,) = tfds.as_numpy(stock_builder(folder).as_dataset(split="train[:1]"))
    frames = np.array([step["observation"]["image_0"] for step in episode["steps"]])
    batch = next(iter(load(folder, "train[:1]", batch_size=2).windows(2, history=1, seed=None)))
    assert np.array_equal(batch["steps"]["observation"]["image_0"], frames[[[0, 0], [0, 1]]])


def test_each_loop_and_seed_has_its_own_order(shelved):
    data = load(shelved[0], features=FEW)
    windows = data.windows(2)
    first, second = names(windows), names(windows)
    assert first + second == names(data.windows(2).iterator(epochs=2))
    other = names(data.windows(2, seed=1))
    assert other == names(windows.iterator(shuffle_seed=1))
    assert sorted(first) == sorted(second) == sorted(other)
    assert len({*map(tuple, [first, second, other, sorted(first)])}) == 4


def test_a_host_mixes_all_episodes_however_small_its_share(shelved):
    windows = load(shelved[0], features=FEW).windows(2)
    shares = [names(windows.iterator(shard=(host, 10))) for host in range(10)]
    assert len({pair for share in shares for pair in share}) == sum(LENGTHS)
    assert min(len(dict(share)) for share in shares) >= 4


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_a_job_resumes_on_other_hosts_and_batch_sizes(shelved, small_pools, seed):
    draw, state, seen = np.random.default_rng(seed), None, []
    stride, how = int(draw.integers(1, 3)), {"seed": seed if seed % 6 else None}
    for is_last in (False, False, False, True):
        hosts, size, steps = (int(draw.integers(1, most)) for most in (5, 6, 7))
        windows = load(shelved[0], features=FEW, batch_size=size).windows(3, stride, **how)
        for host in range(hosts):
            batches = windows.iterator(shard=(host, hosts), epochs=2)
            if state:
                batches.set_state(json.loads(state))
            for batch in islice(batches, None if is_last else steps):
                assert (batch["steps"]["code"][:, 0] == 1000 * batch["id"] + batch["step"]).all()
                seen += names([batch])
            if not host:
                saved = json.dumps(batches.get_state())
        state = saved
    assert Counter(seen) == dict.fromkeys(names(windows_of(shelved[1], 3, stride)), 2)


@pytest.mark.parametrize("block_shuffle", [None, False, True])
def test_resuming_gives_the_undisturbed_batches_and_random_numbers(shelved, block_shuffle):
    def batches():
        windows = load(shelved[0], features=FEW, batch_size=7).windows(2)
        return windows.iterator(
            epochs=2,
            block_shuffle=block_shuffle,
            transform=lambda window, rng: (window["steps"]["code"], rng.random()),
        )

    whole, before, after = plain(list(batches())), batches(), batches()
    head = list(islice(before, 4))
    after.set_state(before.get_state())
    assert plain([*head, *after]) == whole
    assert len({number for _, numbers in whole for number in numbers}) == 2 * sum(LENGTHS)


def test_a_state_fits_only_the_same_windows(shelved):
    data = load(shelved[0], features=FEW)
    state = data.windows(2).iterator().get_state()
    for other in (data.windows(3), data.windows(2, history=1), data):
        with pytest.raises(UsageError, match="windows was size=2, stride=1, history=0 and is now"):
            other.iterator(shuffle_seed=0).set_state(state)


def test_a_window_has_one_crop_and_the_next_has_another(tmp_path):
    still = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    features = {"steps": f.Dataset({"left": f.Image(), "right": f.Image()})}
    steps = [{"left": still, "right": still}] * 5
    folder = shelve(tmp_path, "still:1.0.0", features, {"train": [{"steps": steps}]})
    (batch,) = load(folder, decoders=RandomResizedCrop(8, flip=True), batch_size=5).windows(3)
    frames = np.concatenate([batch["steps"]["left"], batch["steps"]["right"]], 1)
    assert frames.shape == (5, 6, 8, 8, 3)
    assert (frames == frames[:, :1]).all()
    assert len({window.tobytes() for window in frames}) == 5


def test_only_a_windows_own_frames_are_read_and_decoded(shelved, monkeypatch):
    folder, decoded, sizes, read = shelved[0], [], [], ShardFile.read
    how = {
        "features": ["steps/observation"],
        "decoders": {"steps/observation/image": decoded.append},
    }
    windows = load(folder, **how).windows(2, 5)
    monkeypatch.setattr(
        ShardFile,
        "read",
        lambda file, at, size, **how: sizes.append(size) or read(file, at, size, **how),
    )
    assert len(list(windows)) * 2 == len(decoded)
    stored = sum(path.stat().st_size for path in Path(folder).glob("*.tfrecord-*"))
    assert sum(sizes) <= stored + sum(len(frame) + 3 for frame in decoded)


def test_windows_mix_by_weight(shelved, tmp_path):
    other, episodes = shelve_episodes(tmp_path, [4, 6], reference="other:1.0.0", first=50)
    decoders = {"steps": None, "steps/observation": Resize(8), "goal": None}
    parts = [load(each, decoders=decoders).windows(2, history=1) for each in (shelved[0], other)]
    mixed = list(shardwright.mix(parts, [2, 1]))
    expected = {(w["id"], w["step"]): w for w in windows_of(shelved[1] + episodes, 2, history=1)}
    assert Counter(names(mixed)) == {key: 5 if key[0] >= 50 else 1 for key in expected}
    for key, window in zip(names(mixed), mixed, strict=True):
        assert plain(window["steps"]["action"]) == plain(expected[key]["steps"]["action"])
        assert window["steps"]["observation"]["image"].shape == (2, 8, 8, 3)
    for odd, unit in [
        (load(other), "whole records"),
        (load(other).windows(3), "windows of size 3"),
    ]:
        with pytest.raises(UsageError, match=f"size 2 with history 1 in episodes.* and {unit}"):
            shardwright.mix([parts[0], odd])


def shelve_films(parent, count, length, **how):
    """Episodes of 20 kB a step, whose flag comes after the frames."""
    features = {"id": np.int64, "steps": f.Dataset({"frame": f.Text(), "is_first": np.bool_})}
    frames = [[b"%05d" % (n * length + at) * 4000 for at in range(length)] for n in range(count)]
    episodes = [
        {"id": n, "steps": {"frame": own, "is_first": np.arange(length) == 0}}
        for n, own in enumerate(frames)
    ]
    return shelve(parent, "films:1.0.0", features, {"train": episodes}, **how), episodes


@pytest.mark.slow
@pytest.mark.parametrize("kind", [{}, {"file_format": "array_record"}])
def test_memory_is_bounded_and_flat(tmp_path, monkeypatch, kind):
    folder, _ = shelve_films(tmp_path, 60, 10, **kind)
    monkeypatch.setattr(sources, "_WINDOW_BYTES", 1 << 20)
    monkeypatch.setattr(pipeline, "_MAX_THREADS", 0)  # Threads would be unequally far ahead.
    batches, peaks = load(folder).windows(30, 5).iterator(epochs=3), []
    tracemalloc.start()
    try:
        for _ in range(3):
            deque(islice(batches, 120), maxlen=0)
            peaks.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
    assert peaks[-1] < min(5e6, 1.1 * peaks[0])  # Of 12 MB of frames, and 72 MB of windows.


@pytest.mark.slow
@pytest.mark.parametrize("indexed", [True, False])
def test_a_bucket_is_read_by_whole_episodes(gcs, tmp_path, indexed):
    folder, episodes = shelve_films(gcs.root, 4, 60, indexed=indexed, lengths={"train": [3, 1]})

    def fetched():
        shards = [
            each for each in gcs.requests if ".tfrecord-" in each.path and "media" in each.path
        ]
        gcs.requests.clear()
        return len(shards), sum(each.downloaded for each in shards) / (4 * 60 * 20_000)

    windows = load(folder).windows(2)
    assert fetched()[1] < (0.04 if indexed else 0.2)
    assert plain(in_order(pickle.loads(pickle.dumps(windows)))) == plain([*windows_of(episodes, 2)])
    assert fetched() == (4, pytest.approx(1, 0.01))
    for is_cached in (False, True):
        assert len(load(folder, cache_dir=tmp_path).windows(2)) == 240
        assert (fetched()[0] == 0) == is_cached


def test_a_local_state_resumes_from_a_bucket_without_holding_its_pool(gcs, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_WINDOW_BYTES", 1)
    local, remote = (load(shelve_films(to, 5, 4)[0]).windows(2) for to in (tmp_path, gcs.root))
    before, after = local.iterator(), remote.iterator()
    next(before)
    after.set_state(before.get_state())
    gcs.requests.clear()
    assert plain(list(after)) == plain(list(before))
    assert sum(0 < each.downloaded < 41_000 for each in gcs.requests) >= 19


def test_no_damaged_byte_changes_a_window(tmp_path, monkeypatch):
    monkeypatch.setattr(episode_index, "_SMALL_LOCAL", 0)
    folder, _ = shelve_episodes(tmp_path, [2, 3])
    shard = shard_of(folder)
    head = shard.read_bytes().index(b"steps/action")
    for position in [*range(20), *range(head - 6, head + 24), -9]:
        flip_byte(shard, position)
        with pytest.raises(DamagedError, match=shard.name):
            list(load(folder).windows(2))
        flip_byte(shard, position)


def test_frames_are_checked_when_they_are_read_again(tmp_path):
    folder, _ = shelve_films(tmp_path, 1, 200)
    windows = load(folder, read_config={"num_parallel_calls_for_decode": 1}).windows(20, seed=None)
    next(batches := iter(windows))
    flip_byte(shard_of(folder), -5000)
    with pytest.raises(DamagedError, match=r"Record 0 of .*'steps/frame' has changed"):
        list(batches)


def test_features_of_unequal_lengths_are_damage(tmp_path):
    loose = {"steps": {"a": f.Sequence(np.float32), "b": f.Sequence(np.int64)}}
    folder = shelve(tmp_path, "odd:1.0.0", loose, {"train": [{"steps": {"a": [1], "b": [1, 2]}}]})
    stated = f.FeaturesDict({"steps": f.Dataset({"a": np.float32, "b": np.int64})})
    Path(folder, "features.json").write_text(json.dumps(stated.to_json()))
    with pytest.raises(DamagedError, match="'steps/b' has 2 values, where 1 steps need 1"):
        list(load(folder).windows(1))


@pytest.mark.parametrize(("encoding", "side"), [("png", 1), ("jpeg", 1), ("jpeg", 9)])
def test_frames_of_another_size_than_stated_need_a_decoder(tmp_path, encoding, side):
    steps = [np.zeros((each, each, 3), np.uint8) for each in (4, side)]
    features = {"steps": f.Dataset(f.Image(encoding_format=encoding))}
    folder = shelve(tmp_path, "odd:1.0.0", features, {"train": [{"steps": steps}]})
    stated = f.FeaturesDict({"steps": f.Dataset(f.Image(shape=(4, 4, 3)))})
    Path(folder, "features.json").write_text(json.dumps(stated.to_json()))
    with pytest.raises(UsageError, match=rf"has the shape \({side}, {side}, 3\).*Resize"):
        list(load(folder).windows(2))
    assert len(list(load(folder, decoders=Resize(4)).windows(2))) == 2


def test_numbers_need_not_be_packed():
    record = bytes.fromhex("0a0e 0a0c 0a016e 1207 1a05 0801 08ac02")
    assert example_lists.locate(record, ["n"])["n"].values().tolist() == [1, 300]
    assert example_lists.peek(lambda at, size: record[at:], len(record), {b"n": 1}) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 0}, "size is a whole number of at least 1, not 0"),
        ({"size": 2.0}, "size is a whole number"),
        ({"size": 2, "stride": -1}, "stride is a whole number of at least 1"),
        ({"size": 10**9}, "at most 100,000 steps"),
        ({"size": 2, "stride": 10**30}, "at most 100,000 steps"),
        ({"size": 2, "history": 2}, "it is at most 1, not 2"),
        ({"size": 2, "seed": "a"}, "seed is a whole number"),
    ],
)
def test_bad_arguments(shelved, arguments, message):
    with pytest.raises(UsageError, match=message):
        load(shelved[0]).windows(**arguments)


def test_datasets_that_have_no_windows(shelved, tmp_path):
    named = {"mask": np.int64, "moves": f.Dataset(np.int64)}
    moves = shelve(tmp_path, "moves:1.0.0", named, {"train": [{"mask": 1, "moves": [5, 6]}]})
    for data, message in [
        (load(shelve_numbers(tmp_path, {"train": [2]})), r"has no steps .* \['n', 'pad'\]"),
        (load(shelved[0], features=["id"]), "No feature of 'steps' is chosen"),
        (load(shelved[0], "train[2:3]"), "have no steps"),
        (load(moves), "has its own 'mask'"),
    ]:
        with pytest.raises(UsageError, match=message):
            data.windows(2)
    windows = load(moves, features=["moves"]).windows(2, seed=None)
    assert [plain(window["moves"]) for window in windows] == [[5, 6], [6, 6]]
