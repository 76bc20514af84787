"""A real Jupyter kernel."""

import os
import re
import sys
from typing import NamedTuple

import pytest

from support.prefect_servers import watched


class Output(NamedTuple):
    """What a cell showed."""

    text: str
    html: str
    error: str
    printed: str


class Kernel:
    def __init__(self, client, folder):
        self.client, self.folder = client, folder

    def __call__(self, cell, *, fails=False):
        messages = []
        self.client.execute_interactive(cell, output_hook=messages.append, timeout=600)
        contents = [message["content"] for message in messages]
        shown = {kind: data for each in contents for kind, data in each.get("data", {}).items()}
        errors = [each for each in contents if "ename" in each]
        trace = "\n".join(line for each in errors for line in each["traceback"])
        assert bool(errors) == fails, re.sub(r"\x1b\[[\d;]*m", "", trace)
        return Output(
            shown.get("text/plain", ""),
            shown.get("text/html", ""),
            "".join(f"{each['ename']}: {each['evalue']}" for each in errors),
            "".join(each.get("text", "") for each in contents),
        )


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """Runs a cell. The kernel's folder has the data dir `data`."""
    from jupyter_client import KernelManager
    from jupyter_client.kernelspec import KernelSpec

    folder = tmp_path_factory.mktemp("notebook")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SHARDWRIGHT_")}
    environment |= watched(folder / "site")[0] | {
        "SHARDWRIGHT_DATA_DIR": str(folder / "data"),
        "XDG_CACHE_HOME": str(folder / "cache"),
        "IPYTHONDIR": str(folder / "ipython"),
    }
    manager = KernelManager(connection_file=str(folder / "kernel.json"))
    # This environment's Python, whichever kernels the user has installed.
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager._kernel_spec = KernelSpec(argv=command)
    manager.start_kernel(env=environment, cwd=folder)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(300)
        kernel = Kernel(client, folder)
        kernel("import pathlib, sys\nimport numpy as np\nimport shardwright")
        yield kernel
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
