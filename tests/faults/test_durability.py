"""Each commit comes after the fsyncs that it depends on, as the system calls show."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import sys
from shardwright.progress import silent
from shardwright.api import publish
from shardwright.versions.verdict import write_verdict
from support.toys import Numbers, make

make(Numbers(), sys.argv[1], split=["train"], num_shards=2)
make(Numbers(), sys.argv[1], num_shards=2)
folder = make(Numbers(), sys.argv[1], split=["test"], overwrite=True, num_shards=2).folder
write_verdict(folder, True)
publish(folder, sys.argv[1] + "/bucket", silent)
"""


class Disk:
    """What would survive a power cut: a file's bytes once synced, a name once its folder is."""

    def __init__(self):
        self.synced_bytes, self.names, self.synced_names = set(), set(), set()

    def sync(self, path):
        self.synced_bytes.add(path)
        self.synced_names |= {name for name in self.names if name.parent == path}

    def name_again(self, old, new, *, moved):
        self.synced_bytes.discard(new)
        for known in (self.synced_bytes, self.names, self.synced_names):
            inside = {path for path in known if path.is_relative_to(old)}
            known -= inside if moved else set()
            known |= {new / path.relative_to(old) for path in inside}
        self.names.add(new)
        self.synced_names.discard(new)

    def at_risk(self, folder):
        files = {p for p in self.names if p.is_relative_to(folder) and p.suffix != ".unfinished"}
        return files - {folder} - (self.synced_bytes & self.synced_names)


def test_nothing_is_committed_before_it_is_on_the_disk(tmp_path, needs):
    log, data = tmp_path / "calls", tmp_path / "data"
    calls = "fsync,rename,renameat,renameat2,link,linkat"
    strace = [needs("strace"), "-qqfzy", "-s4096", "--seccomp-bpf", "-e", calls, "-o", log]
    tests = Path(__file__).parents[1]
    subprocess.run([*strace, sys.executable, "-c", SCRIPT, data], check=True, cwd=tests)

    disk, commits = Disk(), []
    versions = (data / "numbers/1.0.0", data / "bucket/datasets/numbers/1.0.0")
    for line in log.read_text().splitlines():
        if synced := re.search(r"fsync\(\d+<(.*?)>", line):
            disk.sync(Path(synced[1]))
        elif named := re.search(r'(rename|link)\w*\(.*?"(.*?)", .*?"(.*?)"', line):
            old, new = Path(named[2]), Path(named[3])
            if new in versions or (new.name == "dataset_info.json" and new.parent in versions):
                folder = old if new in versions else new.parent
                assert len([p for p in disk.names if p.is_relative_to(folder)]) >= 10
                assert not disk.at_risk(folder), line
                assert old in disk.synced_bytes, line
                commits.append(new)
            disk.name_again(old, new, moved=named[1] == "rename")
    assert {*commits} == {versions[0], *(version / "dataset_info.json" for version in versions)}
