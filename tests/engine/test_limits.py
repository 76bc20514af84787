"""A build stays within the memory, the open files and the shard size that it is given."""

import resource
import subprocess

import numpy as np
import pytest

from shardwright import features
from support.commands import BIN, shardwright
from support.quality_data import Listed
from support.toys import make, tree
from support.traced_fixtures import PAYLOADS


@pytest.mark.slow
def test_little_memory_means_fewer_workers(traced, undisturbed):
    shardwright(*traced.arguments("--memory", "300MB", "--workers", 8), env=traced.env)
    assert len({pid for _, pid, _ in traced.made()}) == 1
    assert tree(traced.folder) == undisturbed


@pytest.mark.slow
def test_many_units_and_shards_need_few_open_files(traced):
    traced.source.write_bytes(PAYLOADS * 20)
    subprocess.run(
        [BIN / "shardwright", *map(str, traced.arguments("--num-shards", 200, "--workers", 2))],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)),
        check=True,
    )
    assert len(list(traced.folder.glob("*.tfrecord-*"))) == 200


def test_a_small_largest_shard_is_kept_to(tmp_path):
    train = {n: {"values": np.zeros(2500, np.float32)} for n in range(350)}
    stated = {"values": features.Tensor(shape=(2500,), dtype=np.float32)}
    files = tree(make(Listed(stated, {"train": train}), tmp_path, max_shard_size_mb=1).folder)
    sizes = [len(data) for name, data in files.items() if ".tfrecord-" in name]
    assert len(sizes) == 4
    assert max(sizes) <= 1 << 20
