"""Keep each file in the split that an earlier version gave it, also after it is renamed.

Fractions split by a hash of the key, which is a path. Without this, renaming a folder would put
old training examples into the test split.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, Protocol, Self, TypeVar

from shardwright import settings
from shardwright.definition import Unit
from shardwright.engine import checkpoints
from shardwright.engine.assets import Assets
from shardwright.engine.split_config import digest
from shardwright.errors import NotFoundError, SetAside, Skip, StorageError
from shardwright.features.base import Context, MisfitError
from shardwright.features.containers import as_feature
from shardwright.features.encoder import Encoder, hashes
from shardwright.features.media.content import read_all
from shardwright.formats import names
from shardwright.formats.sharding import key_text
from shardwright.layouts import splitting
from shardwright.layouts.base import Contents
from shardwright.stores import store_for
from shardwright.versions.version import Version

_THREADS = 8
_BATCH = 64


class Examples(Protocol):
    """A layout's examples by split, as `FileUnits` holds them."""

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of examples in each split."""

    def keys(self) -> Iterator[tuple[str, str]]:
        """Give the key and the split of each example."""

    def moved(self, moves: Mapping[str, str]) -> Self:
        """Give a copy in which some keys are in other splits."""


_E = TypeVar("_E", bound=Examples)


def with_kept_splits(
    files: _E,
    fractions: Mapping[str, float] | None,
    contents_of: Callable[[_E], Contents],
) -> Contents:
    """Give `contents_of(files)`, able to follow an earlier version if split by `fractions`."""
    contents = contents_of(files)
    if not fractions:
        return contents

    def keeping_splits_of(version: Version) -> Contents | None:
        # Other fractions ask for other splits. The gate then judges what has moved.
        options = version.manifest.settings.get("options", {}) if version.manifest else {}
        if options.get("splits") != fractions:
            return None
        if not (moves := _cached_moves(files, contents, version)):
            return None
        moved = files.moved(moves)
        splitting.refuse_empty(moved.counts, fractions)
        return contents_of(moved)

    return contents._replace(keeping_splits_of=keeping_splits_of)


def _cached_moves(files: Examples, contents: Contents, version: Version) -> dict[str, str]:
    """Keep the answer, since loading Arrow would double the time of a run with nothing to do."""
    location = f"{settings.cache_dir()}/splits/{digest(version.folder)}"
    about = digest(version.manifest_bytes, contents.stamp())
    with suppress(OSError):
        if (kept := checkpoints.load(location)) and kept[0]["about"] == about:
            return dict(kept[0]["moves"])
    moves = _moves(files, contents, version)
    with suppress(OSError, StorageError):
        checkpoints.save(location, {"about": about, "moves": moves})
    return moves


def _moves(files: Examples, contents: Contents, version: Version) -> dict[str, str]:
    """Give the earlier split of each key for which the fractions now give another."""
    now, earlier = dict(files.keys()), _read_profiles(version)
    kept = {key: earlier[text][0] for key in now if (text := key_text(key)) in earlier}
    # Unless a key is gone, nothing was renamed, and no file need be read.
    if len(kept) < len(earlier):
        by_content = {content: (split, text) for text, (split, content) in earlier.items()}
        found = _matches(contents, now.keys() - kept.keys(), by_content)
        in_use = set(map(key_text, kept))
        if any(text in in_use for _, text in found.values()):
            # An old name has gone to another file, as when files are numbered anew.
            for key, (split, text) in _matches(contents, kept.keys(), by_content).items():
                if earlier[key_text(key)][1] != earlier[text][1]:
                    kept[key] = split
        kept |= {key: split for key, (split, _) in found.items()}
    return {key: split for key, split in kept.items() if split != now[key]}


def _read_profiles(version: Version) -> dict[str, tuple[str, int]]:
    """Read the split and the content hash of each key."""
    import pyarrow.parquet as pq

    found = {}
    # Training comes last, so that of two equal files it is the one that counts.
    for split in reversed(splitting.in_usual_order(version.info.splits)):
        location = f"{version.folder}/{names.profile_name(split)}"
        with suppress(NotFoundError), store_for(location).open(location) as file:
            table = pq.ParquetFile(file).read(["key", "content_hash"], use_threads=False)
            for key, content in zip(*table.to_pydict().values(), strict=True):
                found[key] = split, content
    return found


def _matches(
    contents: Contents, keys: Collection[str], by_content: Mapping[int, tuple[str, str]]
) -> dict[str, tuple[str, str]]:
    """Read the files of some keys, and look each up by its content."""
    encoder = Encoder(as_feature(contents.features), contents.supervised_keys)
    items, found = _items(contents, keys), {}
    with ThreadPoolExecutor(_THREADS) as pool:
        while batch := list(islice(items, _BATCH)):
            for key, content in pool.map(partial(_content_hash, encoder), batch):
                if content is not None and content in by_content:
                    found[key] = by_content[content]
    return found


def _items(contents: Contents, keys: Collection[str]) -> Iterator[tuple[Any, Unit, Any]]:
    for units in contents.units.values() if keys else ():
        for unit in units:
            for key, item in unit.items():
                if key in keys and not isinstance(item, SetAside | Skip):
                    yield key, unit, item


def _content_hash(encoder: Encoder, entry: tuple[str, Unit, Any]) -> tuple[str, int | None]:
    """Hash an example as a build does, which is after any repair."""
    key, unit, item = entry
    try:
        example = unit.example(item) if unit.example else item
        record = encoder.encode(example, Context(Assets(None).store))
    except (SetAside, Skip, MisfitError):
        return key, None
    record.parts[:] = map(read_all, record.parts)
    return key, hashes(record, b"")[0]
