"""The temporary folder of a builder's process, which is its TMPDIR."""

import shutil
import tempfile
from pathlib import Path

_LINK = "large-folder"


def large_folder(parent: str) -> str:
    """Make a folder in `parent` that is removed with this process's. TMPDIR may be too small."""
    Path(parent).mkdir(parents=True, exist_ok=True)
    folder = tempfile.mkdtemp(prefix=".building-", dir=parent)
    Path(tempfile.gettempdir(), _LINK + Path(folder).name).symlink_to(folder)
    return folder


def remove(scratch: str) -> None:
    """Delete a process's temporary folder, and the large ones that it made."""
    for link in Path(scratch).glob(f"{_LINK}.building-*"):
        shutil.rmtree(link.resolve(), ignore_errors=True)
    shutil.rmtree(scratch, ignore_errors=True)
