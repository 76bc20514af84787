"""Every error a user can meet. Each holds only its message, so it crosses processes intact."""

import errno
import reprlib
from typing import Any


class ShardwrightError(Exception):
    """A failure that names its cause and its fix. Trying again unchanged will not help."""

    exit_status = 1


class TransientError(ShardwrightError):
    """A failure that may pass by itself. This is the only kind that is retried."""


class UsageError(ShardwrightError, ValueError):
    """An argument, option or setting is wrong."""

    exit_status = 2


class NotInstalledError(ShardwrightError, ImportError):
    """What was asked for needs an extra, or the full distribution in place of the reader."""

    exit_status = 2


class DefinitionError(ShardwrightError):
    """A dataset definition is wrong, or gave examples that do not fit it."""


class SourceError(ShardwrightError):
    """A source file is missing, damaged or not the one expected."""


class StorageError(ShardwrightError):
    """A folder or bucket cannot be used, or refuses what was asked of it."""


class NotFoundError(ShardwrightError):
    """There is no such dataset, config, version or stored file."""


class DamagedError(ShardwrightError):
    """Stored bytes are not what their format or their checksum says."""


class GateError(ShardwrightError):
    """The quality gate refused the dataset."""

    exit_status = 3


class VersionTakenError(StorageError):
    """A version's number belongs to other content."""


class WithdrawnError(StorageError):
    """A version, or its content, was withdrawn and is not built or published again."""


class SetAside(ShardwrightError):
    """Raise or yield this in place of a bad example: it is reported, and the build goes on."""


class Skip(ShardwrightError):
    """Raise or yield this for an input that is no example, such as a README in an archive."""


class _Brief(reprlib.Repr):
    def repr_bytes(self, value: bytes, level: int) -> str:
        return repr(value) if len(value) <= 40 else f"{value[:24]!r}... ({len(value):,} bytes)"

    def repr_ndarray(self, value: Any, level: int) -> str:
        return f"an array of {value.dtype} with shape {value.shape}"


_BRIEF = _Brief()
_BRIEF.maxstring = _BRIEF.maxother = 160
_BRIEF.maxlevel = 2


def brief(value: object) -> str:
    """Show a user's value in a message, however large it is."""
    return _BRIEF.repr(value)


_NO_ROOM = "Free some space (`shardwright gc` shows what can go) and run again"
_NO_ACCESS = "Change its permissions or choose another folder, and run again"
_FIXES = {
    errno.ENOSPC: _NO_ROOM,
    errno.EDQUOT: _NO_ROOM,
    errno.EACCES: _NO_ACCESS,
    errno.EPERM: _NO_ACCESS,
    errno.EROFS: _NO_ACCESS,
    errno.EMFILE: "Raise the limit with `ulimit -n` and run again",
}


def from_os_error(error: OSError) -> StorageError:
    """Word an operating system error for a user."""
    where = f": {error.filename}" if error.filename else ""
    fix = _FIXES.get(error.errno or 0, "Check the path and run again")
    return StorageError(f"{error.strerror or error}{where}. {fix}; finished work is kept.")
