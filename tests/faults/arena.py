"""One command with folders of its own, followed step by step.

A step is one change to the data dir by any process of a run: a file opened for writing, a rename, a
link, a new folder or a removal. The process waits before it, so a fault can be aimed at any step.
"""

import hashlib
import os
import random
import re
import select
import shutil
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from faults import visible
from faults.launcher import Launcher

_HERE = Path(__file__).parent
_SECONDS_FOR_A_RUN = 600
#: The first that matches the modules and functions on a step's stack.
_STAGES = {
    "plan": r"builds\.(plan|preflight)|:check_can_publish",
    "publish": r"shardwright\.publish",
    "validate": r"quality\.validation",
    "statistics": r"quality\.statistics",
    "commit": r"builds\.commit",
    "write": r"engine\.writ",
    "scan": r"engine\.(scan|spill|split)",
    "download": r"shardwright\.sources",
    "other": "",
}


class Step(NamedTuple):
    #: Equal from run to run: the event, the path without random parts, and how often both came.
    name: tuple[str, str, int]
    stage: str
    pid: int
    by_worker: bool


class Run(NamedTuple):
    status: int
    output: str

    def passed(self):
        assert self.status == 0, f"status {self.status}: {self.output}"
        assert "Traceback" not in self.output, self.output

    def passed_or_said(self, pattern):
        """Whether it failed; it may do so only with a message that names the cause."""
        assert "Traceback" not in self.output, self.output
        said = re.search(f"^Error: .*({pattern})", self.output, re.MULTILINE)
        assert self.status == 0 or (self.status == 1 and said), f"{self.status}: {self.output}"
        return self.status != 0


class Arena:
    def __init__(self, root, launcher, listener, *, has_own_disk):
        self.root, self.data, self.source = root, root / "data", root / "pieces.bin"
        self.launcher, self._listener, self.has_own_disk = launcher, listener, has_own_disk
        self.seconds_to_end = 60
        #: Where faults have struck.
        self.stages_struck = Counter()
        #: Whether the last runs all ended well, so that they are owed no rerun.
        self.has_finished = False
        self.steps = []

    def learn(self):
        """The steps and the bytes of an undisturbed run."""
        self.reset()
        self.run(lambda step, pid, release: self.steps.append(step)).passed()
        self._expected = visible.versions(self.data)
        self._places = {step.name: place for place, step in enumerate(self.steps)}

    def reset(self):
        self.launcher.end_runs()
        self.follow([])
        for child in self.data.iterdir():
            shutil.rmtree(child)
        self.restore_source()

    def restore_source(self):
        self.source.write_bytes(random.Random(1).randbytes(300_000))

    def aim(self, dice, suits=lambda step: True):
        """A random step's place. Each stage is as likely as another, however short it is."""
        places = [place for place, step in enumerate(self.steps) if suits(step)]
        assert places, "no step of a run suits this fault"
        stage = dice.choice(sorted({self.steps[place].stage for place in places}))
        return dice.choice([place for place in places if self.steps[place].stage == stage])

    def run_struck(self, place, strike, *, suits=lambda step: True, delay=0, cold=False):
        """The run, and whether it came as far as `place`.

        `strike(step, pid)` comes before the first step from there on, or `delay` seconds later.
        """
        struck = []

        def watch(step, pid, release):
            if not struck and suits(step) and self._places.get(step.name, -1) >= place:
                struck.append(step)
                if delay:
                    release()
                    time.sleep(delay)
                with suppress(ProcessLookupError):
                    strike(step, pid)

        run = self.run(watch, cold=cold)
        self.stages_struck.update(step.stage for step in struck)
        return run, bool(struck)

    def run(self, watch=lambda step, pid, release: None, *, cold=False):
        return self.follow([self.start(cold=cold)], watch)[0]

    def start(self, number=0, *, cold=False):
        log = self.root / f"run-{number}.log"
        return self.launcher.start(log, cold=cold), log

    def follow(self, started, watch=lambda step, pid, release: None):
        """Until the runs have ended, and every process of theirs."""
        pids = [pid for pid, _ in started]
        answer = partial(self._answer, pids, watch, Counter())
        deadline = time.monotonic() + _SECONDS_FOR_A_RUN
        while None in (statuses := [self.launcher.status(pid) for pid in pids]):
            assert time.monotonic() < deadline, f"it hangs: {started[0][1].read_text()}"
            answer()
        deadline = time.monotonic() + self.seconds_to_end
        while left := self.launcher.processes():
            assert time.monotonic() < deadline, f"left behind: {left}"
            answer()
        self.has_finished = not any(statuses)
        logs = (log.read_text() for _, log in started)
        return [Run(*each) for each in zip(statuses, logs, strict=True)]

    def has_step_waiting(self, seconds=0):
        return bool(select.select([self._listener], [], [], seconds)[0])

    def check_nothing_half_made(self):
        visible.check_whole(visible.versions(self.data), self._expected)

    def check_finished(self):
        visible.check_same(visible.versions(self.data), self._expected)

    def _answer(self, pids, watch, seen):
        while self.has_step_waiting(0.05):
            with self._listener.accept()[0] as connection:
                if message := connection.recv(1 << 16).decode():
                    pid, event, path, callers = message.split("\n")
                    what = event, re.sub("[0-9a-f]{8,}", "*", path)
                    seen[what] += 1
                    stage = next(name for name, sign in _STAGES.items() if re.search(sign, callers))
                    step = Step((*what, seen[what]), stage, int(pid), int(pid) not in pids)
                    watch(step, pids and pids[0], connection.close)


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def _serving_noise(folder):
    folder.mkdir()
    (folder / "noise.bin").write_bytes(noise := random.Random(0).randbytes(4800))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=folder)) as server:
        server.handle_error = lambda *_: None  # Its clients are killed.
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "NOISE_URL": f"http://127.0.0.1:{server.server_port}/noise.bin",
                "NOISE_SHA256": hashlib.sha256(noise).hexdigest(),
            }
        finally:
            server.shutdown()


@contextmanager
def _own_disk(folder):
    """Whether the folder could be made a small disk of its own, which takes root."""
    command = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    mounted = not subprocess.run(command, capture_output=True, check=False).returncode
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def arena_for(command, root, server=None):
    """`command` is build or prepare, or a subclass of Arena that states its own arguments."""
    data = root / "data"
    data.mkdir(parents=True)
    with ExitStack() as stack:
        has_own_disk = stack.enter_context(_own_disk(data))
        listener = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind(str(root / "steps"))
        listener.listen()
        paths = [str(_HERE / "site"), os.environ.get("PYTHONPATH")]
        environment = {
            **{key: value for key, value in os.environ.items() if "SHARDWRIGHT_" not in key},
            **stack.enter_context(_serving_noise(root / "served")),
            **({"PREFECT_API_URL": server.api_url} if server else {}),
            "PREFECT_HOME": str(root / "prefect"),
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "CAMPAIGN_DATA": f"{data}/",
            "CAMPAIGN_SOCKET": str(root / "steps"),
        }
        places = ["--data-dir", data, "--manual-dir", root]
        arguments = [command, _HERE / "definition.py", *places, "--num-shards", 4, "--workers", 2]
        kind = Arena if isinstance(command, str) else command
        arguments = arguments if kind is Arena else kind.arguments(root)
        launcher = stack.enter_context(closing(Launcher(arguments, environment)))
        yield kind(root, launcher, listener, has_own_disk=has_own_disk)
