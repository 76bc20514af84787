"""Whether a version is published: the one line of a report that changes after it is written."""

import html
import re
from contextlib import suppress
from typing import NamedTuple

from shardwright.errors import DamagedError, NotFoundError, StorageError
from shardwright.formats import names
from shardwright.quality.report.blocks import one_line
from shardwright.stores import store_for
from shardwright.versions.bucket import Bucket, is_published
from shardwright.versions.version import Version
from shardwright.versions.withdrawal import read_withdrawal

_LINE = re.compile(rb'<p class="state[^\n]*</p>')


class State(NamedTuple):
    """A word or two, and the rest of the sentence that they start."""

    label: str = "Not published"
    rest: str = "."

    def __str__(self) -> str:
        return self.label + self.rest

    def to_html(self) -> str:
        """Write the line of the page."""
        kind = self.label.lower().replace(" ", "-")
        return f'<p class="state {kind}"><b>{self.label}</b>{html.escape(one_line(self.rest))}</p>'


def published(bucket: Bucket, reference: names.Reference, *, is_local: bool = True) -> State:
    """Give the state of a published version. Its own copy of the report names no place."""
    # The claim's date is the same in every attempt to publish, and so the report's bytes are.
    when = ""
    with suppress(DamagedError):
        if claim := bucket.read_claim(reference):
            when = f" on {claim.claimed_at[:10]}"
    if is_local:
        return State("Published", f"{when} in {bucket}.")
    return State("Published", f"{when}. A later withdrawal cannot show in this copy.")


def withdrawn(time: str, reason: str) -> State:
    """Give the state of a withdrawn version."""
    return State("Withdrawn", f" on {time[:10]}" + f": {reason!r}" * bool(reason) + ".")


def state_of(version: Version, bucket: Bucket | None, *, is_in_bucket: bool) -> State:
    """Find a version's state. `is_in_bucket` says that `bucket` holds this very build."""
    reference = version.reference
    if is_published(version.folder, reference):
        bucket, is_in_bucket = Bucket(version.folder.rpartition("/datasets/")[0]), True
    if withdrawal := version.withdrawal or (bucket and read_withdrawal(bucket.datasets, reference)):
        return withdrawn(withdrawal.withdrawn_at, withdrawal.reason)
    if bucket is None:
        return State()
    return published(bucket, reference) if is_in_bucket else State(rest=f" in {bucket}.")


def with_state(page: bytes, state: State) -> bytes:
    """Replace the state in the bytes of a report.html."""
    return _LINE.sub(lambda _: state.to_html().encode(), page, count=1)


def update_local_report(version: Version, state: State) -> None:
    """Bring a data dir's report up to date, if there is one and it may be written to."""
    location = f"{version.folder}/{names.QUALITY}/report.html"
    with suppress(NotFoundError, StorageError, OSError):
        page = store_for(location).read(location)
        updated = with_state(page, state)
        if updated != page and not is_published(version.folder, version.reference):
            store_for(location).write(location, updated)
