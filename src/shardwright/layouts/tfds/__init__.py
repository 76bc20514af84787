"""TFDS builders as datasets. The builder runs in a subprocess; only `inside` imports TFDS."""

import importlib.util
from collections.abc import Mapping
from typing import Any

from shardwright.definition import Dataset
from shardwright.errors import UsageError
from shardwright.layouts.tfds.dataset import BuilderDataset
from shardwright.layouts.tfds.messages import Wanted


def resolve(spec: str, options: Mapping[str, Any]) -> Dataset:
    """`spec` is `tfds:name[/config][:version]` or `/path/file.py[/config][:version]`."""
    wanted = Wanted.parse(spec, options)
    if importlib.util.find_spec("tensorflow_datasets") is None:
        raise UsageError(
            f"{spec} is a TFDS builder, and TFDS is not installed. Install it with "
            "`pip install 'shardwright[tfds]'`."
        )
    return BuilderDataset(wanted, options)
