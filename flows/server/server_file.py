"""How `shardwright prepare` finds the server of a `shardwright serve` on the same machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from prefect.settings import get_current_settings

from shardwright.errors import ShardwrightError
from shardwright.formats import documents

FORMAT_VERSION = 1


@contextmanager
def announce(address: str) -> Iterator[None]:
    """Keep the address of this process's server in a file, for the block."""
    document = {
        "format_version": FORMAT_VERSION,
        "address": address,
        "pid": os.getpid(),
        "started": psutil.Process().create_time(),
    }
    _file().write_bytes(documents.dump(document))
    try:
        yield
    finally:
        _file().unlink(missing_ok=True)


def read_address() -> str | None:
    """Read the announced address, unless its process is gone and the port may be another's."""
    with (
        suppress(OSError, ShardwrightError, psutil.Error),
        documents.parsing(_file().read_bytes(), "", newest_format=FORMAT_VERSION) as document,
    ):
        if abs(psutil.Process(document["pid"]).create_time() - document["started"]) < 2:
            return str(document["address"])
    return None


def _file() -> Path:
    return get_current_settings().home / "shardwright-server.json"
