"""A cache of builders' descriptions, since asking TFDS for one takes seconds.

A description depends only on code, so it is kept in the user's cache folder, not in a data dir.
"""

import os
import sys
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import shardwright
from shardwright import settings
from shardwright.engine import checkpoints
from shardwright.engine.split_config import digest
from shardwright.layouts.tfds.messages import BuilderSpec, Description


def load(spec: BuilderSpec) -> Description | None:
    """Give a builder's cached description, unless its code has changed."""
    with suppress(OSError, TypeError):
        if found := checkpoints.load(_location(spec)):
            description = Description(**found[0]["description"])
            if found[0]["code"] == code_stamp(description):
                return description
    return None


def save(spec: BuilderSpec, description: Description, code: str) -> None:
    """Cache a description, with the hash of the code that gave it."""
    with suppress(OSError):  # It only saves time, and a home folder may be read-only.
        checkpoints.save(_location(spec), {"description": asdict(description), "code": code})


def code_stamp(description: Description) -> str:
    """Hash the builder's own source files."""
    return digest([Path(file).read_bytes() for file in description.code_files])


def tfds_release() -> str:
    """Give the installed version of TFDS, without importing it."""
    for name in ("tensorflow-datasets", "tfds-nightly"):
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(name)
    return ""


def _location(spec: BuilderSpec) -> str:
    search_path = (os.getcwd(), os.environ.get("PYTHONPATH")) if spec.imports else None
    key = digest(spec, search_path, sys.prefix, tfds_release(), shardwright.__version__)
    return f"{settings.cache_dir()}/tfds/{key}"
