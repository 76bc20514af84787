"""The `gcs` fixture. See gcs_front.Front for what it offers."""

import pytest


@pytest.fixture(scope="session")
def gcs_server():
    """For fixtures of a wider scope, which set `gcs_server.environment` themselves."""
    from support.gcs_front import Front

    with Front() as front:
        yield front


@pytest.fixture
def gcs(gcs_server, monkeypatch):
    """A fresh `root` and request log. Retries in this process hardly wait."""
    gcs_server.reset()
    for name, value in gcs_server.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("shardwright.stores.gcs.failures.FIRST_WAIT", 0.0001)
    yield gcs_server
    gcs_server.heal()
