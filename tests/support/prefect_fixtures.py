"""One `shardwright serve` for the whole session."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support import prefect_servers


def pytest_configure(config):
    """No test reads the user's Prefect settings or writes to the user's database."""
    for name in [name for name in os.environ if name.startswith("PREFECT_API_")]:
        del os.environ[name]
    home = os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="prefect-home-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    os.environ.pop("SHARDWRIGHT_SHARE_EXAMPLES", None)
    os.environ["SHARDWRIGHT_RETRY_DELAYS"] = "0.1,0.1"


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """Pass `prefect_server.environment` to a command, and it runs its flows there."""
    folder = tmp_path_factory.mktemp("prefect")
    environment, _ = prefect_servers.watched(folder / "site")
    (definitions := folder / "definitions").mkdir()
    shutil.copy(Path(__file__).with_name("prefect_toys.py"), definitions)
    environment |= {
        "SHARDWRIGHT_DATA_DIR": str(folder / "data"),
        "SHARDWRIGHT_DEFINITIONS": str(definitions),
        "SHARDWRIGHT_BUCKET": "",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    }
    with prefect_servers.serving(folder / "home", environment) as server:
        # A command keeps the data dir of the test that runs it.
        del server.environment["SHARDWRIGHT_DATA_DIR"], server.environment["SHARDWRIGHT_BUCKET"]
        yield server


@pytest.fixture
def in_prefect(prefect_server, monkeypatch):
    """Flows that are called in this process run on the shared server."""
    from prefect import settings

    name = "SHARDWRIGHT_DEFINITIONS"
    monkeypatch.setenv(name, prefect_server.environment[name])
    server = {
        settings.PREFECT_API_URL: f"{prefect_server.address}/api",
        settings.PREFECT_API_AUTH_STRING: prefect_server.password,
    }
    with settings.temporary_settings(server):
        yield prefect_server


@pytest.fixture(scope="module")
def empty_import_log(prefect_server):
    """The server is shared with tests that load TensorFlow on purpose."""
    with open(f"{prefect_server.environment['PYTHONPATH']}/imports.log", "w"):
        pass
