"""Limits on what an archive may hold. Each is far above real data."""

from shardwright.errors import SourceError, brief
from shardwright.sizes import format_size

#: A member that is read into memory. No record can be larger either.
LARGEST_MEMBER = 2 << 30
#: A long name or a pax header, and how many of them may come before one member.
LARGEST_HEADER = 1 << 20
MOST_HEADERS = 32
MOST_LINK_HOPS = 8
#: Past this much output, an archive may grow by this factor at most.
FREE_EXPANSION = 1 << 30
MOST_EXPANSION = 500


def check_member(where: str, name: str, size: int) -> None:
    """Refuse a member that is too large to read into memory."""
    if size > LARGEST_MEMBER:
        raise SourceError(
            f"{brief(name)} in {where} is {format_size(size)}, and a member that is read into "
            f"memory may have {format_size(LARGEST_MEMBER)}. Unpack the archive, and read the "
            "file in pieces."
        )


def check_expansion(where: str, packed: int, unpacked: int) -> None:
    """Refuse an archive that expands like a decompression bomb."""
    if unpacked > FREE_EXPANSION and unpacked > MOST_EXPANSION * packed:
        raise SourceError(
            f"{where} expands more than {MOST_EXPANSION} times, as a decompression bomb does. "
            "If you trust it, unpack it yourself and use the result."
        )
