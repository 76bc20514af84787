"""Refusing a batch that memory cannot hold, before the system ends the process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from shardwright.errors import UsageError
from shardwright.sizes import format_size

_CGROUPS = Path("/sys/fs/cgroup")
# The limit, the use, and the part of the use that is only file cache: in version 2, then 1.
_CGROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def check_fits(size: int, what: str) -> None:
    if size > (free := available()):
        raise UsageError(
            f"{what} needs about {format_size(size)} of memory, and {format_size(free)} is free. "
            "Use a smaller batch_size, a slice such as train[:10%], or fewer features."
        )


def available() -> int:
    import psutil

    return max(min([int(psutil.virtual_memory().available), *_left_in_container()]), 0)


def _left_in_container() -> Iterator[int]:
    for folder, limit, used, cached in _CGROUP_FILES:
        with suppress(OSError, ValueError, KeyError):
            group = _CGROUPS / folder
            counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
            left = int((group / limit).read_text()) - int((group / used).read_text())
            yield left + int(counts[cached])
