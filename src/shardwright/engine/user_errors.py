"""Turning exceptions from a definition's code into errors that name the cause and the line."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shardwright.errors import DefinitionError, ShardwrightError, from_os_error

_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
_PACKAGE = str(Path(__file__).parents[1])


def translate_error(error: Exception, doing: str) -> ShardwrightError:
    """Turn any exception into a ShardwrightError. `doing` completes "while ..."."""
    if isinstance(error, ShardwrightError):
        return error
    if isinstance(error, OSError) and error.errno:
        return from_os_error(error)
    if isinstance(error, MemoryError):
        return ShardwrightError(
            f"Memory ran out while {doing}. Use fewer --workers, or give large values as spans."
        )
    # Code that was pickled by value has lost its file name, but its globals keep it.
    frames = [
        (frame.f_globals.get("__file__") or frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    file, line = ([f for f in frames if not f[0].startswith((*_LIBRARIES, _PACKAGE))] or frames)[-1]
    return DefinitionError(
        f"{type(error).__name__} while {doing}: {str(error)[:500]} ({file}, line {line}). "
        "Mend the definition, or raise shardwright.SetAside for a bad example."
    )


@contextmanager
def wrap_user_errors(doing: str) -> Iterator[None]:
    """Raise the block's exceptions as ShardwrightErrors."""
    try:
        yield
    except ShardwrightError:
        raise
    except Exception as error:
        raise translate_error(error, doing) from None
