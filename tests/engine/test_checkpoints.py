import enum
import marshal
import os
import pickle
from contextlib import contextmanager

import numpy as np
import pytest

from shardwright.api import build
from shardwright.engine import plain
from shardwright.options import Options
from support.toys import Numbers, make, tree

pytestmark = pytest.mark.slow


class Stop(BaseException):
    pass


def stopped_after(title, data_dir):
    @contextmanager
    def progress(stage, total, unit):
        yield lambda count: None
        if stage == title:
            raise Stop

    with pytest.raises(Stop):
        build(Numbers(), Options(data_dir=str(data_dir), workers=1, num_shards=4), progress)
    (work,) = (data_dir / ".shardwright" / "work").iterdir()
    return work


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return tree(make(Numbers(), tmp_path_factory.mktemp("whole"), num_shards=4).folder)


def flip_a_byte(path):
    before = path.stat()
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("lost", ["staged/*tfrecord-00002-*", "train.*/shards/*-2.done"])
def test_only_the_shard_that_lost_its_file_or_checkpoint_is_redone(tmp_path, expected, lost):
    work = stopped_after("Writing train", tmp_path)
    (tmp_path / "before").mkdir()
    for shard in work.glob("staged/*.tfrecord-*"):
        (tmp_path / "before" / shard.name).hardlink_to(shard)
    next(work.glob(lost)).unlink()
    folder = make(Numbers(), tmp_path, num_shards=4).folder
    assert tree(folder) == expected
    before = sorted((tmp_path / "before").iterdir())
    assert [shard.samefile(f"{folder}/{shard.name}") for shard in before] == [1, 1, 0, 1]


@pytest.mark.parametrize(
    ("stage", "pattern"),
    [
        ("Scanning train", "train.*/chunks/*.spill"),
        ("Scanning train", "train.*/chunks/*.index"),
        ("Writing train", "train.*/shards/*.profile"),
        ("Writing train", "train.*/shards/*.done"),
        ("Scanning test", "train.*/*.done"),
    ],
)
def test_silently_damaged_work_is_found_and_redone(tmp_path, expected, stage, pattern):
    damaged = list(stopped_after(stage, tmp_path).glob(pattern))
    assert damaged
    for path in damaged:
        flip_a_byte(path)
    assert tree(make(Numbers(), tmp_path, num_shards=4).folder) == expected


def test_a_splits_spills_go_before_the_next_split_is_written(tmp_path):
    work = stopped_after("Scanning test", tmp_path)
    assert list(work.glob("test.*/chunks/*.spill"))
    assert not list(work.glob("train.*/chunks/*"))


def test_resuming_unpickles_nothing_from_the_data_dir(tmp_path, expected, monkeypatch):
    work = stopped_after("Scanning train", tmp_path)
    spills = [path.read_bytes() for path in work.glob("train.*/chunks/*.spill")]
    assert spills
    assert not any(pickle.dumps([], 5)[:2] + pickle.FRAME in spill for spill in spills)
    monkeypatch.setattr(pickle, "load", lambda file: pytest.fail("a work file was unpickled"))
    assert tree(make(Numbers(), tmp_path, num_shards=4).folder) == expected


def test_work_files_keep_numpy_values_and_enums():
    label, name = enum.IntEnum("Label", "a").a, enum.Enum("Name", {"b": "c"}, type=str).b
    row = [np.float32(0.5), np.int64(3), [np.uint8(1), (np.True_,)], np.arange(2), label, name]
    stored = marshal.loads(plain.dumps(plain.builtins_of(row)))
    assert stored == [0.5, 3, [1, (True,)], [0, 1], 1, "c"]
