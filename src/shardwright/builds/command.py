"""Noting how a dataset was asked for, so that its report can give the command that mends it."""

import os
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from shardwright import settings
from shardwright.builds.job import Job
from shardwright.options import NONE, Options, conceal_options
from shardwright.quality.mend_command import Command
from shardwright.sources.urls import public_url

_PATHS = ("data_dir", "manual_dir", "download_dir", "mirror", "exclude", "publish")
#: The first two are added with the faults. A mended dataset is built whole, and only once.
_LEFT_OUT = ("as_name", "drop", "split", "overwrite", "register_checksums")
_HIDDEN = "..."


def record_command(job: Job) -> None:
    """Keep the command that gives this job, with absolute paths and without secrets."""
    given = job.given or str(job.code_files[0] if job.code_files else job.dataset.name)
    is_path = os.path.exists(given) and not job.is_stock
    words = [settings.location(given) if is_path else public_url(given), *_flags(job)]
    command = Command(words, job.options.as_name, job.is_stock, job.hooks.takes_next_version)
    command.save(job.data_dir, job.dataset.reference)


def _flags(job: Job) -> Iterator[str]:
    for option in fields(Options):
        value, flag = getattr(job.given_options, option.name), f"--{option.name.replace('_', '-')}"
        if option.name in _LEFT_OUT or value == option.default:
            continue
        if isinstance(value, bool):
            yield flag if value else f"--no-{flag[2:]}"
        else:
            yield from (word for text in _texts(job, option.name, value) for word in (flag, text))


def _texts(job: Job, name: str, value: Any) -> list[str]:
    if name == "option":
        shown = conceal_options(value, job.dataset.default_options, job.dataset.public_options)
        plain = conceal_options(value, {}, public=value)
        return [f"{k}={_typed(value[k]) if shown[k] == plain[k] else _HIDDEN}" for k in value]
    values = list(map(str, value if isinstance(value, list | tuple) else [value]))
    if name == "beam_pipeline_options":
        return [_HIDDEN] if values else []
    is_path = name in _PATHS and (name, value) != ("exclude", NONE)
    return [public_url(settings.location(each)) for each in values] if is_path else values


def _typed(value: Any) -> str:
    """Write an option's value as it is typed after `--option NAME=`."""
    if isinstance(value, dict):
        return ",".join(f"{key}:{each}" for key, each in value.items())
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
