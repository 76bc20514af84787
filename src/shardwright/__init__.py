"""Prepare, validate, publish and load datasets in the TensorFlow Datasets format."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shardwright import archives as archives
    from shardwright import decode as decode
    from shardwright import features as features
    from shardwright.definition import Dataset as Dataset
    from shardwright.definition import Split as Split
    from shardwright.definition import Unit as Unit
    from shardwright.errors import SetAside as SetAside
    from shardwright.errors import ShardwrightError as ShardwrightError
    from shardwright.errors import Skip as Skip
    from shardwright.formats.splits import even_splits as even_splits
    from shardwright.loader import data_source as data_source
    from shardwright.loader import dataset_info as dataset_info
    from shardwright.loader import load as load
    from shardwright.notebook import as_dataframe as as_dataframe
    from shardwright.notebook import build as build
    from shardwright.notebook import publish as publish
    from shardwright.notebook import validate as validate
    from shardwright.read.mixture import mix as mix
    from shardwright.read.stock_tfds import enable_tfds_try_gcs as enable_tfds_try_gcs
    from shardwright.show import show_examples as show_examples
    from shardwright.sources.source import Download as Download
    from shardwright.sources.source import Manual as Manual
    from shardwright.stores.span import Span as Span

__version__ = "0.2.0"

# Imported on first use, so that `import shardwright` costs next to nothing.
_HOMES = {
    "Dataset": "definition",
    "Download": "sources.source",
    "Manual": "sources.source",
    "SetAside": "errors",
    "ShardwrightError": "errors",
    "Skip": "errors",
    "Span": "stores.span",
    "Split": "definition",
    "Unit": "definition",
    "as_dataframe": "notebook",
    "build": "notebook",
    "data_source": "loader",
    "dataset_info": "loader",
    "enable_tfds_try_gcs": "read.stock_tfds",
    "even_splits": "formats.splits",
    "load": "loader",
    "mix": "read.mixture",
    "publish": "notebook",
    "show_examples": "show",
    "validate": "notebook",
}
_MODULES = ("archives", "decode", "features")

__all__ = sorted([*_HOMES, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES or name == "torch":  # Not in __all__, where it would hide PyTorch itself.
        return importlib.import_module(f"shardwright.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'shardwright' has no attribute {name!r}")
    return getattr(importlib.import_module(f"shardwright.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
