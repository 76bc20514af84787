"""Builders' descriptions in the user's cache folder, since asking TFDS for one takes seconds.

They follow from code alone, so they belong to no data dir.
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
from shardwright.layouts.tfds.messages import Description, Wanted


def recall(wanted: Wanted) -> Description | None:
    with suppress(OSError, TypeError):
        if found := checkpoints.load(_location(wanted)):
            description = Description(**found[0]["description"])
            if found[0]["code"] == code_stamp(description):
                return description
    return None


def remember(wanted: Wanted, description: Description, code: str) -> None:
    with suppress(OSError):  # It only saves time, and a home folder may be read-only.
        checkpoints.save(_location(wanted), {"description": asdict(description), "code": code})


def code_stamp(description: Description) -> str:
    return digest([Path(file).read_bytes() for file in description.code_files])


def tfds_release() -> str:
    for name in ("tensorflow-datasets", "tfds-nightly"):
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(name)
    return ""


def _location(wanted: Wanted) -> str:
    search_path = (os.getcwd(), os.environ.get("PYTHONPATH")) if wanted.imports else None
    key = digest(wanted, search_path, sys.prefix, tfds_release(), shardwright.__version__)
    return f"{settings.cache_dir()}/tfds/{key}"
