import io
import json
import tarfile
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from shardwright.cli.main import make_app

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, tmp_path, monkeypatch):
    """What a release wrote (see stored/make.py), as the current folder, data dir and bucket."""
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path / "stored", filter="data")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SHARDWRIGHT_DATA_DIR", str(folder / "data"))
    monkeypatch.setenv("SHARDWRIGHT_BUCKET", str(folder / "bucket"))
    return folder


@pytest.fixture
def run():
    """Runs a command line in this process, and gives its JSON."""

    def run(line):
        # Not capsys: under it, Prefect's first import makes absl close pytest's own stderr.
        with redirect_stdout(io.StringIO()) as output:
            make_app()([*line.split(), "--json"], standalone_mode=False)
        return json.loads(output.getvalue())

    return run
