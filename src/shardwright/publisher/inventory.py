"""What a bucket holds: an entry for each version, found from listings and kept between calls."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from shardwright.errors import DamagedError, NotFoundError, StorageError, UsageError
from shardwright.formats import documents
from shardwright.formats.documents import typed
from shardwright.formats.names import QUALITY, Reference, is_version, version_order
from shardwright.publisher.extra_files import PROVENANCE
from shardwright.stores import store_for
from shardwright.stores.transfer import in_parallel
from shardwright.versions import withdrawal
from shardwright.versions.bucket import Bucket
from shardwright.versions.verdict import read_verdict
from shardwright.versions.version import Version


@dataclass(frozen=True)
class Entry:
    """One version of a bucket, in plain values."""

    #: name[/config]:version
    dataset: str
    #: passed, unchecked (another tool put it there), withdrawn, erased or unreadable.
    state: str
    examples: int | None = None
    num_bytes: int | None = None
    published_at: str = ""
    #: Both are lists, joined by commas.
    accepted: str = ""
    parents: str = ""
    #: The gate decoded only a sample.
    quick: bool = False
    withdrawn_at: str = ""
    reason: str = ""
    #: The Prefect run that published it, if one did.
    flow_run: str = ""
    #: Changes when the version must be read again.
    stamp: str = ""

    @property
    def reference(self) -> Reference:
        return Reference.parse(self.dataset)


def take_inventory(bucket: Bucket, known: Iterable[Entry] = ()) -> list[Entry]:
    """List every version by name, newest first. Those that are `known` are not read again."""
    unchanged = {(entry.dataset, entry.stamp): entry for entry in known}
    stamps = _stamps(bucket)
    entries = [unchanged.get((str(each), stamp)) for each, stamp in stamps.items()]
    new = [each for each, entry in zip(stamps, entries, strict=True) if entry is None]
    entries += in_parallel(lambda each, _: _entry(bucket, each, stamps[each]), new, _ignore)
    return sorted(filter(None, entries), key=_order)


def _stamps(bucket: Bucket) -> dict[Reference, str]:
    """Stamp each version. Its files never change, but it may be withdrawn, or its bucket remade."""
    store = store_for(bucket.root)
    names = [Reference(name) for name in _folders(store.children(bucket.datasets))]
    listed = in_parallel(lambda name, _: list(_list(bucket, name)), names, _ignore)
    claims = {name: stat.revision for name, stat in store.walk(bucket.claims)}
    return {
        reference: f"{claims.get(f'{reference.path}.json', 0)} {marks}"
        for versions in listed
        for reference, marks in versions
    }


def _list(bucket: Bucket, dataset: Reference) -> Iterator[tuple[Reference, str]]:
    """Yield each version of a dataset, with whether it has a folder and whether it has a marker."""
    try:
        Reference.parse(str(dataset))
    except UsageError:  # Some other folder.
        return
    children = store_for(bucket.root).children(bucket.folder(dataset))
    folders, marked = _folders(children), set[str]()
    if f"{withdrawal.FOLDER}/" in children:
        marked = withdrawal.withdrawn_numbers(bucket.datasets, dataset)
    stored = set(filter(is_version, folders))
    for number in stored | marked:
        yield replace(dataset, version=number), f"{number in stored:d}{number in marked:d}"
    for config in () if dataset.config else set(folders) - stored:
        yield from _list(bucket, replace(dataset, config=config))


def _entry(bucket: Bucket, reference: Reference, stamp: str) -> Entry | None:
    """Read a version's metadata, or give None while it is still being published."""
    entry = Entry(str(reference), "erased", stamp=stamp)
    try:
        marker = withdrawal.read_withdrawal(bucket.datasets, reference)
        if version := Version.at(bucket.folder(reference)):
            entry = _describe(version, entry)
    except (DamagedError, NotFoundError, StorageError):
        return Entry(str(reference), "unreadable")  # With no stamp, it is tried again next time.
    if marker is None:
        return entry if version else None
    state = "withdrawn" if version else "erased"
    return replace(entry, state=state, withdrawn_at=marker.withdrawn_at, reason=marker.reason)


def _describe(version: Version, entry: Entry) -> Entry:
    verdict = read_verdict(version.folder)
    entry = replace(
        entry,
        state="passed" if verdict and verdict.passed else "unchecked",
        examples=sum(version.sizes.values()),
        num_bytes=sum(split.num_bytes for split in version.info.splits.values()),
        accepted=", ".join(verdict.accepted if verdict else ()),
        quick=bool(verdict and not verdict.deep and _was_quick(version)),
    )
    with (
        suppress(NotFoundError),
        documents.parsing(version.read(PROVENANCE), f"{version.folder}/{PROVENANCE}") as origin,
    ):
        run = origin.get("flow_run") or {}
        return replace(
            entry,
            published_at=typed(origin["published_at"], str),
            parents=", ".join(parent["dataset"] for parent in origin.get("parents", ())),
            flow_run=str(run.get("id") or ""),
        )
    return entry


def _was_quick(version: Version) -> bool:
    """Ask the report, since the verdict does not say whether there were media to decode."""
    name = f"{QUALITY}/report.json"
    with suppress(NotFoundError), documents.parsing(version.read(name), name) as report:
        return report.get("quick") is True
    return False


def _folders(children: list[str]) -> list[str]:
    return [child[:-1] for child in children if child.endswith("/")]


def _order(entry: Entry) -> tuple[str, list[int]]:
    name, _, number = entry.dataset.partition(":")
    return name, [-part for part in version_order(number)]


def _ignore(amount: int) -> None:
    """Count no progress."""
