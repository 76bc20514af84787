"""Find or fetch every download of a build."""

import logging
import os
import threading
from collections.abc import Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import lru_cache

from shardwright.errors import DefinitionError, ShardwrightError, SourceError, TransientError
from shardwright.progress import BYTES, Advance, Progress
from shardwright.sources import cache, checksums, locate
from shardwright.sources.archives.folders import is_folder
from shardwright.sources.locate import locate_download
from shardwright.sources.manual import copies_in
from shardwright.sources.source import Download, SourceDirs
from shardwright.sources.urls import identity, is_fetched, public_url

__all__ = ["check_reachable", "download_all", "locate_download"]

_AT_ONCE = 6
_MOST_FAILURES_SHOWN = 8
_log = logging.getLogger("shardwright")
#: Why each copy or URL of a download was passed over.
_Failures = dict[str, ShardwrightError]


def download_all(
    downloads: Iterable[Download], dirs: SourceDirs, progress: Progress
) -> dict[Download, str]:
    """Give the location of each download. One that fails does not stop the others."""
    failures: dict[Download, _Failures] = {download: {} for download in downloads}
    _check_names_differ(failures, dirs)
    found = {download: _find_copy(download, dirs, failures[download]) for download in failures}
    missing = {download: failures[download] for download in found if not found[download]}
    if missing and not dirs.offline:
        found |= _fetch_all(missing, dirs, progress)
    if failed := {download: missing[download] for download in missing if not found[download]}:
        raise _cannot_get(failed, dirs)
    for download, reasons in failures.items():
        for location in sorted(reasons.keys() - locate.urls(download, dirs)):
            _warn_once(f"Used {found[download]}, not {location}: {reasons[location]}.")
    return {download: location for download, location in found.items() if location}


def check_reachable(download: Download, dirs: SourceDirs) -> str | None:
    """Give None if some URL offers the file at its pinned size, or else what each one did."""
    from shardwright.sources.transfer.origins import request_file

    urls = [] if dirs.offline else locate.urls(download, dirs)
    if not (urls and is_fetched(download.url)) and locate_download(download, dirs).location:
        return None
    problems = []
    for url in urls:
        try:
            with request_file(download, url) as response:
                response.check_size(download)
                return None
        except ShardwrightError as error:
            problems.append(f"{public_url(url)}: {error}")
    return "; ".join(problems) or _not_asked(download)


def _check_names_differ(downloads: Iterable[Download], dirs: SourceDirs) -> None:
    """Refuse unpinned files of one name, since mirrors and the manual dir go by name alone."""
    first: dict[str, str] = {}
    for download in downloads:
        if download.sha256 or download.content_sha256:
            continue
        url = identity(download.url)
        if first.setdefault(download.file_name, url) != url and (
            dirs.mirrors or any(copies_in(dirs.manual_dir, download))
        ):
            raise DefinitionError(
                f"Two sources are named {download.file_name}, so a mirror or the manual dir would "
                "give one file for both. Give each its own file_name, or pin their hashes."
            )


@lru_cache(1000)  # Each step of a build asks for its downloads again.
def _warn_once(text: str) -> None:
    _log.warning("%s", text)


def _find_copy(download: Download, dirs: SourceDirs, failures: _Failures) -> str | None:
    """Find a copy that fits the pins, and add those that do not to `failures`."""
    for location in locate.copies(download, dirs, in_buckets=not dirs.offline):
        if is_folder(location):
            return location
        file = checksums.HashedFile(location, dirs)
        # A large file's hash is left to `verify`, which can overlap generation.
        large = file.size > checksums.SMALL and download.size in (None, file.size)
        if large and locate.may_fit(download, file):
            return location
        if not (problem := checksums.mismatch(download, file)):
            return location
        failures[location] = checksums.PinMismatchError(problem)
    return None


def _fetch_all(
    missing: dict[Download, _Failures], dirs: SourceDirs, progress: Progress
) -> dict[Download, str | None]:
    sizes = [locate_download(download, dirs).remaining for download in missing]
    total = None if None in sizes else sum(size or 0 for size in sizes)
    stopped, counting = threading.Event(), threading.Lock()
    interruptions: list[BaseException] = []

    def count(amount: int) -> None:
        with counting:
            try:
                advance(amount)
            except BaseException as error:  # The run is cancelled, which is no fault of a URL.
                interruptions.append(error)
                stopped.set()
        if stopped.is_set():
            raise CancelledError

    with progress("Downloading", total, BYTES) as advance, ThreadPoolExecutor(_AT_ONCE) as pool:
        try:
            jobs = {
                pool.submit(_fetch, download, dirs, failures, count, stopped): download
                for download, failures in missing.items()
            }
            return {jobs[job]: job.result() for job in as_completed(jobs)}
        finally:
            stopped.set()
            if interruptions:
                raise interruptions[0] from None


def _fetch(
    download: Download,
    dirs: SourceDirs,
    failures: _Failures,
    count: Advance,
    stopped: threading.Event,
) -> str | None:
    """Fetch a download into the cache, or add the error of each URL to `failures`."""
    from shardwright.sources.transfer.partial import PartialDownload
    from shardwright.sources.transfer.retries import try_urls

    if not (urls := locate.urls(download, dirs)):
        return None
    entry, waited = cache.entry_for(download, dirs), False
    while True:
        count(0)
        with entry.locked() as mine:
            if mine:
                if os.path.exists(entry.file):
                    if not checksums.mismatch(download, checksums.HashedFile(entry.file, dirs)):
                        return entry.file
                    os.unlink(entry.file)
                errors = try_urls(PartialDownload(download, dirs, count), urls, stopped)
                failures.update(errors or {})
                return entry.file if errors is None else None
        if not waited:
            _log.info("Waiting for another run that is downloading %s.", download.file_name)
        waited = not stopped.wait(0.1)


def _cannot_get(failed: dict[Download, _Failures], dirs: SourceDirs) -> ShardwrightError:
    """Make one error for all failed downloads. It is transient if a retry could mend each."""
    lines = []
    for download, failures in list(failed.items())[:_MOST_FAILURES_SHOWN]:
        lines.append(f"Cannot get {download.file_name}:")
        lines += [f"- {public_url(where)}: {error}" for where, error in failures.items()]
        if not failures or (dirs.offline and is_fetched(download.url)):
            lines.append(f"- {_not_asked(download)}")
    if len(failed) > _MOST_FAILURES_SHOWN:
        lines.append(f"{len(failed) - _MOST_FAILURES_SHOWN:,} more downloads failed.")
    lines.append(
        f"If you have the file, put it in {dirs.manual_dir} or name its folder with --mirror."
    )
    errors = [failures.values() for failures in failed.values()]
    if any(isinstance(error, checksums.PinMismatchError) for each in errors for error in each):
        lines.append(f"Bytes that miss their pins are not used or cached. {checksums.OTHER_DATA}")
    may_pass = all(any(isinstance(error, TransientError) for error in each) for each in errors)
    return (TransientError if may_pass else SourceError)("\n".join(lines))


def _not_asked(download: Download) -> str:
    cause = "not asked, because of --offline" if is_fetched(download.url) else "no such file"
    return f"{public_url(download.url)}: {cause}"
