"""quality/verdict.json: whether the gate passed, and for which bytes."""

from dataclasses import asdict, dataclass

from shardwright.errors import NotFoundError
from shardwright.formats import documents, names
from shardwright.stores import store_for
from shardwright.versions.manifest import Manifest
from shardwright.versions.version import Version

FORMAT_VERSION = 1
VERDICT = f"{names.QUALITY}/verdict.json"


@dataclass(frozen=True)
class Verdict:
    """Whether the gate passed one content."""

    passed: bool
    #: The manifest's fingerprint when the gate ran. The verdict holds for no other.
    fingerprint: str


def write_verdict(folder: str, passed: bool, examined: Manifest | None = None) -> Verdict:
    """Record the verdict on `examined`, the manifest that the gate saw, or on the present one."""
    manifest = examined or Version(folder).manifest
    if manifest is None:
        raise NotFoundError(f"{folder} has no {names.MANIFEST}, which a verdict refers to.")
    verdict = Verdict(bool(passed), manifest.fingerprint())
    document = {"format_version": FORMAT_VERSION, **asdict(verdict)}
    store_for(folder).write(f"{folder}/{VERDICT}", documents.dump(document))
    return verdict


def read_verdict(folder: str) -> Verdict | None:
    """Read the verdict, or None when the gate has not run."""
    location = f"{folder}/{VERDICT}"
    try:
        data = store_for(location).read(location)
    except NotFoundError:
        return None
    with documents.parsing(data, location, newest_format=FORMAT_VERSION) as document:
        return Verdict(document["passed"] is True, str(document["fingerprint"]))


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
