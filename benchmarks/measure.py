"""Running one process tree, and what it cost."""

import itertools
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.bench import OUT, Contender

_SECONDS_BETWEEN_SAMPLES = 0.1
# Listing the tree reads all of /proc, and takes that time from a contender that uses every core.
_SAMPLES_PER_LISTING = 5
OFFLINE = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "DO_NOT_TRACK": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_OFFLINE": "1",
    "LITDATA_DISABLE_VERSION_CHECK": "1",
    "NO_GCE_CHECK": "true",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}


def warm(folder: Path) -> None:
    """Bring an input into the page cache, as far as it fits."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                while file.read(1 << 20):
                    pass


def measure(contender: Contender, scratch: Path) -> dict[str, float]:
    out, temporary = scratch / "out", scratch / "tmp"
    shutil.rmtree(scratch, ignore_errors=True)
    out.mkdir(parents=True)
    temporary.mkdir()
    if contender.before:
        contender.before(out)
    words = contender.command() if callable(contender.command) else contender.command
    command = [str(word).replace(OUT, str(out)) for word in words]
    env = {**os.environ, **OFFLINE, "TMPDIR": str(temporary), "HF_HOME": str(temporary)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    env.update({name: value.replace(OUT, str(out)) for name, value in contender.env.items()})
    os.sync()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=env, cwd=temporary)
        ended, peaks = threading.Event(), [0]
        sampler = threading.Thread(target=_sample, args=(process.pid, ended, peaks))
        sampler.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        ended.set()
        sampler.join()
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{contender.name} failed:\n{output.read()}{errors.read()[-4000:]}")
        last_line = (output.read().strip().splitlines() or [""])[-1]
    sizes = {(s := p.stat()).st_ino: s.st_size for p in out.rglob("*") if p.is_file()}
    shutil.rmtree(scratch)
    return {
        "seconds": seconds * contender.scaled_up,
        "CPU seconds": (usage.ru_utime + usage.ru_stime) * contender.scaled_up,
        "peak MB": max(peaks) / 1e6,
        "read MB": usage.ru_inblock * 512 / 1e6,
        "written MB": usage.ru_oublock * 512 / 1e6,
        "output MB": sum(sizes.values()) / 1e6,
        **(json.loads(last_line) if last_line.startswith('{"') else {}),
    }


def _sample(pid: int, ended: threading.Event, peaks: list[int]) -> None:
    """Resident memory summed over the tree, which counts shared libraries once per process."""
    tree: list[psutil.Process] = []
    for sample in itertools.count():
        total = 0
        with suppress(psutil.Error):
            if sample % _SAMPLES_PER_LISTING == 0:
                tree = [root := psutil.Process(pid), *root.children(recursive=True)]
        for process in tree:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        peaks.append(total)
        if ended.wait(_SECONDS_BETWEEN_SAMPLES):
            return
