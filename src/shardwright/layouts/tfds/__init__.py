"""TFDS builders as datasets. A builder runs in its own process: only `subprocess/` imports TFDS."""

from collections.abc import Mapping
from typing import Any

from shardwright import installed
from shardwright.definition import Dataset
from shardwright.layouts.tfds.dataset import BuilderDataset
from shardwright.layouts.tfds.messages import BuilderSpec


def resolve(text: str, options: Mapping[str, Any]) -> Dataset:
    """Make the definition for `tfds:name` or `/path/file.py`, plus any `[/config][:version]`."""
    spec = BuilderSpec.parse(text, options)
    installed.require_extra("tfds", f"The TFDS builder {text}")
    return BuilderDataset(spec, options)
