"""The catalogue: one Markdown artifact that lists every published version.

Each bucket has a table artifact, which remembers what was read from it. The page is made from all
those tables, so a run adds its bucket without reaching the others. Both are changed in place,
which keeps the page's address.
"""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace

from prefect import get_run_logger
from prefect.context import SyncClientContext

from shardwright.errors import ShardwrightError
from shardwright.formats.documents import Json
from shardwright.publisher.inventory import Entry, take_inventory
from shardwright.sources.urls import public_url
from shardwright.stores import is_remote
from shardwright.tasks import artifacts
from shardwright.tasks.catalogue import page
from shardwright.tasks.catalogue.links import ReportLinks
from shardwright.tasks.logs import forward_logs
from shardwright.tasks.privacy import may_share_examples, shorten_paths
from shardwright.tasks.text import escape_markdown, storable
from shardwright.versions.bucket import Bucket

KEY = "shardwright-catalogue"
_BUCKET_KEY = "shardwright-bucket-"
_FORMAT_VERSION = "1"
_MOST_WRITES = 10

_log = logging.getLogger("shardwright")


def update(buckets: Iterable[Bucket] = ()) -> str | None:
    """List these buckets anew, and give the catalogue's address if the server has a UI.

    A failure is only logged: the catalogue is never a reason for a run to fail.
    """
    with _warn_if_failed(), SyncClientContext.get_or_create():  # One connection for all requests.
        for bucket in buckets:
            with _warn_if_failed():
                _update_table(bucket)
        return artifacts.address(_write_until_current(KEY, _page))
    return None


def update_in_run(buckets: Iterable[Bucket] = ()) -> str | None:
    """Update the catalogue, and put its address or the failure into the running flow's log."""
    with forward_logs():
        url = update(buckets)
    if url:
        get_run_logger().info("The catalogue: %s", url)
    return url


def update_if_listed(bucket: Bucket) -> None:
    """Update the catalogue, unless this server has never been told of the bucket."""
    with _warn_if_failed():
        if artifacts.find(key={"any_": [_key_of(bucket)]}):
            update([bucket])


def _write_until_current(key: str, make: Callable[[Json | None], Json]) -> str | None:
    """Make the artifact with this key what `make` gives for its present state, and give its id.

    The server has no lock, so a run may write over a newer state. But each writer looks again
    after it has written, so whoever writes last also corrects that.
    """
    for _ in range(_MOST_WRITES):
        *twins, current = artifacts.find(key={"any_": [key]}) or [{}]
        for twin in twins:  # Two runs made the first one at once. The older one stays.
            artifacts.delete(twin["id"])
        wanted = make(current or None)
        if not current and wanted["data"]:
            artifacts.create(key=key, **wanted)
        elif current and any(current[part] != wanted[part] for part in ("data", "metadata_")):
            artifacts.change(current["id"], **{k: v for k, v in wanted.items() if k != "type"})
        else:
            break
    return current.get("id")


def _update_table(bucket: Bucket) -> None:
    bucket.require_answer()
    links = ReportLinks(bucket)

    def table(current: Json | None) -> Json:
        known = _rows(current) if current else {}
        entries = take_inventory(bucket, known)
        if not may_share_examples():  # A reason may name an example.
            entries = [entry if entry in known else replace(entry, reason="") for entry in entries]
        entries = [replace(e, reason=shorten_paths(storable(e.reason))) for e in entries]
        reports = links.of(entries, known)
        label = current["metadata_"]["bucket"] if current and known else _label(bucket)
        return {
            "type": "table",
            "description": escape_markdown(f"The catalogue's list of {label}"),
            "data": [asdict(entry) | {"report": reports[entry]} for entry in entries],
            "metadata_": {"format_version": _FORMAT_VERSION, "bucket": label},
        }

    _write_until_current(_key_of(bucket), table)


def _page(current: Json | None) -> Json:
    tables = artifacts.find(newest_of_each_key=True, key={"like_": _BUCKET_KEY})
    listings = [
        page.Listing(table["metadata_"]["bucket"], table["latest_id"], rows)
        for table in tables
        if table["key"].startswith(_BUCKET_KEY) and (rows := _rows(table))
    ]
    return {
        "type": "markdown",
        "description": "Every published dataset and version",
        "data": page.render(listings),
        "metadata_": None,
    }


def _rows(table: Json) -> dict[Entry, str]:
    """Read each entry of a bucket's table, with the id of its report. Other formats give none."""
    if (table["metadata_"] or {}).get("format_version") != _FORMAT_VERSION:
        return {}
    return {
        Entry(**{name: cell for name, cell in row.items() if name != "report"}): row["report"]
        for row in table["data"]
    }


def _key_of(bucket: Bucket) -> str:
    root = bucket.root if is_remote(bucket.root) else os.path.realpath(bucket.root)
    return _BUCKET_KEY + hashlib.sha256(os.fsencode(root)).hexdigest()[:8]


def _label(bucket: Bucket) -> str:
    """Name a bucket by its address, or by the end of its path, as in every artifact."""
    if is_remote(bucket.root):
        return storable(public_url(bucket.root))[:400]
    *_, parent, name = bucket.root.split("/")
    # Each data dir's own bucket has this name.
    return storable(
        f".../{parent}/{name}" if name == ".bucket" and may_share_examples() else f".../{name}"
    )


@contextmanager
def _warn_if_failed() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, ShardwrightError) else repr(error)
        _log.warning("The catalogue was not updated: %s", cause)
