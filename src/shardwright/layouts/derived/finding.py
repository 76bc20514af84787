"""Which version a parent stands for: the newest that passed the gate and is not withdrawn."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import replace

from shardwright.errors import GateError, NotFoundError, UsageError, WithdrawnError
from shardwright.formats.names import Reference, version_order
from shardwright.layouts.derived.options import Wanted
from shardwright.stores import is_remote
from shardwright.versions.bucket import Bucket
from shardwright.versions.data_dir import incomplete_dir
from shardwright.versions.finder import default_config, find_version
from shardwright.versions.history import History
from shardwright.versions.verdict import current_verdict, is_refused
from shardwright.versions.version import Version
from shardwright.versions.withdrawal import read_withdrawal


def find_parent(wanted: Wanted, data_dir: str, bucket: Bucket | None, notes: list[str]) -> Version:
    """Find a parent by its name in the data dir and the bucket, or else by its folder."""
    with suppress(_NoSuchDatasetError):
        return _newest(_reference(wanted.text), data_dir, bucket, notes)
    location = wanted.location
    if version := Version.at(location):
        check_stands(version, bucket)
        return version
    # The folder of a dataset or of its config, which holds the versions.
    place, _, last = location.rpartition("/")
    if named := re.fullmatch(r"([^:]+)(?::([\d*]+\.[\d*]+\.[\d*]+))?", last):
        with suppress(_NoSuchDatasetError):
            return _newest(Reference(named[1], None, named[2]), place, None, notes)
    if os.path.exists(location):
        raise NotFoundError(
            f"{location} holds no finished version, so it cannot be a parent. Prepare it first "
            f"with `shardwright prepare {shlex.quote(location)}`, then derive from its name."
        )
    places = f"in {data_dir}" + (f" or in {bucket}" if bucket else "")
    is_path = is_remote(location) or wanted.text.startswith(("/", ".", "~"))
    raise NotFoundError(
        f"There is no version of the parent {wanted.text} {'there' if is_path else places}. "
        "Prepare it first, or give its folder or URL; `shardwright list` shows what there is."
    )


def check_stands(version: Version, bucket: Bucket | None) -> None:
    """Refuse a parent that was withdrawn, or that failed the gate."""
    if withdrawal := version.withdrawal or (
        bucket and read_withdrawal(bucket.datasets, version.reference)
    ):
        raise WithdrawnError(f"The parent {withdrawal} Derive from another version.")
    if is_refused(version):
        raise GateError(
            f"The parent {version.reference} failed the quality gate: see {version.folder}"
            "/quality/report.html. Mend it or accept its failures, or derive from another version."
        )


class _NoSuchDatasetError(Exception):
    """No version was ever there, so the text may mean something else."""


def _reference(text: str) -> Reference:
    try:
        return Reference.parse(text.removeprefix("tfds:"))
    except UsageError:
        raise _NoSuchDatasetError from None


def _newest(wanted: Reference, place: str, bucket: Bucket | None, notes: list[str]) -> Version:
    places = [place, *([bucket.datasets] if bucket else [])]
    history = History.read(place, bucket, _with_config(wanted, places))
    known = {*history.built, *history.published, *history.withdrawn}
    numbers = sorted(filter(wanted.accepts, known), key=version_order, reverse=True)
    if not numbers:
        raise _NoSuchDatasetError
    unchecked = []
    for number in (each for each in numbers if each not in history.withdrawn):
        here, there = history.built.get(number), history.published.get(number)
        if there:
            is_same = here and here.manifest and not history.is_outrun(number)
            is_whole = here and here.sizes == there.sizes
            here = here if is_same and is_whole else there
        assert here
        if there or ((verdict := current_verdict(here)) and verdict.passed):
            if number != numbers[0]:
                notes.append(f"{numbers[0]} is passed over: it has not passed, or is withdrawn")
            return here
        if not is_refused(here):
            unchecked.append(here)
    if unchecked:
        notes.append(f"{unchecked[0].reference} has not been through the quality gate")
        return unchecked[0]
    newest = replace(history.dataset, version=numbers[0])
    for each in (*places, incomplete_dir(place)):
        if withdrawal := read_withdrawal(each, newest):
            raise WithdrawnError(f"The parent {withdrawal} Derive from another version.")
    check_stands(history.built[numbers[0]], bucket)
    return history.built[numbers[0]]


def _with_config(wanted: Reference, places: list[str]) -> Reference:
    """Add the config that a reader would get for the name alone."""
    for place in () if wanted.config else places:
        if found := find_version(place, wanted):
            is_bare = found.folder.rpartition("/")[0].endswith(f"{place}/{wanted.name}")
            return wanted if is_bare else replace(wanted, config=found.reference.config)
    defaults = (default_config(place, wanted.name) for place in places)
    return replace(wanted, config=wanted.config or next(filter(None, defaults), None))
