"""Building one split, or a slice of it, into the staged folder."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from shardwright.engine import checkpoints, slices
from shardwright.engine.chunks import Chunk, LostWorkError, discard
from shardwright.engine.executors import Executor
from shardwright.engine.scan import scan_all
from shardwright.engine.split_config import ScanMode, SplitConfig, UnitSelection, digest
from shardwright.engine.write import WrittenSplit, write_all
from shardwright.formats.splits import Range, Term
from shardwright.progress import Progress
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord

_log = logging.getLogger("shardwright")
_MAX_ATTEMPTS = 20
_VERBS = {ScanMode.LIST: "Listing", ScanMode.CHECK: "Checking", ScanMode.ENCODE: "Scanning"}
_MAY_DIFFER = (
    "Examples of %s are set aside, and the slice is shorter by them. It was cut from the list of "
    "keys, so it differs from the same slice of a whole build."
)

#: For each term of a slice, where its examples start and stop in what was written.
Positions = list[tuple[int, int]]


@dataclass(frozen=True, kw_only=True)
class SplitBuild:
    """The scan, order and write of one split."""

    config: SplitConfig
    selections: Sequence[UnitSelection]
    #: The slices to build. Empty means the whole split.
    terms: Sequence[Term] = ()
    #: Check every example before a slice is cut, and not only those inside it.
    check_all: bool = False
    expected_examples: int | None
    #: Fetches the units' own sources.
    fetch_sources: Callable[[Sequence[UnitSelection]], list[UnitSelection]] = list
    executor: Executor
    progress: Progress

    def run(self) -> tuple[WrittenSplit | None, Positions]:
        """Build the split, resuming from checkpoints and redoing damaged work.

        Gives what was written (None for an empty slice), and each term's position within it.
        """
        config = self.config
        identity = digest([selection.identity() for selection in self.selections])
        done = f"{config.folder}/{identity}.done"
        if found := checkpoints.load(done):
            fields = found[0]["written"]
            fields["files"] = {name: FileRecord(**r) for name, r in fields["files"].items()}
            return WrittenSplit(**fields), [(start, stop) for start, stop in found[0]["positions"]]
        for attempts_left in reversed(range(_MAX_ATTEMPTS)):
            try:
                written, positions = self._scan_and_write()
                break
            except LostWorkError:
                if not attempts_left:
                    raise
        if written:
            made = [f"{config.staged}/{name}" for name in written.files]
            checkpoints.save(done, {"written": asdict(written), "positions": positions}, files=made)
        store_for(config.folder).delete_tree(f"{config.folder}/chunks")
        return written, positions

    def _scan_and_write(self) -> tuple[WrittenSplit | None, Positions]:
        positions: Positions = []
        if self.terms:
            chunks, positions = self._scan_slice()
            if not chunks:
                return None, positions
        else:
            chunks = self._scan(self.selections, ScanMode.ENCODE, self.expected_examples)
        return write_all(self.config, chunks, self.executor, self.progress), positions

    def _scan_slice(self) -> tuple[list[Chunk], Positions]:
        """Scan the examples of the slice.

        An example that is set aside anywhere moves the bounds, so all are checked first, unless
        the slice is a quick prefix or the check would fetch the whole dataset.
        """
        config, terms = self.config, self.terms
        can_check_all = not any(selection.unit.sources for selection in self.selections)
        # Where shards begin depends on the size of every record.
        by_shard = any(term.unit == "shard" for term in terms)
        is_quick = not self.check_all and all(map(slices.is_quick, terms))
        if is_quick or not (can_check_all or by_shard):
            listed = self._scan(self.selections, ScanMode.LIST, self.expected_examples)
            ranges = slices.ranges_of(config, listed, terms)
            chunks, positions = self._scan_ranges(listed, ranges)
            if not (dropped := {rank for chunk in chunks for rank in chunk.dropped}):
                return chunks, positions
            if not can_check_all:  # The bounds stay, so that no other slice overlaps this one.
                _log.warning(_MAY_DIFFER, config.split)
                plan = slices.plan_slice(config, self.selections, listed, ranges, dropped)
                return chunks, plan.positions
            for chunk in chunks:  # They were selected with the wrong bounds.
                discard(config.folder, chunk.id)
            _log.info("Examples are set aside, so all are checked to place the slice.")
        checked = self._scan(self.selections, ScanMode.CHECK, self.expected_examples)
        resolve = slices.ranges_of if self.check_all else slices.ranges_beside_quick
        return self._scan_ranges(checked, resolve(config, checked, terms))

    def _scan_ranges(
        self, listed: Sequence[Chunk], ranges: Sequence[Range]
    ) -> tuple[list[Chunk], Positions]:
        plan = slices.plan_slice(self.config, self.selections, listed, ranges)
        return self._scan(plan.selections, ScanMode.ENCODE, plan.examples), plan.positions

    def _scan(
        self, selections: Sequence[UnitSelection], mode: ScanMode, total: int | None
    ) -> list[Chunk]:
        if mode is not ScanMode.LIST:
            selections = self.fetch_sources(selections)
        by_unit = total is None and not any(each.unit.sequential for each in selections)
        total, counted = (len(selections), "units") if by_unit else (total, "examples")
        with self.progress(f"{_VERBS[mode]} {self.config.split}", total, counted) as advance:
            return scan_all(self.config, selections, mode, self.executor, advance, by_unit=by_unit)
