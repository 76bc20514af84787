"""The package as a user gets it: from a wheel or a git URL, away from the checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def run(*words, **options):
    result = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the committed files by way of a git URL, with no registry."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("wheel")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        *offline,
        "-w",
        folder,
        f"git+{ROOT.as_uri()}",
        cwd=folder,
    )
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_has_one_top_level_name_and_every_file(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"shardwright"}
    folders = ["src/shardwright", "flows", "tasks", "datasets", "expectations"]
    tracked = run("git", "ls-tree", "-r", "--name-only", "HEAD", *folders, cwd=ROOT).split()
    files = (path.removeprefix("src/shardwright/") for path in tracked if (ROOT / path).is_file())
    assert {f"shardwright/{path}" for path in files} <= names


def test_the_demo_runs_from_the_wheel(wheel, tmp_path, prefect_server):
    venv.create(home := tmp_path / "venv")
    python = home / "bin" / "python"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # The dependencies are borrowed. A folder named in a .pth file has its own .pth files ignored,
    # so the editable checkout stays out of reach.
    (site,) = home.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = run(python, "-c", "import shardwright; print(shardwright.__file__)", cwd=tmp_path)
    assert where.startswith(str(site))
    env = {
        **os.environ,
        **prefect_server.environment,
        "SHARDWRIGHT_DATA_DIR": str(tmp_path / "data"),
    }
    assert "report.html" in run(home / "bin" / "shardwright", "demo", cwd=tmp_path, env=env)
    assert list((tmp_path / "data" / ".bucket" / "datasets").glob("demo/*/dataset_info.json"))
