"""Running tasks as Beam pipelines. Only their locations in shared storage pass through Beam.

Each pipeline is one straight line, and every outcome is looked for afterwards, because some
runners drop branches without an error and run elements twice.
"""

import argparse
import hmac
import logging
import os
import shlex
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import Context
from typing import Any

from shardwright import installed
from shardwright.engine.executors import Task
from shardwright.engine.executors.envelope import dump_task, load_result, run_task
from shardwright.errors import ShardwrightError, TransientError, UsageError
from shardwright.stores import is_remote, read_if_exists, store_for
from shardwright.stores.base import request_scale

_log = logging.getLogger("shardwright")
# A sequential unit's batches wait in shared storage; this bounds how many at a time.
_BYTES_PER_PIPELINE = 8 << 30
_REQUEST_SCALE = 4
_ATTEMPTS = 3
_ENDED = ("DONE", "FAILED", "CANCELLED")
_submitting = threading.Lock()


def parse_options(given: Sequence[str]) -> list[str]:
    """Turn Beam's `--a=1 --b=2` or TFDS's `a=1,b=2` into a list of flags."""
    flags: list[str] = []
    for text in given:
        if text.lstrip().startswith("-"):
            flags += shlex.split(text)
        else:
            flags += [f"--{pair.strip()}" for pair in text.split(",") if pair.strip()]
    return flags


def check_available() -> None:
    """Raise NotInstalledError unless Beam is installed."""
    installed.require_extra("beam", "--executor beam")


def isolated_runner(given: Sequence[str]) -> str | None:
    """Name the runner, if its workers are containers that see none of this machine's files."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("runner", "environment_type", "flink_master", "spark_master_url"):
        parser.add_argument(f"--{name}", nargs="?", default="", const="")
    flags = parser.parse_known_args(parse_options(given))[0]
    if "dataflow" in flags.runner.lower():
        return "Dataflow"
    master = flags.flink_master or flags.spark_master_url
    is_cluster = master and not master.startswith(("[", "local"))
    # Docker is the default of each runner that submits to a cluster.
    default = "DOCKER" if is_cluster or "portable" in flags.runner.lower() else ""
    return str(flags.runner) if (flags.environment_type or default) == "DOCKER" else None


def _write_signed(location: str, data: bytes, key: bytes) -> None:
    store_for(location).write(location, _signature(location, data, key) + data, durable=False)


def _read_signed(location: str, key: bytes) -> bytes | None:
    """Read a file if this run wrote it. Anything else in the data dir must not be unpickled."""
    if (signed := read_if_exists(location)) is None:
        return None
    signature, data = signed[:32], signed[32:]
    return data if hmac.compare_digest(signature, _signature(location, data, key)) else None


def _signature(location: str, data: bytes, key: bytes) -> bytes:
    return hmac.digest(key + os.fsencode(location), data, "sha256")


def _run_stored_task(location: str, key: bytes) -> None:
    """Run the task stored at `location` on a Beam worker, and store its outcome."""
    if _read_signed(f"{location}.outcome", key) is None:
        if (task := _read_signed(location, key)) is None:
            raise ShardwrightError(f"The task {location} is missing, or was changed.")
        worker = f"{socket.gethostname()}:{os.getpid()}\n".encode()
        _write_signed(f"{location}.outcome", worker + Context().run(_run_near_data, task), key)


def _run_near_data(task: bytes) -> bytes:
    """Run a task in a fresh context: one in the launching process must not see its cluster."""
    request_scale.set(_REQUEST_SCALE)
    return run_task(task)


def _brief(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()[-400:]}"


def _is_refusal(error: BaseException | None) -> bool:
    """Tell whether the error, or one behind it, is an HTTP status that a retry cannot change."""
    while error:
        if getattr(error, "code", None) in (400, 401, 403, 404):
            return True
        error = error.__cause__ or error.__context__  # Beam wraps a failed upload in an OSError.
    return False


def _wait_for(result: Any, problems: list[str]) -> None:
    try:
        # DaskRunner would wait on the newest client, which may be that of another thread.
        with result.client.as_current() if hasattr(result, "client") else nullcontext():
            result.wait_until_finish()
    except Exception as error:
        problems.append(_brief(error))


@contextmanager
def _one_at_a_time(tick: Callable[[], object]) -> Iterator[None]:
    """Let one thread make and submit a pipeline: Beam's options and runners have global state."""
    while not _submitting.acquire(timeout=0.5):
        tick()
    try:
        yield
    finally:
        _submitting.release()


def _state(result: Any) -> str:
    with suppress(Exception):  # Dataflow asks its service, which may be out of reach.
        return str(result.state)
    return "UNKNOWN"


def _cancel(result: Any) -> None:
    """Cancel a job, which would otherwise go on after the build has stopped."""
    try:
        result.cancel()
    except Exception as error:
        _log.warning("The Beam job may still run; cancel it on its cluster. %s", _brief(error))


class BeamExecutor:
    """Runs tasks on Beam, passing them and their outcomes through files in `folder`."""

    def __init__(self, folder: str, options: Sequence[str]) -> None:
        self._folder = folder
        self._flags = parse_options(options)
        self._store = store_for(folder)
        self._workers: set[bytes] = set()
        #: Signs tasks and outcomes. It reaches the workers through Beam, and not the data dir.
        self._key = os.urandom(32)

    def run(self, tasks: Iterable[Task], tick: Callable[[], object]) -> Iterator[Any]:
        waiting: dict[str, str] = {}
        size = 0
        for task in tasks:
            # A name is never used twice: a worker given up for dead may still write its outcome.
            location = f"{self._folder}/{os.urandom(8).hex()}"
            _write_signed(location, pickled := dump_task(task), self._key)
            waiting[location] = task.title
            size += len(pickled)
            tick()
            if size >= _BYTES_PER_PIPELINE:
                yield from self._complete(waiting, tick)
                size = 0
        yield from self._complete(waiting, tick)

    def close(self) -> None:
        self._store.delete_tree(self._folder)
        if self._workers:
            _log.info("Beam workers that took part: %s", b", ".join(sorted(self._workers)).decode())

    def _complete(self, waiting: dict[str, str], tick: Callable[[], object]) -> Iterator[Any]:
        """Run pipelines until every waiting task has an outcome, and yield the results."""
        problem = "the runner reported no error"
        for _ in range(_ATTEMPTS):
            if not waiting:
                return
            problem = self._run_pipeline(list(waiting), tick) or problem
            for location in list(waiting):
                if (signed := _read_signed(f"{location}.outcome", self._key)) is None:
                    continue
                worker, _, outcome = signed.partition(b"\n")
                self._workers.add(worker)
                del waiting[location]
                self._store.delete(location)
                yield load_result(outcome)
        if waiting:
            raise TransientError(
                f"Beam left {len(waiting):,} tasks undone, such as {next(iter(waiting.values()))}"
                f" ({problem}). Check that every worker has this release of Shardwright and can "
                f"read and write {self._folder}. Finished work is kept."
            )

    def _run_pipeline(self, locations: list[str], tick: Callable[[], object]) -> str | None:
        """Run the tasks in one pipeline. Describe its failure, if it has one."""
        with _one_at_a_time(tick):
            result = self._submit(locations)
        return result if isinstance(result, str) else self._wait(result, tick)

    def _submit(self, locations: list[str]) -> Any:
        """Start a pipeline and give its result, or else a text that says why it did not start."""
        import apache_beam as beam

        pipeline, spread = self._new_pipeline()
        elements = pipeline | "Tasks" >> beam.Create(locations, reshuffle=spread)
        _ = elements | "Run" >> beam.Map(_run_stored_task, self._key)
        try:
            return pipeline.run()
        except ImportError as error:
            raise UsageError(f"Beam cannot start this runner: {error}") from None
        except Exception as error:  # Each runner has its own exception types.
            if _is_refusal(error):
                raise ShardwrightError(
                    f"The cluster refused the Beam job ({_brief(error)}). Check the account's "
                    "permissions and --beam-pipeline-options. Finished work is kept."
                ) from None
            return _brief(error)

    def _wait(self, result: Any, tick: Callable[[], object]) -> str | None:
        problems: list[str] = []
        waiter = threading.Thread(target=_wait_for, args=(result, problems), daemon=True)
        waiter.start()
        try:
            while waiter.is_alive():
                waiter.join(0.5)
                tick()
        finally:
            state = _state(result)
            if (waiter.is_alive() or problems) and state not in _ENDED:
                _cancel(result)
            with suppress(Exception):
                result.client.close()  # DaskRunner opens one for each pipeline.
        if state == "CANCELLED":
            raise ShardwrightError(
                "The Beam job was cancelled on its cluster. Run again to go on; finished work is "
                "kept."
            )
        return problems[0] if problems else None

    def _new_pipeline(self) -> tuple[Any, bool]:
        """Make an empty pipeline, and say whether its runner needs a reshuffle."""
        import apache_beam as beam
        from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

        try:
            runner = PipelineOptions(self._flags).view_as(StandardOptions).runner or "FnApiRunner"
            if "dataflow" in runner.lower() and not is_remote(self._folder):
                raise ValueError("Dataflow's workers cannot reach a local --data-dir. Use gs://.")
            is_dask = "dask" in runner.lower()
            flags = self._flags
            if is_dask:
                from apache_beam.runners.dask.dask_runner import DaskRunner

                runner = DaskRunner()
                if not any("partition" in flag for flag in flags):
                    flags = [*flags, "--dask_partition_size=1"]
            elif runner.lower() in ("directrunner", "direct"):
                runner = "FnApiRunner"  # DirectRunner downloads a program to run.
            return beam.Pipeline(runner, PipelineOptions(flags)), not is_dask
        except (ValueError, ImportError, SystemExit) as error:
            raise UsageError(f"Beam refuses its --beam-pipeline-options: {error}") from None
