"""Getting every download of a build to a place where it can be read."""

import logging
import os
import threading
from collections.abc import Iterable
from functools import lru_cache

from shardwright.errors import DefinitionError, ShardwrightError, SourceError, TransientError
from shardwright.progress import BYTES, Advance, Progress
from shardwright.sources import cache, checksums, locate
from shardwright.sources.archives.folders import is_folder
from shardwright.sources.locate import locate_download
from shardwright.sources.manual import present
from shardwright.sources.source import Download, SourceDirs
from shardwright.sources.urls import identity, is_fetched, public_url

__all__ = ["check_reachable", "download_all", "locate_download", "public_url"]

AT_ONCE = 6

_MOST_FAILURES_SHOWN = 8
_log = logging.getLogger("shardwright")
#: For each file that was passed over, how it misses the pins.
_Refused = dict[str, str]


class _Stopped(Exception):
    """Another thread is ending the run."""


def download_all(
    downloads: Iterable[Download], places: SourceDirs, progress: Progress
) -> dict[Download, str]:
    """The location of each. One that fails does not stop the others, whose bytes are kept."""
    refused: dict[Download, _Refused] = {download: {} for download in downloads}
    _refuse_namesakes(refused, places)
    found = {d: at for d in refused if (at := _at_hand(d, places, refused[d]))}
    missing = {download: why for download, why in refused.items() if download not in found}
    if missing:
        found |= _fetch_all(missing, places, progress)
    for download, why in refused.items():
        for location, problem in why.items():
            _warn_once(f"Used {found[download]}, not {location}: {problem}.")
    return {download: found[download] for download in refused}


def _refuse_namesakes(downloads: Iterable[Download], places: SourceDirs) -> None:
    """Mirrors and the manual dir go by file name, and only a pin could tell two such apart."""
    first: dict[str, str] = {}
    for download in downloads:
        if download.sha256 or download.content_sha256:
            continue
        url = identity(download.url)
        if first.setdefault(download.file_name, url) != url and (
            places.mirrors or any(present(download, places.manual_dir))
        ):
            raise DefinitionError(
                f"Two sources are named {download.file_name}, so a mirror or the manual dir would "
                "give one file for both. Give each its own file_name, or pin their hashes."
            )


def check_reachable(download: Download, places: SourceDirs) -> str | None:
    """None if some origin offers the file at its pinned size; otherwise what each one did."""
    from shardwright.sources.transfer.origins import ask

    urls = [] if places.offline else locate.urls(download, places)
    if not (urls and is_fetched(download.url)) and locate_download(download, places).location:
        return None
    problems = []
    for url in urls:
        try:
            with ask(download, url) as reply:
                inexact = download.size is None or download.content_sha256 or reply.encoding
                if inexact or reply.total is None or reply.total == download.size:
                    return None
                problems.append(f"{public_url(url)}: {checksums.difference(download, reply.total)}")
        except ShardwrightError as error:
            problems.append(f"{public_url(url)}: {error}")
    return "; ".join(problems) or f"{public_url(download.url)}: {_why_not_asked(download)}"


@lru_cache(1000)
def _warn_once(text: str) -> None:
    """Each step of a build asks for its downloads again."""
    _log.warning("%s", text)


def _at_hand(download: Download, places: SourceDirs, refused: _Refused) -> str | None:
    for location in locate.copies(download, places, in_buckets=not places.offline):
        if is_folder(location):
            return location
        file = checksums.HashedFile(location, places)
        # A large file's hash is left to `verify`, which can overlap generation.
        large = file.size > checksums.SMALL and download.size in (None, file.size)
        if large and locate.may_fit(download, file):
            return location
        if not (problem := checksums.mismatch(download, file)):
            refused.pop(location, None)
            return location
        refused[location] = problem
    return None


def _fetch_all(
    missing: dict[Download, _Refused], places: SourceDirs, progress: Progress
) -> dict[Download, str]:
    from concurrent.futures import ThreadPoolExecutor, as_completed

    if places.offline:
        raise _failure([_explained(d, places, why, {}) for d, why in missing.items()])
    sizes = [locate_download(download, places).remaining for download in missing]
    total = None if None in sizes else sum(size or 0 for size in sizes)
    stopped, counting = threading.Event(), threading.Lock()
    with progress("Downloading", total, BYTES) as advance, ThreadPoolExecutor(AT_ONCE) as pool:

        def count(amount: int) -> None:
            if stopped.is_set():
                raise _Stopped
            with counting:
                try:
                    advance(amount)
                except BaseException as error:
                    interruptions.append(error)
                    stopped.set()
                    raise _Stopped from None

        interruptions: list[BaseException] = []
        try:
            jobs = {
                d: pool.submit(_fetch, d, places, why, count, stopped) for d, why in missing.items()
            }
            for job in as_completed(jobs.values()):
                if interruptions:
                    raise interruptions[0]
                job.result()
        finally:
            stopped.set()
    results = {download: job.result() for download, job in jobs.items()}
    if errors := [result for result in results.values() if not isinstance(result, str)]:
        raise _failure(errors)
    return {download: str(location) for download, location in results.items()}


def _fetch(
    download: Download,
    places: SourceDirs,
    refused: _Refused,
    count: Advance,
    stopped: threading.Event,
) -> str | ShardwrightError:
    from shardwright.sources.transfer.partial import Partial
    from shardwright.sources.transfer.retries import fetch

    if not (urls := locate.urls(download, places)):
        return _explained(download, places, refused, {})
    entry, waited = cache.entry_for(download, places), False
    while True:
        count(0)
        with entry.locked() as mine:
            if mine:
                if os.path.exists(entry.file):
                    if not checksums.mismatch(download, checksums.HashedFile(entry.file, places)):
                        return entry.file
                    os.unlink(entry.file)
                failures = fetch(Partial(download, places, count), urls, stopped)
                return (
                    entry.file
                    if failures is None
                    else _explained(download, places, refused, failures)
                )
        if not waited:
            _log.info("Waiting for another run that is downloading %s.", download.file_name)
        waited = not stopped.wait(0.1)


def _explained(
    download: Download, places: SourceDirs, refused: _Refused, failures: dict[str, ShardwrightError]
) -> ShardwrightError:
    from shardwright.sources.transfer.partial import WrongBytes

    lines = [f"Cannot get {download.file_name}:"]
    lines += [f"- {location}: {problem}" for location, problem in refused.items()]
    lines += [f"- {public_url(url)}: {error}" for url, error in failures.items()]
    if not failures and (is_fetched(download.url) or not refused):
        lines.append(f"- {public_url(download.url)}: {_why_not_asked(download)}")
    lines.append(
        f"If you have the file, put it in {places.manual_dir} or name its folder with --mirror."
    )
    if refused or any(isinstance(error, WrongBytes) for error in failures.values()):
        lines.append(f"Bytes that miss their pins are not used or cached. {checksums.OTHER_DATA}")
    may_pass = any(isinstance(error, TransientError) for error in failures.values())
    return (TransientError if may_pass else SourceError)("\n".join(lines))


def _why_not_asked(download: Download) -> str:
    return "not asked, because of --offline" if is_fetched(download.url) else "no such file"


def _failure(errors: list[ShardwrightError]) -> ShardwrightError:
    texts = [str(error) for error in errors[:_MOST_FAILURES_SHOWN]]
    if more := len(errors) - len(texts):
        texts.append(f"{more:,} more downloads failed.")
    may_pass = all(isinstance(error, TransientError) for error in errors)
    return (TransientError if may_pass else SourceError)("\n".join(texts))
