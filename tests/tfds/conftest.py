import pytest

from shardwright.layouts.tfds import process


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))


@pytest.fixture(autouse=True)
def one_process_for_the_catalogue(monkeypatch):
    """The oracle takes its time between builds, and each new process imports TensorFlow."""
    monkeypatch.setattr(process, "_SECONDS_KEPT", 300.0)


@pytest.fixture(scope="module", autouse=True)
def _end_unused_processes():
    yield
    for kept in [kept for kept in process._kept if kept.owner is not None]:
        kept.end()


@pytest.fixture
def forbid_tfds(monkeypatch):
    """Call it, and any later use of a builder's process fails the test."""

    def forbid():
        monkeypatch.setattr(process, "acquire", lambda owner: pytest.fail("TFDS was started"))

    return forbid
