"""JSON documents: written the same way every time, and read with clear errors."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from shardwright.errors import DamagedError, ShardwrightError, StorageError, brief

Json = dict[str, Any]
T = TypeVar("T")


def dump(document: Json) -> bytes:
    """Write a document with sorted keys, so that equal documents give equal bytes."""
    return (json.dumps(document, indent=2, sort_keys=True) + "\n").encode()


def typed(value: object, kind: type[T]) -> T:
    """Check a value's type. Call it within `parsing`, which reports the fault as damage."""
    if not isinstance(value, kind):
        raise TypeError(f"{brief(value)} stands where a {kind.__name__} belongs")
    return value


@contextmanager
def parsing(data: bytes, where: str, *, newest_format: int | None = None) -> Iterator[Json]:
    """Yield the document; a missing or mistyped entry met in the block means it is damaged."""
    try:
        document = json.loads(data)
        if not isinstance(document, dict):
            raise TypeError("it is not a JSON object")
        if newest_format is not None and document["format_version"] > newest_format:
            raise StorageError(
                f"{where} has format version {document['format_version']}, and this release "
                f"reads up to {newest_format}. Upgrade Shardwright."
            )
        yield document
    except ShardwrightError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError) as e:
        cause = f"it lacks {e}" if isinstance(e, KeyError) else str(e)[:200]
        raise DamagedError(
            f"{where} is damaged: {cause}. Restore it, or delete the local build and build again."
        ) from None
