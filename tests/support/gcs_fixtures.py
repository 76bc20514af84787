"""Fixtures for the stores. See gcs_front.Front for what `gcs` offers."""

import pytest

from shardwright.stores import SCHEMES

#: For each scheme, the fixture whose `root` is an empty folder in that store.
FIXTURES = {"gs": "gcs"}


@pytest.fixture(params=["folder", *SCHEMES])
def root(request, tmp_path):
    """An empty folder, in each store in turn."""
    if request.param == "folder":
        return str(tmp_path / "bucket")
    return request.getfixturevalue(FIXTURES[request.param]).root


@pytest.fixture(scope="session")
def gcs_server():
    """For fixtures of a wider scope, which set `gcs_server.environment` themselves."""
    from support.gcs_front import Front

    with Front() as front:
        yield front


@pytest.fixture
def gcs(gcs_server, monkeypatch):
    """A fresh `root` and request log. Retries in this process hardly wait."""
    from shardwright.stores.gcs import failures

    gcs_server.reset()
    for name, value in gcs_server.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(failures, "RETRY", failures.RETRY.with_delay(0.0001, 0.01))
    yield gcs_server
    gcs_server.heal()


@pytest.fixture
def no_retries(gcs, monkeypatch):
    """The first failure of a request to GCS is final."""
    from shardwright.stores.gcs import failures

    monkeypatch.setattr(failures, "RETRY", failures.RETRY.with_timeout(0))
