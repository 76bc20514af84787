"""Wording what a builder raises."""

import errno
import re
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import shardwright
from shardwright.errors import DefinitionError, ShardwrightError, SourceError, from_os_error

_LIBRARIES = (
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    str(Path(shardwright.__file__).parent),
    "<",
    "apache_beam",
)
_CATALOGUE = re.compile(r"tensorflow_datasets/(?!core/)")
_ABOUT_FILES = ("FileNotFoundError", "NotFoundError", "ExtractError", "BadZipFile", "ReadError")
_LONGEST_CAUSE = 1200


@contextmanager
def wrap_user_errors(doing: str, about_files: str = "") -> Iterator[None]:
    """`about_files` is the advice for a file that is missing or cannot be unpacked."""
    try:
        yield
    except ShardwrightError:
        raise
    except (Exception, SystemExit) as error:
        raise explain(error, doing, about_files) from None


def explain(error: BaseException, doing: str, about_files: str = "") -> ShardwrightError:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
        return from_os_error(error)
    kind = type(error).__name__
    cause = str(error).strip()[:_LONGEST_CAUSE]
    text = f"The TFDS builder failed while {doing}. {kind}: {cause}{_place(error)}"
    if isinstance(error, ImportError):
        return DefinitionError(f"{text}\nInstall what it imports, beside Shardwright.")
    if kind in _ABOUT_FILES:
        return SourceError(f"{text}\n{about_files}".strip())
    return DefinitionError(text)


def _place(error: BaseException) -> str:
    """The innermost line of the builder, whether it is the user's or the catalogue's."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_LIBRARIES) or _CATALOGUE.search(frame.filename)
    ]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
