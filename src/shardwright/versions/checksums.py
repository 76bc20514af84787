"""quality/checksums.json: the checksum that a bucket stated for each file when it was verified.

A copy on the server that has this checksum need not be downloaded to be checked. The entries go by
the hash of the content, so none can be out of date. The file is a cache, and is never published.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

from shardwright.errors import DamagedError, NotFoundError
from shardwright.formats import documents, names
from shardwright.formats.documents import typed
from shardwright.progress import BYTES, Progress
from shardwright.stores import store_for
from shardwright.stores.cluster import cluster_for
from shardwright.stores.hashing import FileRecord
from shardwright.stores.transfer import hash_all
from shardwright.versions.version import Version

FORMAT_VERSION = 1
CHECKSUMS = f"{names.QUALITY}/checksums.json"


def recording(version: Version, verify: Callable[[], list[str]]) -> list[str]:
    """List a version's problems with `verify`. If it has none, record its files' checksums."""
    before = store_for(version.folder).checksums(version.folder)
    problems = verify()
    if before and not problems and version.manifest:
        found = _unchanged(version.folder, before, version.manifest.all_files())
        document = documents.dump({"format_version": FORMAT_VERSION, "checksums": found})
        store_for(version.folder).write(f"{version.folder}/{CHECKSUMS}", document)
    return problems


def checksums_of(version: Version, progress: Progress) -> dict[str, str]:
    """Give the checksum of verified content, by its hash. A cluster finds those not on record."""
    folder, known, store = version.folder, {}, store_for(version.folder)
    with (
        suppress(NotFoundError, DamagedError),
        documents.parsing(version.read(CHECKSUMS), CHECKSUMS) as document,
    ):
        if document["format_version"] == FORMAT_VERSION:
            known = typed(document["checksums"], dict)
    files = version.manifest.all_files() if version.manifest else {}
    missing = {name: record for name, record in files.items() if record.xxh128 not in known}
    if missing and cluster_for(folder) and (before := store.checksums(folder)):
        with progress("Verifying", sum(r.size for r in missing.values()), BYTES) as advance:
            hashed = hash_all(folder, missing, advance)
        sound = {name: record for name, record in missing.items() if hashed[name] == record}
        known |= _unchanged(folder, before, sound)
    return dict(known)


def _unchanged(
    folder: str, before: Mapping[str, tuple[int, str]], sound: Mapping[str, FileRecord]
) -> dict[str, str]:
    """Give the checksums of those sound files that were not replaced while they were read."""
    after = store_for(folder).checksums(folder)
    return {
        record.xxh128: after[name][1]
        for name, record in sound.items()
        if name in after and after[name] == before.get(name)
    }
