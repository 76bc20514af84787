import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from release.run_page import BLOCK

from shardwright.cli.main import make_app
from support.commands import BIN, shardwright

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(scope="module")
def after_the_demo(tmp_path_factory, prefect_server):
    folder = tmp_path_factory.mktemp("demo")
    shardwright("demo", env={**prefect_server.environment, "SHARDWRIGHT_DATA_DIR": str(folder)})
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_a_pages_snippets_run(page, tmp_path, after_the_demo, prefect_server):
    shutil.copytree(after_the_demo, data_dir := tmp_path / "data")
    (here := tmp_path / "here").mkdir()
    env = {**os.environ, **prefect_server.environment, "SHARDWRIGHT_DATA_DIR": str(data_dir)}
    env["PATH"] = f"{BIN}{os.pathsep}{env['PATH']}"
    command = [sys.executable, Path(__file__).with_name("run_page.py"), page]
    result = subprocess.run(command, cwd=here, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]


def test_the_commands_that_need_the_internet_or_a_cluster_have_real_flags():
    blocks = re.findall(r"(?ms)^```console\n(.*?)^```", "".join(p.read_text() for p in PAGES))
    joined = re.sub(r"\\?\n +", " ", "".join(blocks))
    lines = re.findall(r"(?m)^(?:\$ )?shardwright (.*)", joined)
    assert len(lines) > 15
    root = typer.main.get_command(make_app())
    for name, *words in (shlex.split(line, comments=True) for line in lines):
        root.commands[name].make_context(name, words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
