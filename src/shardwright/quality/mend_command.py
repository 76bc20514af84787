"""The command that mends a version: the one that built it, with `--drop`."""

import json
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from shardwright.errors import NotFoundError, StorageError
from shardwright.formats.names import Reference, version_order
from shardwright.options import GateOptions
from shardwright.settings import location
from shardwright.stores import store_for
from shardwright.versions.data_dir import data_dir_of, memo_folder
from shardwright.versions.version import Version


@dataclass(frozen=True)
class Command:
    """How a dataset was last asked for. It holds local paths, and stays outside the version."""

    #: The dataset and the flags, but for `--as` and `--drop`. Secrets are left out.
    words: Sequence[str]
    as_name: str | None = None
    #: A built-in dataset or one of TFDS's catalogue, whose mended copy needs another name.
    is_stock: bool = False
    takes_next_version: bool = False

    def save(self, data_dir: str, reference: Reference) -> None:
        """Keep it for the report, if the data dir can be written to."""
        at, data = _location(data_dir, reference), json.dumps(asdict(self)).encode()
        with suppress(OSError, StorageError):
            if store_for(at).stat(at) is None or store_for(at).read(at) != data:
                store_for(at).write(at, data, durable=False)


def mending_command(
    version: Version,
    faults: Sequence[str],
    *,
    passed: bool,
    public: bool = False,
    gate: GateOptions | None = None,
) -> str:
    """Give the shell command that builds and publishes `version` without these faults.

    `passed` is the gate's verdict, and `gate` its options. A `public` command holds no local path
    or option, and has `DATA` in place of the input; so has one whose build left no record.
    """
    reference, manifest = version.reference, version.manifest
    saved = _saved(version)
    command = saved or Command(["DATA"], reference.name, bool(manifest and manifest.official))
    as_name = command.as_name
    if command.is_stock:
        as_name = f"{reference.name}_mended"
    elif saved and passed and not command.takes_next_version:  # Its number is taken.
        major, minor, _ = version_order(version.info.version)
        as_name = f"{reference.name}:{major}.{minor + 1}.0"
    words = ["DATA"] if public else list(command.words)
    if gate and not public:
        words += [word for at in gate.expectations for word in ("--expectations", location(at))]
        words += [word for name in gate.accept for word in ("--accept", name)]
        words += ["--no-thumbnails"] * (not gate.thumbnails) + ["--quick"] * gate.quick
    words += ["--as", as_name] if as_name else []
    dropped = dict.fromkeys([*(manifest.dropped_faults if manifest else ()), *faults])
    return shlex.join(["shardwright", "prepare", *words, "--drop", ",".join(dropped)])


def _saved(version: Version) -> Command | None:
    if data_dir := data_dir_of(version.folder, version.reference):
        at = _location(data_dir, version.reference)
        with suppress(NotFoundError, ValueError, TypeError):
            return Command(**json.loads(store_for(at).read(at)))
    return None


def _location(data_dir: str, reference: Reference) -> str:
    return f"{memo_folder(data_dir, reference)}/command.json"
