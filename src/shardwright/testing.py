"""A test for your own dataset definition."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from shardwright import settings
from shardwright.api import build, data_source
from shardwright.builds import inputs
from shardwright.builds.job import Job
from shardwright.engine.user_errors import wrap_user_errors
from shardwright.errors import DefinitionError, SetAside, Skip, brief
from shardwright.features import ClassLabel, Image, Tensor, dtypes
from shardwright.features.base import Leaf
from shardwright.features.decoder import Decoder
from shardwright.features.encoder import Serialized
from shardwright.formats import example, names
from shardwright.formats.sharding import key_text
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.stores.span import Span
from shardwright.versions.version import Version

__all__ = ["check_definition"]

_BUILD = """
import pickle, sys
from shardwright import api, progress
api.build(*pickle.load(sys.stdin.buffer), progress.silent)
"""


def check_definition(
    dataset: settings.Pathish,
    *,
    manual_dir: settings.Pathish | None = None,
    mirror: Sequence[settings.Pathish] = (),
    as_name: str | None = None,
    option: Mapping[str, Any] | None = None,
    max_examples_per_split: int | None = None,
) -> dict[str, int]:
    """Build a dataset twice in a temporary folder, and give the number of examples by split.

    Raises a ShardwrightError unless its keys are unique, both builds hold the same bytes, and
    each example reads back as it was given. The arguments are those of `shardwright build`.
    """
    name = os.fspath(dataset)
    with tempfile.TemporaryDirectory(prefix="shardwright-check-") as scratch:
        options = Options(
            data_dir=f"{scratch}/first",
            download_dir=settings.download_dir(settings.data_dir()),
            manual_dir=os.fspath(manual_dir) if manual_dir else None,
            mirror=[os.fspath(place) for place in mirror],
            as_name=as_name,
            option=dict(option or {}),
            max_examples_per_split=max_examples_per_split,
            try_gcs=False,
            workers=1,
            deep=True,
        )
        built = build(name, options, silent)
        again = replace(options, data_dir=f"{scratch}/again", workers=2)
        _check_same(built, _build_elsewhere(name, again, built))
        job = Job.create(name, options)
        return {split: _check_round_trip(job, built, split) for split in built.info.splits}


def _build_elsewhere(dataset: str, options: Options, first: Version) -> Version | None:
    """Build in a new process with another hash seed, so that the order of a set shows."""
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    result = subprocess.run(
        [sys.executable, "-P", "-c", _BUILD],
        input=pickle.dumps((dataset, options)),
        env={**os.environ, "PYTHONHASHSEED": seed},
        capture_output=True,
        check=False,
    )
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise DefinitionError(f"{dataset} builds here, but not in a new process: {cause}")
    return Version.at(f"{options.data_dir}/{first.folder.rpartition('/first/')[2]}")


def _check_same(first: Version, second: Version | None) -> None:
    one, other = (b.manifest.all_files() if b and b.manifest else {} for b in (first, second))
    differing = sorted(name for name in one | other if one.get(name) != other.get(name))
    if differing := [name for name in differing if not name.startswith(f"{names.QUALITY}/")]:
        raise DefinitionError(
            f"{first.info.reference} is not deterministic: two builds differ in {differing[0]}. "
            "Look for unseeded random numbers, the time, and the order of a set or a folder."
        )


def _check_round_trip(job: Job, built: Version, split: str) -> int:
    import pyarrow.parquet as pq

    profile = pq.ParquetFile(f"{built.folder}/{names.profile_name(split)}")
    positions = {key: at for at, key in enumerate(profile.read(["key"])["key"].to_pylist())}
    records = data_source(built.folder, split=split, deserialize_method="raw_bytes")
    features = built.features
    decoder = Decoder(features)
    for key, given in _given_examples(job, split, positions):
        loaded = decoder.leaves(example.parse(records[positions[key]]))
        if isinstance(given, Serialized):
            continue
        for slot, put, got in zip(
            features.slots(), features.flatten(given, ""), loaded, strict=True
        ):
            if not _survives(slot.leaf, put, got, len(slot.lengths)):
                raise DefinitionError(
                    f"In the example {brief(key)} of {split}, {slot.path!r} was given as "
                    f"{brief(put)} and reads back as {brief(got)}. A float64 keeps its precision "
                    "only in a Tensor with encoding='bytes'; other values must not change "
                    "between runs."
                )
    return len(positions)


def _given_examples(job: Job, split: str, stored: Mapping[str, int]) -> Iterator[tuple[str, Any]]:
    def located(sources: Mapping[str, Any]) -> dict[str, str]:
        found = inputs.fetch_all(job, sources.values(), silent)
        return {name: found[source] for name, source in sources.items()}

    for pick in inputs.select_units(job, split, located(inputs.sources_of(job, split))):
        unit, files = pick.unit, located(inputs.with_pins(job, pick.unit.sources))
        with wrap_user_errors(f"reading {brief(unit.name)}"):
            for key, item in islice(unit.items(), pick.limit):
                if key_text(key) in stored and not isinstance(item, SetAside | Skip):
                    yield key_text(key), unit.example(item, **files) if unit.example else item


def _survives(leaf: Leaf, put: Any, got: Any, depth: int) -> bool:
    """Tell whether a value reads back as given. Media files and JPEGs need only decode."""
    if depth:
        return len(put) == len(got) and all(
            _survives(leaf, one, other, depth - 1) for one, other in zip(put, got, strict=True)
        )
    if put is None or got is None:
        return put is got
    if isinstance(leaf, ClassLabel):
        put = put.decode() if isinstance(put, bytes) else put
        return bool(got == (leaf.str2int(put) if isinstance(put, str) else put))
    if isinstance(leaf, Image) and isinstance(put, np.ndarray) and leaf.encoding_format != "jpeg":
        return np.array_equal(put.ravel(), got.ravel(), equal_nan=put.dtype.kind == "f")
    if not isinstance(leaf, Tensor) or leaf.json_key == "audio":
        return True
    if isinstance(put, Span):
        return bool(put.read() == got)
    if leaf.dtype == dtypes.STRING:
        texts = map(dtypes.as_bytes, np.asarray(put, object).flat if leaf.shape else [put])
        return list(texts) == (list(got.flat) if leaf.shape else [got])
    expected = dtypes.as_numbers(put, leaf.dtype).ravel()
    return np.array_equal(expected, np.ravel(got), equal_nan=leaf.dtype.kind == "f")
