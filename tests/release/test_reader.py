"""The reader distribution: in step with the full one, and enough to load by itself."""

import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from release.seeded import seeded_values

import shardwright
from shardwright import installed
from shardwright.stores import store_for
from support.commands import BIN

ROOT = Path(__file__).parents[2]
FULL, READER = (
    tomllib.loads((ROOT / folder / "pyproject.toml").read_text())
    for folder in (".", "packaging/reader")
)


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


def test_both_distributions_have_the_same_version_files_and_command():
    for key in ("version", "requires-python", "license", "scripts"):
        assert READER["project"][key] == FULL["project"][key]
    assert READER["project"]["version"] == shardwright.__version__
    assert READER["build-system"] == FULL["build-system"]
    assert READER["tool"]["setuptools"] == FULL["tool"]["setuptools"]


def test_the_reader_requires_what_the_full_distribution_does():
    full, reader = FULL["project"], READER["project"]
    assert set(reader["dependencies"]) - set(full["dependencies"]) == {"numpy>=1.26"}
    extras = full["optional-dependencies"]
    for extra, capped in reader["optional-dependencies"].items():
        wanted = [re.sub(r"^((?:pyarrow|tensorflow)>.*),<.*", r"\1", each) for each in capped]
        if extra in extras:
            own = [each for each in extras[extra] if not each.startswith("shardwright[")]
            assert wanted == extras["tensorflow"] * (own != extras[extra]) + own
        else:
            assert set(wanted) <= set(full["dependencies"])
    offered = {*extras, *reader["optional-dependencies"]} - {"all", "dev"}
    assert installed.EXTRAS.keys() == offered


@pytest.mark.slow
def test_each_library_is_the_readers_or_marks_the_full_distribution():
    homes = packages_distributions()
    marks = names(home for module in installed.FULL for home in homes[module])
    only_full = names(FULL["project"]["dependencies"]) - names(READER["project"]["dependencies"])
    assert only_full - {"protobuf"} == marks  # The GCS client brings protobuf.


def test_no_advice_names_the_project_on_an_index():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("src/shardwright/**/*.py")]
    advice = re.compile(r"""pip install ['"]?shardwright(?![^\n]* @ )|`shardwright\[""")
    assert [page.name for page in pages if advice.search(page.read_text())] == []


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """Makes a fresh environment from the committed files. Its libraries come from the index."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder, environment = tmp_path_factory.mktemp("reader"), dict(os.environ)
    pins = re.sub(r"(?m)^(numpy|pyarrow)==.*\n", "", (ROOT / "constraints.txt").read_text())
    (folder / "pins.txt").write_text(pins)
    source = f"git+{ROOT.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=ROOT).stdout.strip()}"

    def install(extras=""):
        run(BIN / "uv", "venv", "--python", sys.executable, home := folder / f"venv{len(extras)}")
        wanted = f"shardwright-reader{extras} @ {source}#subdirectory=packaging/reader"
        options = ["--python", home / "bin/python", "-c", folder / "pins.txt"]
        done = run(BIN / "uv", "pip", "install", *options, wanted, "numpy<2", env=environment)
        if "Failed to fetch" in done.stderr and os.environ.get("CI") != "true":
            pytest.skip("needs a package index")
        assert done.returncode == 0, done.stderr
        return home

    return install


@pytest.mark.slow
@pytest.mark.parametrize(
    "stored", [Path(__file__).with_name("stored") / "0.1.0.tar.xz"], indirect=True
)
@pytest.mark.parametrize("extras", ["", "[video,parquet]"])
def test_the_reader_streams_from_a_bucket_on_numpy_1(install, extras, stored, gcs):
    home = install(extras)
    size = sum(file.lstat().st_size for file in home.rglob("*"))
    assert extras or size < 200e6  # Compiling the bytecode adds under 50 MB.
    for file in (stored / "bucket").rglob("*"):
        if file.is_file():
            location = f"{gcs.root}/{file.relative_to(stored / 'bucket')}"
            store_for(location).write(location, file.read_bytes())
    script = Path(__file__).with_name("in_reader.py")
    env = {**os.environ, "SHARDWRIGHT_BUCKET": gcs.root, "SHARDWRIGHT_DATA_DIR": "empty"}
    done = run(home / "bin/python", script, extras, env=env, input=json.dumps(seeded_values()))
    assert done.returncode == 0, done.stderr

    for command in ([home / "bin/shardwright"], [home / "bin/python", "-m", "shardwright"]):
        refused = run(*command, "validate", "specimens")
        assert refused.returncode == 1
        assert re.fullmatch(r"Error: The command line needs .*`pip install \.`\n", refused.stderr)
    assert shardwright.__version__ in run(home / "bin/shardwright", "--version").stdout
