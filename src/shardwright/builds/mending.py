"""What a job leaves out: `--drop` and `--exclude`, as given or as the last version had them."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from shardwright import quality, settings
from shardwright.definition import BuildHooks
from shardwright.engine import checkpoints
from shardwright.engine.split_config import digest
from shardwright.errors import NotFoundError, SourceError, UsageError
from shardwright.formats import key_list
from shardwright.formats.key_list import Entry
from shardwright.formats.names import Reference
from shardwright.layouts.listing import refuse_special_file
from shardwright.options import NONE, Options
from shardwright.sizes import format_size
from shardwright.stores import store_for
from shardwright.versions.data_dir import memo_folder
from shardwright.versions.manifest import EXCLUDED, Manifest

_LARGEST_LIST = 32 << 20


@dataclass(frozen=True)
class Mending:
    """The faults and the keys to leave out. None means that nothing was said of them."""

    faults: tuple[str, ...] | None = None
    excluded: tuple[Entry, ...] | None = None
    #: Decode every example, and set aside those that fail.
    decodes: bool = False
    #: The version before this one excluded examples too.
    excluded_before: Reference | None = None

    @classmethod
    def of(cls, options: Options, hooks: BuildHooks) -> "Mending":
        """Join what the options and a YAML definition say, and read the lists of keys."""
        faults = _faults(options.drop, hooks.drop)
        given = [] if options.exclude == NONE else [hooks.exclude, options.exclude]
        entries = {entry for file in given if file and file != NONE for entry in _read_list(file)}
        return cls(faults, tuple(sorted(entries)) if options.exclude or hooks.exclude else None)

    def __bool__(self) -> bool:
        return bool(self.reasons)

    @property
    def lacks_keys(self) -> bool:
        """Whether keys were excluded before, and this machine does not know which."""
        return self.excluded is None and self.excluded_before is not None

    @property
    def reasons(self) -> list[str]:
        """What a manifest will count the dropped examples under."""
        return sorted([*(self.faults or ()), *[EXCLUDED] * bool(self.excluded or self.lacks_keys)])

    @cached_property
    def stamp(self) -> str:
        """A hash for the input fingerprint, or "" if nothing is dropped."""
        return digest(self.reasons, list(map(tuple, self.excluded or ()))) if self else ""

    def is_known_of(self, manifest: Manifest | None) -> bool:
        """Tell whether a manifest alone shows this mending. It holds no excluded key."""
        return not self.excluded and self.reasons == list(manifest.dropped if manifest else ())

    def following(self, earlier: Manifest | None, data_dir: str) -> "Mending":
        """Take from an earlier version what was not said, so that no fault comes back unasked."""
        if earlier is None:
            return self
        new = self
        if any(split.undecodable for split in earlier.splits.values()):
            new = replace(new, decodes=True)
        if self.faults is None and earlier.dropped_faults:
            new = replace(new, faults=tuple(earlier.dropped_faults))
            _say_once(f"--drop {','.join(earlier.dropped_faults)}", earlier.reference)
        if EXCLUDED in earlier.dropped:
            new = replace(new, excluded_before=earlier.reference)
            if self.excluded is None:
                new = replace(new, excluded=_recall_keys(data_dir, earlier.reference))
                _say_once("--exclude", earlier.reference)
        return new

    def remember_keys(self, data_dir: str, reference: Reference) -> None:
        """Keep the excluded keys for later runs, outside the version: they are never published."""
        if self.excluded:
            data = json.dumps(self.excluded).encode()
            checkpoints.save(_keys_file(data_dir, reference), {}, data)

    def check_keys_are_known(self) -> None:
        """Refuse to generate examples that would bring excluded ones back."""
        if self.lacks_keys:
            raise UsageError(
                f"{self.excluded_before} was built with --exclude, and its list of keys is not on "
                "this machine. Give the file again, or take those examples back with "
                f"--exclude {NONE}."
            )


def _faults(given: Sequence[str], stated: Sequence[str]) -> tuple[str, ...] | None:
    for names in (_names(given), _names(stated)):
        if NONE in names and len(names) > 1:
            raise UsageError(f"--drop {NONE} drops nothing, so it cannot stand beside a fault.")
    names = _names(given) if NONE in _names(given) else _names([*given, *stated])
    if faults := tuple(sorted(names - {NONE})):
        quality.check_fault_names(faults)
    return faults if names else None


def _names(texts: Sequence[str]) -> set[str]:
    return set(re.findall(r"[^\s,]+", ",".join(texts).lower().replace("-", "_")))


def _read_list(given: str) -> list[Entry]:
    location = settings.location(given)
    refuse_special_file(location)
    if (found := store_for(location).stat(location)) is None:
        raise NotFoundError(
            f"--exclude takes a file of keys, one on each line, and there is no file {location}."
        )
    if found.size > _LARGEST_LIST:
        raise SourceError(
            f"{location} is larger than {format_size(_LARGEST_LIST)}, the limit for a list of "
            "keys. Choose the examples with --drop, or with `where` in a derived dataset."
        )
    return key_list.parse(store_for(location).read(location), location)


def _recall_keys(data_dir: str, reference: Reference) -> tuple[Entry, ...] | None:
    found = checkpoints.load(_keys_file(data_dir, reference))
    return tuple(Entry(*each) for each in json.loads(found[1])) if found else None


def _keys_file(data_dir: str, reference: Reference) -> str:
    return f"{memo_folder(data_dir, reference)}/excluded-{reference.version}"


@lru_cache(maxsize=2)  # Each step of a flow plans again.
def _say_once(flag: str, earlier: Reference) -> None:
    logging.getLogger("shardwright").info(
        "Keeping the %s of %s. To end it, give %s %s.", flag, earlier, flag.split()[0], NONE
    )
