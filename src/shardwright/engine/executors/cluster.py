"""Beam's workers as a `Cluster`, for the work before and after the scan and the write."""

import os
import pickle
import tempfile
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from shardwright.engine.executors import Task, numbered
from shardwright.engine.executors.beam import BeamExecutor
from shardwright.progress import Advance

T = TypeVar("T")


@dataclass(frozen=True)
class BeamCluster:
    """Runs each `map` on an executor of its own, so that threads can map at the same time."""

    folders: tuple[str, ...]
    #: Where tasks and their outcomes wait.
    tasks_folder: str
    options: Sequence[str]

    def map(
        self, title: str, calls: Iterable[Callable[[], T]], advance: Advance | None = None
    ) -> Generator[T, None, None]:
        executor = BeamExecutor(f"{self.tasks_folder}/{os.urandom(8).hex()}", self.options)
        tasks = (Task(title, partial(numbered, *pair)) for pair in enumerate(calls))
        due = 0
        with closing(executor), tempfile.TemporaryDirectory(prefix="shardwright-") as early:
            for number, result in executor.run(tasks, lambda: advance and advance(0)):
                if number != due:  # An earlier task is being run again. Wait on disk.
                    Path(early, str(number)).write_bytes(pickle.dumps(result))
                    continue
                yield result
                while (waiting := Path(early, str(due := due + 1))).exists():
                    yield pickle.loads(waiting.read_bytes())
