"""The files that are published beside the data: provenance, card, Croissant and the report."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from shardwright.errors import NotFoundError
from shardwright.formats import documents, names
from shardwright.formats.documents import Json
from shardwright.publisher.card import dataset_card
from shardwright.publisher.croissant import croissant
from shardwright.quality.report import PUBLIC_FOLDER
from shardwright.versions.bucket import Bucket, is_published
from shardwright.versions.feature_table import read_feature_table
from shardwright.versions.manifest import Manifest
from shardwright.versions.verdict import VERDICT
from shardwright.versions.version import Version

FORMAT_VERSION = 1
PROVENANCE = "provenance.json"

#: Those whose release can change the bytes of a build.
_PACKAGES = (
    "shardwright",
    "numpy",
    "pillow",
    "simplejpeg",
    "cykooz-resizer",
    "av",
    "isal",
    "pyarrow",
)


def gather(
    version: Version, manifest: Manifest, bucket: Bucket, given: Mapping[str, Any]
) -> dict[str, bytes]:
    """Make the extra files, by name. `manifest` is the published one; `given` is provenance."""
    files = {VERDICT: version.read(VERDICT)}
    reports = names.QUALITY if is_published(version.folder, version.reference) else PUBLIC_FOLDER
    for name in ("report.html", "report.json"):
        with suppress(NotFoundError):
            files[f"{names.QUALITY}/{name}"] = version.read(f"{reports}/{name}")
    provenance = _provenance(manifest, given)
    features = read_feature_table(version.folder)
    card = dataset_card(version, features, provenance["sources"], bucket, list(files))
    return files | {
        PROVENANCE: documents.dump(provenance),
        "README.md": card.encode(errors="backslashreplace"),
        "croissant.json": documents.dump(croissant(version.info, features, provenance)),
    }


def _provenance(manifest: Manifest, given: Mapping[str, Any]) -> Json:
    return {
        **given,
        "format_version": FORMAT_VERSION,
        "dataset": str(manifest.reference),
        "fingerprint": manifest.fingerprint(),
        "definition": manifest.definition,
        "official_sources": manifest.official,
        "settings": manifest.settings,
        "parents": [parent._asdict() for parent in manifest.parents],
        "sources": _sources(manifest, given.get("sources") or []),
        "published_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version(), **_versions()},
    }


def _sources(manifest: Manifest, later: Any) -> list[Json]:
    """List the manifest's sources, completed by those hashed after the build.

    `later` lists SourceRecords or dicts like them, or maps names to SHA-256.
    """
    if isinstance(later, Mapping):
        later = [{"name": name, "sha256": sha256} for name, sha256 in later.items()]
    records = (source for split in manifest.splits.values() for source in split.sources)
    sources = [asdict(source) for source in dict.fromkeys(records)]
    for entry in later:
        entry = dict(entry) if isinstance(entry, Mapping) else asdict(entry)
        if known := next((source for source in sources if _agree(source, entry)), None):
            known.update({key: value for key, value in entry.items() if not known.get(key)})
        else:
            sources.append(entry)
    return sources


def _agree(one: Json, other: Json) -> bool:
    """Tell whether two records are of one source. Names alone may repeat, in other folders."""
    return all(one[key] == other[key] for key in one if one[key] and other.get(key))


def _versions() -> dict[str, str]:
    found = {}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found
