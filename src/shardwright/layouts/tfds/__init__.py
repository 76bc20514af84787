"""TFDS builders as datasets. A builder runs in its own process: only `subprocess/` imports TFDS."""

import importlib.util
from collections.abc import Mapping
from typing import Any

from shardwright.definition import Dataset
from shardwright.errors import UsageError
from shardwright.layouts.tfds.dataset import BuilderDataset
from shardwright.layouts.tfds.messages import BuilderSpec


def resolve(text: str, options: Mapping[str, Any]) -> Dataset:
    """Make the definition for `tfds:name` or `/path/file.py`, plus any `[/config][:version]`."""
    spec = BuilderSpec.parse(text, options)
    if importlib.util.find_spec("tensorflow_datasets") is None:
        raise UsageError(
            f"{text} is a TFDS builder, and TFDS is not installed. Install it with "
            "`pip install 'shardwright[tfds]'`."
        )
    return BuilderDataset(spec, options)
