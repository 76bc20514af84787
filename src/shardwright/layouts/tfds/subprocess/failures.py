"""Turning a builder's exceptions into errors that name the cause and the line."""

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
_FILE_ERRORS = ("FileNotFoundError", "NotFoundError", "ExtractError", "BadZipFile", "ReadError")
_LONGEST_CAUSE = 1200


@contextmanager
def wrap_builder_errors(doing: str, file_advice: str = "") -> Iterator[None]:
    """Raise the block's exceptions as ShardwrightErrors."""
    try:
        yield
    except ShardwrightError:
        raise
    except (Exception, SystemExit) as error:
        raise builder_error(error, doing, file_advice) from None


def builder_error(error: BaseException, doing: str, file_advice: str = "") -> ShardwrightError:
    """Describe a builder's exception. `file_advice` is added for a missing or bad file."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
        return from_os_error(error)
    kind = type(error).__name__
    cause = str(error).strip()[:_LONGEST_CAUSE]
    text = f"The TFDS builder failed while {doing}. {kind}: {cause}{_source_line(error)}"
    if isinstance(error, ImportError):
        return DefinitionError(f"{text}\nInstall what it imports, beside Shardwright.")
    if kind in _FILE_ERRORS:
        return SourceError(f"{text}\n{file_advice}".strip())
    return DefinitionError(text)


def _source_line(error: BaseException) -> str:
    """Name the innermost line of the builder's code, be it the user's or the catalogue's."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_LIBRARIES) or _CATALOGUE.search(frame.filename)
    ]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
