"""Turning a memory budget into workers and buffers. None of it changes what is written."""

from dataclasses import dataclass

from shardwright.errors import UsageError
from shardwright.resources import total_memory, usable_cores
from shardwright.sizes import format_size, parse_size

_MB = 1_000_000
_SMALLEST_BUDGET = 300 * _MB
# The interpreter with NumPy and the codecs; the parent also has Arrow.
_WORKER_BASE = 70 * _MB
_PARENT_BASE = 130 * _MB
# A buffer's bytes, their copies and Python's objects around them; and the batches in flight.
_BUFFERS_PER_WORKER = 6
_BUFFER_RANGE = (4 * _MB, 16 * _MB)
# A row, its sorted copy, the permutation and the rows being gathered for the next sort.
_BYTES_PER_SORTED_ROW = 150
_SORT_SHARE = 0.2


@dataclass(frozen=True)
class Budget:
    """The number of workers and the buffer sizes that fit a memory budget."""

    workers: int
    buffer_bytes: int
    sort_rows: int
    #: The whole budget, in bytes.
    memory: int | None = None

    @classmethod
    def of(cls, memory: str | None, workers: int | None) -> "Budget":
        """Divide `memory`, by default half of what this process may use."""
        total = parse_size(memory) if memory else max(total_memory() // 2, _SMALLEST_BUDGET)
        if total < _SMALLEST_BUDGET:
            raise UsageError(
                f"--memory {memory} is too little: a build needs {format_size(_SMALLEST_BUDGET)}."
            )
        sorting = int(total * _SORT_SHARE)
        for_workers = total - sorting - _PARENT_BASE
        smallest, largest = _BUFFER_RANGE
        fitting = for_workers // (_WORKER_BASE + _BUFFERS_PER_WORKER * smallest)
        count = max(1, min(workers or usable_cores(), fitting))
        buffer = (for_workers // count - _WORKER_BASE) // _BUFFERS_PER_WORKER
        return cls(count, min(buffer, largest), sorting // _BYTES_PER_SORTED_ROW, total)

    def workers_holding(self, extra_bytes: int) -> int:
        """Count the workers that fit if each holds so much, as when it decodes a large picture."""
        room = self.memory or total_memory() // 2
        return max(1, min(self.workers, (room - _PARENT_BASE) // (_WORKER_BASE + extra_bytes)))

    def peak(self, examples: int) -> int:
        """Estimate the most memory that all processes use, if examples fit a buffer."""
        worker = _WORKER_BASE + _BUFFERS_PER_WORKER * self.buffer_bytes
        index = min(examples, self.sort_rows) * _BYTES_PER_SORTED_ROW
        return _PARENT_BASE + self.workers * worker + index
