"""A large source is hashed while its examples are generated."""

import hashlib
import logging
import time
from glob import glob

import pytest

from shardwright.errors import DefinitionError, SourceError
from shardwright.sources import checksums
from support.prefect_servers import until

pytestmark = pytest.mark.slow

DEFINITION = """
from pathlib import Path
import shardwright

class Lines(shardwright.Dataset):
    name = "lines"

    def features(self):
        return {{"line": shardwright.features.Text()}}

    def sources(self, split):
        return {{"lines": shardwright.Manual("lines.txt", sha256={sha256!r})}}

    def examples(self, split, files):
        Path(files["lines"]).with_name("begun").touch()
        for number, line in enumerate(Path(files["lines"]).read_text().split()):
            yield number, {{"line": line}} if line != "wrong" else {{}}
"""


@pytest.fixture
def prepare(in_prefect, tmp_path, monkeypatch):
    """Every file counts as large, and `hashing` stands in for the time that it takes."""
    from shardwright.flows.prepare import prepare

    def run(text, pinned, hashing):
        real = checksums._hash

        def slow(file, advance):
            hashing(advance)
            return real(file, advance)

        monkeypatch.setattr(checksums, "SMALL", 0)
        monkeypatch.setattr(checksums, "_hash", slow)
        (tmp_path / "lines.txt").write_bytes(text)
        file = tmp_path / "lines.py"
        file.write_text(DEFINITION.format(sha256=hashlib.sha256(pinned).hexdigest()))
        places = {"data_dir": str(tmp_path / "data"), "manual_dir": str(tmp_path)}
        state = prepare(str(file), **places, return_state=True)
        return str(state.state_details.flow_run_id), state.result(raise_on_failure=False)

    return run


def test_it_is_hashed_once_and_each_line_is_logged_once(prepare, in_prefect, tmp_path):
    passes = []

    def hashing(advance):
        passes.append(until((tmp_path / "begun").exists, "generation"))
        logging.getLogger("shardwright").warning("Halfway")

    run, prepared = prepare(b"a b", b"a b", hashing)

    assert (len(passes), prepared.outcome) == (1, "built")
    tasks = in_prefect.task_runs(run, last="publish")
    assert {each["state_type"] for each in tasks.values()} == {"COMPLETED"}
    assert in_prefect.log(run).count("Halfway") == 1
    assert in_prefect.log(run).count("Writing train: 2 examples in") == 1


def test_the_commit_waits_for_the_hash(prepare, in_prefect, tmp_path):
    def hashing(advance):
        shards = f"{tmp_path}/data/.shardwright/**/*.tfrecord-*"
        # Unlike Path.glob, this one allows a folder to vanish under it.
        until(lambda: glob(shards, recursive=True), "shards")

    run, error = prepare(b"a b", b"a c", hashing)

    assert isinstance(error, SourceError)
    assert "is not the lines.txt that the definition pins" in str(error)
    assert in_prefect.task_runs(run, last="generate")["generate"]["state_type"] == "FAILED"
    assert not (tmp_path / "data/lines").exists()


def test_a_failed_build_ends_the_hashing(prepare, in_prefect):
    def hashing(advance):
        for _ in range(1200):
            advance(0)
            time.sleep(0.05)

    run, error = prepare(b"wrong", b"wrong", hashing)

    assert isinstance(error, DefinitionError)
    tasks = in_prefect.task_runs(run, last="verify checksums")
    assert tasks["verify checksums"]["state_type"] == "CANCELLED"
