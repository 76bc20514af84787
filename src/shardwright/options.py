"""Each option, stated once with its help. Flags and flow parameters are made from these fields."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any, Self

from shardwright.errors import brief

#: As a value of `--drop` or `--exclude`, it ends what an earlier version began.
NONE = "none"

_DIGEST = re.compile("scrypt:[0-9a-f]{32}")


def _option(default: Any, text: str, metavar: str = "", *, flag: str = "", **more: Any) -> Any:
    """Declare an option. `flag` is its spelling on the command line, if not made from its name."""
    stated = {"default_factory": dict} if default == {} else {"default": default}
    return field(**stated, **more, metadata={"help": text, "metavar": metavar, "flag": flag})


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    """Options that travel together."""

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> Self:
        """Pick this group's options out of `parameters`. None means the default."""
        given = {}
        for each in fields(cls):
            if (value := parameters.get(each.name)) is not None:
                is_list = each.type == Sequence[str]
                given[each.name] = (value,) if is_list and isinstance(value, str) else value
        return cls(**given)


@dataclass(frozen=True, kw_only=True)
class Options(OptionGroup):
    """What a build can be asked for."""

    data_dir: str | None = _option(
        None,
        "Where datasets are kept. [default: $SHARDWRIGHT_DATA_DIR, $TFDS_DATA_DIR or "
        "~/tensorflow_datasets]",
        "DIR",
    )
    manual_dir: str | None = _option(
        None, "Where the files are that you supply. [default: <download-dir>/manual]", "DIR"
    )
    download_dir: str | None = _option(
        None, "The download cache. [default: <data-dir>/downloads]", "DIR"
    )
    mirror: Sequence[str] = _option(
        (), "A place to search by file name before a source's own URL.", "URL|DIR", repr=False
    )
    offline: bool = _option(False, "Download nothing.")
    split: Sequence[str] = _option(
        (), "Build only this, such as validation or 'train[:1%]'. No slice is published.", "SPLIT"
    )
    max_examples_per_split: int | None = _option(
        None, "Keep the first N examples of each split, for a trial that is not published.", "N"
    )
    as_name: str | None = _option(
        None, "Build your own sources under this name.", "NAME[:VERSION]", flag="--as"
    )
    option: Mapping[str, Any] = _option({}, "An option of the definition.", "NAME=VALUE")
    drop: Sequence[str] = _option(
        (),
        "Leave out the examples that have these faults, such as leaks,duplicates,blank.",
        "FAULT,...",
    )
    exclude: str | None = _option(
        None, "Leave out the examples whose keys this file lists, one on each line.", "FILE"
    )
    file_format: str | None = _option(
        None, "tfrecord (the default), array_record or parquet.", "FORMAT"
    )
    num_shards: int | None = _option(None, "Shards for each split, in place of TFDS's rule.", "N")
    max_shard_size_mb: int | None = _option(
        None, "The size limit in TFDS's rule, in MiB. [default: 1024]", "N"
    )
    workers: int | None = _option(
        None, "Worker processes. [default: one for each core, as memory allows]", "N"
    )
    memory: str | None = _option(
        None, "The memory budget over all processes, such as 4GB. [default: half of RAM]", "SIZE"
    )
    executor: str = _option("local", "local (the default) or beam.", "NAME")
    beam_pipeline_options: Sequence[str] = _option(
        (), "Beam's own options, as '--runner=...' or 'runner=...'.", "OPTIONS", repr=False
    )
    deep: bool = _option(
        False, "Decode all media while building, and in the gate even for official files."
    )
    spill_all: bool = _option(False, "Read sources in order, once: for disks that seek badly.")
    publish: str | None = _option(
        None,
        "The bucket (gs://bucket/prefix or a folder) to publish to, to measure drift from, and to "
        "take a ready version from. [default: $SHARDWRIGHT_BUCKET or <data-dir>/.bucket]",
        "ROOT",
    )
    try_gcs: bool = _option(True, "Take a version that the bucket has, in place of building it.")
    overwrite: bool = _option(False, "Build again, and replace what is there.")
    register_checksums: bool = _option(False, "Pin a definition's files as they are.")


@dataclass(frozen=True, kw_only=True)
class GateOptions(OptionGroup):
    """What a validation can be asked for."""

    expectations: Sequence[str] = _option(
        (), "A Great Expectations suite in YAML, applied on top of the built-in ones.", "FILE"
    )
    accept: Sequence[str] = _option(
        (),
        "Let this expectation through although it fails, for this version only.",
        "NAME[@VERSION]",
    )
    quick: bool = _option(False, "Do not decode every picture, sound and video in the gate.")
    thumbnails: bool = _option(True, "Show pictures and texts in the report.")
    data_docs: str | None = _option(None, "Also write Great Expectations' Data Docs there.", "DIR")


def dated_acceptances(given: Any) -> list[str]:
    """Check an `accept` entry of a file, which outlives a version and so must name one.

    Raises ValueError, for the reader of the file to add its line to.
    """
    entries = given if isinstance(given, list | tuple) else [given]
    for entry in entries:
        if not isinstance(entry, str) or not re.fullmatch(r".+@\s*\d+\.\d+\.\d+\s*", entry):
            raise ValueError(
                f"{brief(entry)} would hold for every later version too. Write NAME@VERSION, as "
                "in no_lost_class@2.0.0"
            )
    return list(entries)


def conceal_options(
    values: Mapping[str, Any], defaults: Mapping[str, Any], public: Collection[str] = ()
) -> dict[str, Any]:
    """Give a definition's options as JSON values that are safe to store, show and publish.

    Free text may be a secret, so it becomes a digest unless it is the default or its option is
    in `public`. A digest stays as it is.
    """
    shown, plain_defaults = json.loads(json.dumps([dict(values), dict(defaults)], default=str))
    for name, value in shown.items():
        if name not in public and is_free_text(value) and value != plain_defaults.get(name):
            shown[name] = _digest(name, json.dumps(value, sort_keys=True))
    return dict(shown)


def is_free_text(value: Any) -> bool:
    """Tell whether a JSON value holds any text, other than a digest from `conceal_options`."""
    if isinstance(value, list):
        return any(map(is_free_text, value))
    return isinstance(value, str | dict) and bool(value) and not _DIGEST.fullmatch(str(value))


@lru_cache(maxsize=64)
def _digest(name: str, text: str) -> str:
    """Hash slowly, so that a short password is costly to find by trying."""
    key = hashlib.scrypt(text.encode(), salt=name.encode(), n=1 << 14, r=8, p=1, dklen=16)
    return f"scrypt:{key.hex()}"
