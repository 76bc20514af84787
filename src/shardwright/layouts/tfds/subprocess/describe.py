"""What a builder states, and the files that TFDS would write beside its shards."""

import base64
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds
from google.protobuf import json_format

from shardwright.errors import DefinitionError, ShardwrightError
from shardwright.features import stored
from shardwright.formats import names
from shardwright.layouts.tfds.messages import Description
from shardwright.layouts.tfds.subprocess import load

_OWN_FEATURES = "features.tfds.json"


def description_of(builder: Any) -> Description:
    """Collect what a builder states about itself."""
    if builder.info.features is None:
        raise DefinitionError(f"The `_info` of {builder.name} states no features. Add them.")
    configs = [builder.get_default_builder_config(), *builder.BUILDER_CONFIGS]
    simplified: list[str] = []
    return Description(
        info=builder.info.as_json,
        files=feature_files(builder, simplified),
        configs={c.name: c.description or "" for c in [*configs, builder.builder_config] if c},
        manual_instructions=builder.MANUAL_DOWNLOAD_INSTRUCTIONS or "",
        code_files=load.code_files(type(builder)),
        simplified=simplified,
        writes_own_shards=load.writes_own_shards(type(builder)),
    )


def feature_files(builder: Any, simplified: list[str] | None = None) -> dict[str, str]:
    """Give features.json, label files and the licence as TFDS writes them, in base64.

    A feature of an unknown class is replaced by plain tensors, and its path added to `simplified`.
    """
    simplified = [] if simplified is None else simplified
    with tempfile.TemporaryDirectory() as scratch:
        folder, features = Path(scratch), builder.info.features
        features.save_config(scratch)
        readable = _readable(features, "", simplified)
        if simplified:
            (folder / names.FEATURES).rename(folder / _OWN_FEATURES)
            readable.save_config(scratch)
        if licence := builder.info.redistribution_info.license:
            (folder / "LICENSE").write_bytes(licence.encode())
        return _contents(folder)


def all_files(builder: Any, shards: tuple[str, ...] = ()) -> dict[str, str]:
    """Give the feature files, the metadata, and whatever else the builder put in its folder."""
    if builder.info.metadata is not None:
        builder.info.metadata.save_metadata(builder.data_dir)
    files = _contents(Path(builder.data_dir), shards) | feature_files(builder)
    return {n: text for n, text in files.items() if n not in (names.DATASET_INFO, names.MANIFEST)}


def _contents(folder: Path, shards: tuple[str, ...] = ()) -> dict[str, str]:
    """Read the files of a folder, but for shards and the indexes that are named after them."""
    return {
        file.relative_to(folder).as_posix(): base64.b64encode(file.read_bytes()).decode()
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not file.name.startswith(shards)
    }


def _readable(feature: Any, path: str, simplified: list[str]) -> Any:
    """Convert a feature to one that Shardwright can read and that has the same records."""
    kind = type(feature)
    if kind is tfds.features.FeaturesDict:
        return kind({n: _readable(f, f"{path}/{n}", simplified) for n, f in feature.items()})
    if kind in (tfds.features.Sequence, tfds.features.Dataset):
        return kind(_readable(feature.feature, path, simplified), length=feature._length)
    if _is_known(feature):
        return feature
    simplified.append(path[1:] or "the example")
    return _tensors(feature.get_serialized_info())


def _is_known(feature: Any) -> bool:
    if getattr(feature, "encoder", None):  # Text that is stored as token numbers.
        return False
    try:
        stored.from_json(json.loads(json_format.MessageToJson(feature.to_proto())))
    except (ShardwrightError, LookupError, TypeError, ValueError):
        return False
    return True


def _tensors(stored_as: Any) -> Any:
    if isinstance(stored_as, Mapping):
        return tfds.features.FeaturesDict({n: _tensors(part) for n, part in stored_as.items()})
    depth, shape = stored_as.sequence_rank, tuple(stored_as.shape)
    feature = tfds.features.Tensor(shape=shape[depth:], dtype=stored_as.np_dtype)
    for length in reversed(shape[:depth]):
        feature = tfds.features.Sequence(feature, length=length)
    return feature
