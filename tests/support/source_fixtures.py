"""The `file_server` and `source_dirs` fixtures."""

import pytest


@pytest.fixture
def file_server(monkeypatch):
    """See file_server.FileServer. Retries in this process hardly wait."""
    from support.file_server import FileServer

    monkeypatch.setattr("shardwright.sources.transfer.retries.FIRST_WAIT", 0.001)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with FileServer() as server:
        yield server


@pytest.fixture
def source_dirs(tmp_path):
    from shardwright.sources.source import SourceDirs

    (tmp_path / "downloads/manual").mkdir(parents=True)
    return SourceDirs(str(tmp_path / "downloads"), str(tmp_path / "downloads/manual"))
