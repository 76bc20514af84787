"""Markers that take a version back. They lie beside the versions, in a folder that TFDS ignores."""

from dataclasses import asdict, dataclass, replace

from shardwright.formats import documents, names
from shardwright.formats.names import Reference
from shardwright.stores import read_if_exists, store_for

FORMAT_VERSION = 1
FOLDER = ".withdrawn"


@dataclass(frozen=True)
class Withdrawal:
    """Why and when a version was withdrawn, and the fingerprint of what it held."""

    dataset: str
    reason: str
    withdrawn_at: str
    fingerprint: str | None

    def __str__(self) -> str:
        return f"{self.dataset} was withdrawn on {self.withdrawn_at[:10]}: {self.reason!r}."


def mark_withdrawn(parent: str, withdrawal: Withdrawal) -> None:
    """Create a version's marker under `parent`. One that is there already stays as it is."""
    location = _marker(parent, Reference.parse(withdrawal.dataset))
    document = {"format_version": FORMAT_VERSION, **asdict(withdrawal)}
    if store_for(location).stat(location) is None:
        store_for(location).create(location, documents.dump(document))


def read_withdrawal(parent: str, reference: Reference) -> Withdrawal | None:
    """Read a version's marker, or None if the version is not withdrawn."""
    location = _marker(parent, reference)
    if (data := read_if_exists(location)) is None:
        return None
    with documents.parsing(data, location, newest_format=FORMAT_VERSION) as marker:
        dataset, reason, time = (
            documents.typed(marker[key], str) for key in ("dataset", "reason", "withdrawn_at")
        )
        return Withdrawal(dataset, reason, time, marker["fingerprint"])


def withdrawn_numbers(parent: str, dataset: Reference) -> set[str]:
    """List the withdrawn version numbers of a dataset's config, the erased ones too."""
    folder = f"{parent}/{replace(dataset, version=None).path}/{FOLDER}"
    numbers = (name.removesuffix(".json") for name in store_for(folder).children(folder))
    return set(filter(names.is_version, numbers))


def withdrawal_of_content(parent: str, dataset: Reference, fingerprint: str) -> Withdrawal | None:
    """Find a withdrawn version of the dataset that held this content."""
    numbers = sorted(withdrawn_numbers(parent, dataset))
    found = (read_withdrawal(parent, replace(dataset, version=number)) for number in numbers)
    return next((each for each in found if each and each.fingerprint == fingerprint), None)


def _marker(parent: str, reference: Reference) -> str:
    return f"{parent}/{replace(reference, version=None).path}/{FOLDER}/{reference.version}.json"
