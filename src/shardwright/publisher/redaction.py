"""The published forms of the manifest and the notes, which leave out what is private.

The content fingerprint covers neither, so it stays the same.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any

from shardwright.definition import Dataset
from shardwright.errors import DamagedError
from shardwright.formats import names, profile
from shardwright.options import conceal_options
from shardwright.publisher.staging import StagedFile
from shardwright.quality.public_notes import public_note
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord, hash_file
from shardwright.versions.manifest import Manifest, option_settings
from shardwright.versions.version import Version

#: What release 0.1.0 stored for a user's own data: fractions, and names of columns.
_OWN_DATA_OPTIONS = {"splits", "group"}


@contextmanager
def redacted(
    version: Version, definition: Dataset | None
) -> Iterator[tuple[Manifest, dict[str, StagedFile]]]:
    """Give the manifest to publish, and the files: those that it lists, and itself."""
    local, sources = version.manifest, {}
    assert local
    assert version.manifest_bytes
    splits = dict(local.splits)
    with ExitStack() as stack:
        for split, record in local.splits.items():
            if any(record.notes.values()) and (name := names.notes_name(split)) in record.files:
                copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="shardwright-"))
                _copy_notes(f"{version.folder}/{name}", record.files[name], copy)
                sources[name] = copy.name
                splits[split] = replace(record, files=record.files | {name: hash_file(copy.name)})
        manifest = replace(local, splits=splits, settings=_settings(local.settings, definition))
        files = {
            name: StagedFile(sources.get(name, f"{version.folder}/{name}"), record)
            for name, record in manifest.all_files().items()
        }
        data = version.manifest_bytes if manifest == local else manifest.dump()
        yield manifest, files | {names.MANIFEST: StagedFile.of(data)}


def _copy_notes(location: str, record: FileRecord, copy: IO[bytes]) -> None:
    if hash_file(location) != record:
        raise DamagedError(
            f"{location} changed after it was built. Restore it, "
            "or delete the local build and build again."
        )
    with store_for(location).open(location) as file:
        notes = (public_note(profile.parse_note(line, location)) for line in file)
        copy.writelines(profile.dump_note(note) for note in notes if note)
    copy.flush()


def _settings(settings: dict[str, Any], definition: Dataset | None) -> dict[str, Any]:
    """Conceal the option values that release 0.1.0 stored as they were."""
    options = settings.get("options")
    if not options or "public_options" in settings or options.keys() == _OWN_DATA_OPTIONS:
        return settings
    stated = definition or Dataset
    shown = conceal_options(options, stated.default_options, stated.public_options)
    return settings if shown == options else settings | option_settings(shown)
