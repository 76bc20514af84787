"""Real Prefect servers and Prefect's own command, on loopback."""

import base64
import json
import os
import re
import signal
import sqlite3
import subprocess
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from support.commands import BIN

_WATCHDOG = """
import gc, os, sys
gc.set_threshold(100_000, 20, 100)
sys.path.insert(0, {tests!r})
from support import loopback
del sys.path[0]
loopback.enforce()

def note(line):
    with open({log!r}, "a") as log:
        log.write(line + "\\n")

class Finder:
    def find_spec(self, name, path, target=None):
        if name.startswith("tensorflow.") or name == "shardwright.engine.executors.envelope":
            note(f"{{os.getpid()}} {{name}}")

sys.meta_path.insert(0, Finder())
"""


def watched(folder):
    """An environment whose processes stay on loopback, and the file of their notable imports."""
    folder.mkdir(exist_ok=True)
    log = folder / "imports.log"
    log.touch()
    code = _WATCHDOG.format(tests=str(Path(__file__).parents[1]), log=str(log))
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(folder)}, log


def until(condition, what, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return found


@dataclass
class Server:
    address: str
    home: Path
    #: What a process needs to use this server.
    environment: dict

    @property
    def password(self):
        return (self.home / "shardwright-password").read_text().strip()

    def post(self, path, body=None):
        credentials = base64.b64encode(self.password.encode()).decode()
        request = urllib.request.Request(
            f"{self.address}/api/{path}",
            json.dumps(body or {}).encode(),
            {"Content-Type": "application/json", "Authorization": f"Basic {credentials}"},
        )
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    def flow_runs(self, **filters):
        return self.post("flow_runs/filter", {"sort": "START_TIME_ASC", **filters})

    def flow_run(self, run_id):
        return self.flow_runs(flow_runs=_with_id(run_id))[0]

    def ended(self, run_id):
        final = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
        until(lambda: self.flow_run(run_id)["state_type"] in final, "the run's end")
        return self.flow_run(run_id)

    def task_runs(self, run_id, last):
        """By name, in order, once the one named `last` is recorded as ended."""

        def recorded():
            query = {"flow_runs": _with_id(run_id), "sort": "EXPECTED_START_TIME_ASC"}
            runs = {each["name"]: each for each in self.post("task_runs/filter", query)}
            return runs.get(last, {}).get("end_time") and runs

        return until(recorded, f"the task {last}")

    def artifacts(self, run_id):
        return self.post("artifacts/filter", {"artifacts": {"flow_run_id": {"any_": [run_id]}}})

    def log(self, run_id):
        """The whole log of a run that has ended."""

        def whole():
            lines = self.post("logs/filter", {"logs": {"flow_run_id": {"any_": [run_id]}}})
            own = [line["message"] for line in lines if not line["task_run_id"]]
            return any("Finished in state" in message for message in own) and lines

        return "\n".join(line["message"] for line in until(whole, "the end of the log"))

    def start(self, deployment, **parameters):
        flow, name = deployment.split("/")
        query = {"flows": {"name": {"any_": [flow]}}, "deployments": {"name": {"any_": [name]}}}
        (found,) = self.post("deployments/filter", query)
        body = json.loads(json.dumps({"parameters": parameters}, default=str))
        return self.post(f"deployments/{found['id']}/create_flow_run", body)["id"]

    def cancel(self, run_id):
        self.post(f"flow_runs/{run_id}/set_state", {"state": {"type": "CANCELLING"}})

    def prefect(self, *args, status=0, cwd=None):
        result = subprocess.run(
            [BIN / "prefect", "--no-prompt", *map(str, args)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, **self.environment, "COLUMNS": "400"},
            cwd=cwd,
            check=False,
        )
        assert result.returncode == status, result.stdout
        return result.stdout

    def copy_home(self, folder):
        """A PREFECT_HOME with an empty, migrated database: making one takes a quarter minute."""
        folder.mkdir()
        with (
            closing(sqlite3.connect(self.home / "prefect.db")) as source,
            closing(sqlite3.connect(folder / "prefect.db", isolation_level=None)) as copy,
        ):
            source.backup(copy)
            copy.execute("PRAGMA foreign_keys = ON")
            for table in ("flow", "artifact", "artifact_collection"):
                copy.execute(f"DELETE FROM {table}")
        return folder


def _with_id(run_id):
    return {"id": {"any_": [str(run_id)]}}


@contextmanager
def running(command, environment, log, cwd=None):
    """A process in a group of its own, which is interrupted as Ctrl-C would at the end."""
    with log.open("w") as output:
        process = subprocess.Popen(
            [BIN / command[0], *map(str, command[1:])],
            stdout=output,
            stderr=subprocess.STDOUT,
            env={**os.environ, **environment},
            cwd=cwd,
            start_new_session=True,
            # A shell's background jobs inherit an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        yield process
    finally:
        for sign in (signal.SIGINT, signal.SIGKILL):
            if process.poll() is None:
                os.killpg(process.pid, sign)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(60)


def wait_for_text(process, log, pattern):
    def found():
        ended = process.poll() is not None
        match = re.search(pattern, log.read_text())
        assert match or not ended, log.read_text()
        return match

    return until(found, pattern)


@contextmanager
def serving(home, environment, *arguments):
    """`shardwright serve` on a free port."""
    home.mkdir(exist_ok=True)
    environment, log = {**environment, "PREFECT_HOME": str(home)}, home / "serve.log"
    with running(["shardwright", "serve", "--port", 0, *arguments], environment, log) as process:
        address = wait_for_text(process, log, r"Prefect UI: (http://[\d.:]+)")[1]
        yield Server(address, home, {**environment, "PREFECT_API_URL": f"{address}/api"})
