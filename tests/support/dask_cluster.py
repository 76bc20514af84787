"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import subprocess
from contextlib import contextmanager

from support.commands import BIN
from support.traced_fixtures import eventually


@contextmanager
def dask_cluster(folder, environment):
    """Yield the flags that run a command there, and the workers' processes."""
    import distributed

    address_file = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", address_file]
    common += ["--dashboard-address", "127.0.0.1:0"]
    scheduler = ["scheduler", "--port", "0", *common]
    worker = ["worker", "--nthreads", "1", "--no-nanny", *common]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    processes = [
        subprocess.Popen([BIN / "dask", *words], env={**os.environ, **environment}, **quiet)
        for words in (scheduler, worker, worker)
    ]
    try:
        eventually(lambda: address_file.exists() and address_file.read_text().endswith("}"))
        address = json.loads(address_file.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        flags = f"--runner=DaskRunner --dask_client_address={address}"
        yield ["--executor", "beam", f"--beam-pipeline-options={flags}"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
