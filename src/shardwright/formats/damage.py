"""Errors for a damaged shard."""

from shardwright.errors import DamagedError

_REMEDY = "Copy the shard again, or delete the local build and build again."


def in_record(where: str, number: int, cause: object) -> DamagedError:
    """Make the error for a damaged record."""
    return DamagedError(f"Record {number:,} of {where} is damaged: {_clause(cause)}. {_REMEDY}")


def at_byte(where: str, number: int, offset: int, cause: str) -> DamagedError:
    """Make the error for a damaged record whose offset is known."""
    return in_record(f"{where}, at byte {offset:,},", number, cause)


def in_shard(where: str, cause: object) -> DamagedError:
    """Make the error for a shard that is damaged as a whole."""
    return DamagedError(f"The shard {where} is damaged: {_clause(cause)}. {_REMEDY}")


def miscounted(where: str, found: int | str, stated: int) -> DamagedError:
    """Make the error for a shard with more or fewer records than stated."""
    return in_shard(where, f"it holds {found} records, and dataset_info.json states {stated}")


def _clause(cause: object) -> str:
    return " ".join(str(cause).split())[:300].rstrip(".")
