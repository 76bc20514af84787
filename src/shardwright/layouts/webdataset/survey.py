"""What a shard holds. Finding out means reading it through, so the answer is kept."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from shardwright import settings
from shardwright.engine import checkpoints
from shardwright.engine.split_config import digest
from shardwright.errors import SetAside, SourceError, StorageError, brief
from shardwright.features.media.content import size_of
from shardwright.layouts import split_words
from shardwright.layouts.listing import File
from shardwright.layouts.webdataset import fields
from shardwright.layouts.webdataset.samples import samples_of, unpacked
from shardwright.sources import archives
from shardwright.stores import is_remote
from shardwright.stores.cluster import cluster_for_source
from shardwright.stores.span import keeping_files_open

MOST_FIELDS = 256
_FORMAT_VERSION = 1
_THREADS = 8


class Survey(NamedTuple):
    """The samples of one shard, in sum. It holds only what JSON does."""

    is_plain: bool
    num_samples: int
    num_bytes: int
    #: By field: how many samples have it, how many of those cannot be read, and the others' form.
    counts: dict[str, int]
    bad: dict[str, int]
    forms: dict[str, Any]
    #: Each set of fields that a sample has.
    combinations: list[list[str]]
    #: The folders inside it that are named as splits, by the kind of split.
    split_folders: dict[str, str]


def surveys_of(shards: Sequence[File]) -> list[Survey]:
    """Survey shards, whose names are their locations. A cluster, if there is one, reads them."""
    abouts = {shard.name: _about(shard) for shard in shards}
    found = {name: kept for name, about in abouts.items() if (kept := _kept(name, about))}
    new = [name for name in abouts if name not in found]
    with ThreadPoolExecutor(_THREADS) as pool:
        surveys: Iterable[Survey]
        if not all(map(is_remote, new)):
            surveys = map(_survey, new)
        elif new and (cluster := cluster_for_source(new[0])):
            surveys = cluster.map("reading a shard", [partial(_survey, name) for name in new])
        else:
            surveys = pool.map(_survey, new)
        for survey, name in zip(surveys, new, strict=True):
            found[name] = survey
            with suppress(OSError, StorageError):
                checkpoints.save(_kept_at(name), {"about": abouts[name], "survey": survey})
    return [found[shard.name] for shard in shards]


def _about(shard: File) -> list[int]:
    ctime = 0 if is_remote(shard.name) else os.stat(shard.name).st_ctime_ns
    return [_FORMAT_VERSION, shard.size, shard.revision, ctime]


def _kept_at(location: str) -> str:
    return f"{settings.cache_dir()}/shards/{digest(location)}"


def _kept(location: str, about: list[int]) -> Survey | None:
    with suppress(OSError):
        if (found := checkpoints.load(_kept_at(location))) and found[0]["about"] == about:
            return Survey(*found[0]["survey"])
    return None


def _survey(location: str) -> Survey:
    with keeping_files_open():
        return _read(location)


def _read(location: str) -> Survey:
    is_plain = archives.is_random_access(location)
    counts, bad, forms = Counter[str](), Counter[str](), dict[str, Any]()
    combinations: dict[frozenset[str], frozenset[str]] = {}
    seen: dict[str, frozenset[str]] = {}
    num_samples = num_bytes = 0
    # In a bucket, one pass is quicker than a request for each label.
    for key, members in samples_of(location, as_spans=is_plain and not is_remote(location)):
        if not members:
            continue
        names = frozenset(field for field, _ in members)
        if key in seen and not seen[key] & names:
            raise SourceError(
                f"In {location}, the files of the sample {brief(key)} do not lie side by side. "
                "Pack it again in order, as with `tar --sort=name`."
            )
        seen[key] = combinations.setdefault(names, names)
        counts.update(names)
        if len(counts) > MOST_FIELDS:
            raise SourceError(
                f"{location} is no WebDataset shard: its files have more than {MOST_FIELDS} "
                f"endings, such as {brief(members[0][0])}. An ending starts at the first dot."
            )
        num_samples += 1
        for field, content in members:
            num_bytes += size_of(content)
            if (kind := fields.kind_of(field)) in fields.SURVEYED:
                form = fields.BAD
                with suppress(SetAside):
                    form = fields.form_of(kind, unpacked(field, content))
                if form == fields.BAD:
                    bad[field] += 1
                else:
                    forms[field] = fields.merge(kind, forms.get(field), form)
    folders = {folder for key in seen for folder in key.split("/")[:-1]}
    words = ((split_words.find(folder), folder) for folder in sorted(folders))
    splits = {w.role: folder for w, folder in words if w and not (w.rest or w.is_short)}
    listed = sorted(map(sorted, combinations))
    return Survey(is_plain, num_samples, num_bytes, dict(counts), dict(bad), forms, listed, splits)
