"""quality/verdict.json: whether the gate passed, for which bytes, and how they were judged."""

from dataclasses import asdict, dataclass, field
from typing import Any

from shardwright.errors import NotFoundError
from shardwright.formats import documents, names
from shardwright.formats.documents import typed
from shardwright.stores import read_if_exists, store_for
from shardwright.versions.manifest import Manifest
from shardwright.versions.version import Version

FORMAT_VERSION = 2
VERDICT = f"{names.QUALITY}/verdict.json"


@dataclass(frozen=True)
class Verdict:
    """Whether the gate passed one content. Format 1 has only the first two fields."""

    passed: bool
    #: The manifest's fingerprint when the gate ran. The verdict holds for no other.
    fingerprint: str
    #: The `dataset` and `fingerprint` of the published version that drift was measured from.
    compared_with: dict[str, str] | None = None
    #: The file names of the suites that applied.
    suites: list[str] = field(default_factory=list)
    #: The expectations that failed, and were let through.
    accepted: list[str] = field(default_factory=list)
    #: Every picture, sound and video was decoded. False for a quick check.
    deep: bool = False
    thumbnails: bool = True
    format_version: int = FORMAT_VERSION


def write_verdict(
    folder: str, passed: bool, examined: Manifest | None = None, **how: Any
) -> Verdict:
    """Record the verdict on `examined`, the manifest that the gate saw, or on the present one.

    `how` gives the verdict's other fields.
    """
    manifest = examined or Version(folder).manifest
    if manifest is None:
        raise NotFoundError(f"{folder} has no {names.MANIFEST}, which a verdict refers to.")
    verdict = Verdict(bool(passed), manifest.fingerprint(), **how)
    document = {"format_version": FORMAT_VERSION, **asdict(verdict)}
    store_for(folder).write(f"{folder}/{VERDICT}", documents.dump(document))
    return verdict


def read_verdict(folder: str) -> Verdict | None:
    """Read the verdict, or None when the gate has not run."""
    location = f"{folder}/{VERDICT}"
    if (data := read_if_exists(location)) is None:
        return None
    with documents.parsing(data, location, newest_format=FORMAT_VERSION) as document:
        return Verdict(
            passed=document["passed"] is True,
            fingerprint=str(document["fingerprint"]),
            compared_with=document.get("compared_with"),
            suites=[typed(name, str) for name in typed(document.get("suites", []), list)],
            accepted=[typed(name, str) for name in typed(document.get("accepted", []), list)],
            deep=document.get("deep") is True,
            thumbnails=document.get("thumbnails") is True,
            format_version=document["format_version"],
        )


def current_verdict(version: Version) -> Verdict | None:
    """Read the verdict, or None unless the gate has run on the version's present content."""
    verdict, manifest = read_verdict(version.folder), version.manifest
    return (
        verdict if verdict and manifest and verdict.fingerprint == manifest.fingerprint() else None
    )


def is_refused(version: Version) -> bool:
    """Tell whether the gate has failed the version's present content."""
    verdict = read_verdict(version.folder)  # The manifest is larger, and rarely needed.
    return verdict is not None and not verdict.passed and current_verdict(version) is not None
