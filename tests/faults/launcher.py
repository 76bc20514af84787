"""Starts one `shardwright` command again and again.

Imports are most of a small run's time, so a warm run is forked from a process that has done them.
A cold run is the installed command itself, with an embedded Prefect server.
"""

import atexit
import ctypes
import gc
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36


class Launcher:
    def __init__(self, arguments, environment):
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, *map(str, arguments)],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def start(self, log, *, cold):
        """The id of the run's first process, which leads a group of its own."""
        return self._ask({"log": str(log), "cold": cold})

    def status(self, pid):
        return self._ask({"pid": pid})

    def processes(self):
        """Those of its runs that are alive, orphans included."""
        alive = []
        for process in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def end_runs(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def close(self):
        self.end_runs()
        self._process.communicate()

    def _ask(self, question):
        print(json.dumps(question), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def _warm_up():
    import filelock  # noqa: F401

    import shardwright.builds.generate
    import shardwright.cli.main

    shardwright.cli.main.make_app()
    if sys.argv[1] == "prepare":
        # `prepare` sets this before it imports Prefect.
        os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
        import shardwright.flows.prepare
        import shardwright.flows.server.connection
        import shardwright.quality

        shardwright.quality.preload()
    elif "--publish-dir" in sys.argv:
        import shardwright.quality.validation
    else:
        import pyarrow.parquet  # noqa: F401
    gc.freeze()


def _serve():
    """Returns, with what was asked, only in a new process."""
    statuses = {}
    for question in map(json.loads, sys.stdin):
        if "log" in question:
            if not (answer := os.fork()):
                return question
            statuses.pop(answer, None)
        else:
            with suppress(ChildProcessError):
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
            answer = statuses.get(question["pid"])
        print(json.dumps(answer), flush=True)
    os._exit(0)


def _end(status):
    """As Python ends, but without freeing every object, which is a fifth of a warm run."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


def _main():
    for_cold_runs = {key: value for key, value in os.environ.items() if key != "PREFECT_API_URL"}
    for_cold_runs["PREFECT_HOME"] += "-embedded"
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    _warm_up()
    asked = _serve()
    os.setpgid(0, 0)
    with open(os.devnull) as nothing, open(asked["log"], "w") as log:
        for descriptor, file in enumerate([nothing, log, log]):
            os.dup2(file.fileno(), descriptor)
    if asked["cold"]:
        command = Path(sys.executable).with_name("shardwright")
        os.execve(command, [command, *sys.argv[1:]], for_cold_runs)
    try:
        sys.modules["shardwright.cli.main"].main()
    except SystemExit as ending:
        _end(ending.code or 0)


if __name__ == "__main__":
    _main()
