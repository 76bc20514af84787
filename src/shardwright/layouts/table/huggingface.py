"""The types that Hugging Face's `datasets` states in a Parquet file, beyond Arrow's own."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from shardwright.layouts import classes
from shardwright.layouts.options import column_name
from shardwright.layouts.table.blocks import Meaning

_MEDIA = {"Image": "image", "Audio": "audio", "Video": "video"}
_LISTS = ("List", "LargeList", "Sequence")


def declared_types(metadata: Mapping[bytes, bytes] | None) -> dict[str, Meaning]:
    """Read what each column means from a schema's metadata. What cannot be read says nothing."""
    try:
        features = json.loads((metadata or {})[b"huggingface"])["info"]["features"]
        return {column_name(name): _meaning(feature) for name, feature in features.items()}
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return {}


def _meaning(feature: Any) -> Meaning:
    if isinstance(feature, list):
        return _meaning(feature[0])
    kind = feature.get("_type")
    if not isinstance(kind, str):
        fields = {name: _meaning(field) for name, field in feature.items()}
        return {name: meaning for name, meaning in fields.items() if meaning} or None
    if kind in _LISTS:
        return _meaning(feature["feature"])
    if kind == "ClassLabel":
        return _class_names(feature.get("names") or [])
    return _MEDIA.get(kind)


def _class_names(written: list[Any]) -> tuple[str, ...]:
    """Give names that a label file can hold: where one is empty or repeats, add its number."""
    names = [classes.tidy(str(name)) for name in written]
    counts = Counter(names)
    return tuple(
        name if name and counts[name] == 1 else f"{name} ({number})".lstrip()
        for number, name in enumerate(names)
    )
