"""Refusing a batch that memory cannot hold, before the system ends the process."""

from shardwright import resources
from shardwright.errors import UsageError
from shardwright.sizes import format_size


def check_fits(size: int, what: str) -> None:
    """Raise UsageError if `size` bytes are more than the free memory."""
    if size > (free := resources.free_memory()):
        raise UsageError(
            f"{what} needs about {format_size(size)} of memory, and {format_size(free)} is free. "
            "Use a smaller batch_size, a slice such as train[:10%], or fewer features."
        )
