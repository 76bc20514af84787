"""Checking sources against their pins while generation goes on."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial

from shardwright.errors import DefinitionError, SourceError
from shardwright.progress import Advance, Progress
from shardwright.sources import checksums
from shardwright.sources.source import Source, SourceDirs, SourceRecord


def _interrupted_by(check: Callable[[], None], progress: Progress) -> Progress:
    @contextmanager
    def stage(title: str, total: int | None, unit: str) -> Iterator[Advance]:
        with progress(title, total, unit) as advance:

            def checked(count: int) -> None:
                check()
                advance(count)

            yield checked

    return stage


class Verifier:
    """Checks sources on a thread of its own."""

    def __init__(self, source_dirs: SourceDirs, progress: Progress) -> None:
        self._source_dirs = source_dirs
        self._progress = _interrupted_by(self._raise_if_closed, progress)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="shardwright-verify")
        self._started: dict[Source, Future[SourceRecord]] = {}
        self._hashing: Future[None] | None = None
        self._failure: BaseException | None = None
        self._is_closed = False

    def start_all(self, found: Mapping[Source, str]) -> None:
        """Queue the checks of these sources. A cluster hashes them side by side."""
        hash_all = partial(checksums.hash_on_cluster, found, self._source_dirs, self._progress)
        self._hashing = self._thread.submit(copy_context().run, hash_all)
        for source, location in found.items():
            self.start(source, location)

    def start(self, source: Source, location: str) -> Future[SourceRecord]:
        """Queue a source's check, once."""
        if source not in self._started:
            self._started[source] = self._thread.submit(
                copy_context().run, self._verify, source, location
            )
        return self._started[source]

    def guarding(self, progress: Progress) -> Progress:
        """Wrap a progress so that it stops its step as soon as a source is found wrong."""
        return _interrupted_by(self._raise_if_failed, progress)

    @contextmanager
    def blamed_first(self) -> Iterator[None]:
        """Report a wrong source in place of the error that it probably caused."""
        try:
            yield
        except (SourceError, DefinitionError):
            self._raise_if_failed()
            raise

    def wait(self) -> None:
        """Wait for every check, and raise the first failure."""
        for future in self._started.values():
            future.result()

    def close(self) -> None:
        """Stop the checks that are still running."""
        self._is_closed = True
        self._thread.shutdown(cancel_futures=True)

    def _verify(self, source: Source, location: str) -> SourceRecord:
        try:
            if self._hashing:
                self._hashing.result()
            return checksums.verify(source, location, self._source_dirs, self._progress)
        except Exception as error:
            self._failure = self._failure or error
            raise

    def _raise_if_failed(self) -> None:
        if self._failure:
            raise self._failure

    def _raise_if_closed(self) -> None:
        if self._is_closed:
            raise CancelledError
