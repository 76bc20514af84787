"""The limits of the process's own cgroup, on made-up cgroup folders."""

import pytest

from shardwright import resources
from shardwright.engine.budget import Budget

LIMIT, USAGE, CACHE = 700_000_000, 699_999_000, 500
V2 = {"memory.max": LIMIT, "memory.current": USAGE, "memory.stat": f"inactive_file {CACHE}"}
V1 = {
    "memory.limit_in_bytes": LIMIT,
    "memory.usage_in_bytes": USAGE,
    "memory.stat": f"total_inactive_file {CACHE}",
}
NO_V1_LIMIT = {"memory.limit_in_bytes": 9223372036854771712}


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def make(own, folders):
        (tmp_path / "own").write_text(own)
        for folder, files in folders.items():
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            for name, value in files.items():
                (tmp_path / folder / name).write_text(f"{value}\n")

    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    return make


@pytest.mark.parametrize(
    ("own", "folders"),
    [
        ("0::/", {".": V2}),
        (
            "0::/slurm/job_7/step_0",
            {"slurm/job_7": V2, "slurm/job_7/step_0": {"memory.max": "max"}},
        ),
        ("5:cpu:/\n4:memory:/docker/abc", {"memory": V1}),
        ("4:memory:/job_7/step_0\n0::/", {"memory/job_7": V1, "memory/job_7/step_0": NO_V1_LIMIT}),
    ],
    ids=["v2 container", "v2 nested", "v1 container", "v1 nested"],
)
def test_the_lowest_memory_limit_above_the_process_counts(cgroups, own, folders):
    cgroups(own, folders)
    assert resources.total_memory() == LIMIT
    assert resources.free_memory() == 1500
    assert Budget.of(None, 64) == Budget.of("350MB", 64)


def test_another_jobs_limit_does_not_count(cgroups):
    without_cgroups = resources.total_memory()
    cgroups("0::/job_8", {"job_7": V2})
    assert resources.total_memory() == without_cgroups > LIMIT


@pytest.mark.parametrize(
    ("own", "folders", "cores"),
    [
        ("0::/job/step", {"job": {"cpu.max": "250000 100000"}}, 3),
        ("0::/job", {"job": {"cpu.max": "max 100000"}}, 8),
        ("3:cpu,cpuacct:/", {"cpu,cpuacct": {"cpu.cfs_quota_us": 20, "cpu.cfs_period_us": 10}}, 2),
        ("3:cpu,cpuacct:/", {"cpu,cpuacct": {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 10}}, 8),
    ],
)
def test_a_cpu_quota_limits_the_cores(cgroups, monkeypatch, own, folders, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    cgroups(own, folders)
    assert resources.usable_cores() == cores
