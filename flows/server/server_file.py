"""How `shardwright prepare` finds the server of a `shardwright serve` on the same machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from shardwright.errors import ShardwrightError
from shardwright.flows.server.process import prefect_home
from shardwright.formats import documents

FORMAT_VERSION = 1


@contextmanager
def announcing(address: str) -> Iterator[None]:
    document = {
        "format_version": FORMAT_VERSION,
        "address": address,
        "pid": os.getpid(),
        "started": psutil.Process().create_time(),
    }
    _file().parent.mkdir(parents=True, exist_ok=True)
    _file().write_bytes(documents.dump(document))
    try:
        yield
    finally:
        _file().unlink(missing_ok=True)


def announced() -> str | None:
    """The address, unless the process that gave it was killed and the port may be another's."""
    with (
        suppress(OSError, ShardwrightError, psutil.Error),
        documents.parsing(_file().read_bytes(), "", newest_format=FORMAT_VERSION) as document,
    ):
        if abs(psutil.Process(document["pid"]).create_time() - document["started"]) < 2:
            return str(document["address"])
    return None


def _file() -> Path:
    return prefect_home() / "shardwright-server.json"
