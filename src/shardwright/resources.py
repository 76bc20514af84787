"""The memory and cores that this process may use, within its container's or job's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
# The limit, the usage, and the part of the usage that is only file cache: in cgroup v2, then v1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
# The files that hold the CPU quota and its period: in cgroup v2, then v1.
_CPU_FILES = (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])


def total_memory() -> int:
    """Give the machine's memory, or this process's limit if that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _cgroups("memory"):
        for limit, _, _ in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # The other cgroup version, or "max".
                limits.append(int((group / limit).read_text()))
    return min(limits)


def free_memory() -> int:
    """Give how much more memory this process can take."""
    import psutil

    free = [int(psutil.virtual_memory().available)]
    for group in _cgroups("memory"):
        for limit, usage, cache in _MEMORY_FILES:
            with suppress(OSError, ValueError, KeyError):
                left = int((group / limit).read_text()) - int((group / usage).read_text())
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                free.append(left + int(counts[cache]))
    return max(min(free), 0)


def usable_cores() -> int:
    """Count the cores that this process may run on, up to its CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for group in _cgroups("cpu"):
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                if quota > 0:
                    limits.append(math.ceil(quota / period))
    return min(limits)


def _cgroups(controller: str) -> Iterator[Path]:
    """List this process's cgroup folders and their parents, since each may set a limit."""
    with suppress(OSError):  # Only Linux has cgroups.
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):  # v2 names none.
                own = Path(path.lstrip("/"))
                yield from (_CGROUP_ROOT / controllers / each for each in (own, *own.parents))
