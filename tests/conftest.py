import gc
import os
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import loopback

SUPPORT = Path(__file__).parent / "support"
SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

pytest_plugins = [f"support.{path.stem}" for path in sorted(SUPPORT.glob("*_fixtures.py"))]

loopback.enforce()
# With TensorFlow, Beam and Prefect loaded, each full collection takes most of a second.
gc.set_threshold(100_000, 20, 100)
# Idle BLAS threads spin when NumPy loads, in each of the hundreds of processes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_data_dir(tmp_path_factory, monkeypatch):
    """No test reads the user's settings or writes to the user's datasets."""
    monkeypatch.setenv("SHARDWRIGHT_DATA_DIR", str(tmp_path_factory.mktemp("default-data-dir")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    for name in ("TFDS_DATA_DIR", "SHARDWRIGHT_BUCKET", "SHARDWRIGHT_DEFINITIONS"):
        monkeypatch.delenv(name, raising=False)


def _lacks(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


@pytest.fixture
def needs():
    return lambda program: shutil.which(program) or _lacks(program)


@pytest.fixture
def needs_torch():
    """Only looked for: PyTorch and TensorFlow may crash in one process."""
    if not (find_spec("torch") and find_spec("torchdata")):
        _lacks("PyTorch and torchdata, which `make torch` installs")


@pytest.fixture(scope="session")
def shared_data():
    """Other people's sample files, which no clone has and CI cannot install."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real sample files in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def fashion_mirror():
    folder = Path("/usr/share/datasets/fashion-mnist")
    return folder if folder.is_dir() else _lacks("Debian's dataset-fashion-mnist")
