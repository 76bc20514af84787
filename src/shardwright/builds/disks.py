"""What each mount must hold, and what it has free."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from shardwright.stores import is_remote


class Need(NamedTuple):
    """Space that a build needs in a folder. A firm need is sure enough to refuse a build for."""

    folder: str
    purpose: str
    size: int
    is_firm: bool = True


@dataclass
class Mount:
    """The needs that fall on one disk."""

    path: str
    free: int
    needs: dict[str, int] = field(default_factory=dict)
    firm: int = 0

    @property
    def needed(self) -> int:
        return sum(self.needs.values())


def nearest_existing(folder: str) -> str:
    """Give the folder, or its nearest parent that exists."""
    folder = os.path.realpath(folder)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return folder


def mount_of(folder: str) -> str:
    """Give the mount point that a folder is, or would be, under."""
    folder = nearest_existing(folder)
    while not os.path.ismount(folder):
        folder = os.path.dirname(folder)
    return folder


def mounts(needs: Iterable[Need]) -> list[Mount]:
    """Add up the needs by disk."""
    found: dict[str, Mount] = {}
    for folder, purpose, size, is_firm in needs:
        if size > 0 and not is_remote(folder):
            path = mount_of(folder)
            free = shutil.disk_usage(nearest_existing(folder)).free
            mount = found.setdefault(path, Mount(path, free))
            mount.needs[purpose] = mount.needs.get(purpose, 0) + size
            mount.firm += size * is_firm
    return list(found.values())
