"""Building one split, or a slice of it, into the staged folder."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from shardwright.engine import checkpoints, slices
from shardwright.engine.chunks import Chunk, LostWorkError, discard
from shardwright.engine.executors import Executor
from shardwright.engine.scan import scan_all
from shardwright.engine.split_config import Depth, SplitConfig, UnitSelection, digest
from shardwright.engine.write import Written, write_all
from shardwright.formats.splits import Term
from shardwright.progress import Progress
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord

_log = logging.getLogger("shardwright")
_MOST_REPAIRS = 20
_MAY_DIFFER = (
    "Examples of %s are set aside. If others that were not fetched would be too, this slice "
    "differs from the same slice of a whole build."
)

Positions = list[tuple[int, int]]


@dataclass(frozen=True, kw_only=True)
class SplitBuild:
    work: SplitConfig
    picks: Sequence[UnitSelection]
    #: The slices wanted; none means the whole split.
    terms: Sequence[Term]
    #: Check every example before a slice is cut, and not only those inside it.
    survey: bool
    expected_examples: int | None
    #: Fetches the units' own sources.
    supply: Callable[[Sequence[UnitSelection]], list[UnitSelection]]
    executor: Executor
    progress: Progress

    def run(self) -> tuple[Written | None, Positions]:
        """What was written (None for an empty slice), and where each term's examples are in it."""
        work = self.work
        done = f"{work.folder}/{digest([pick.identity() for pick in self.picks])}.done"
        if found := checkpoints.load(done):
            facts = found[0]["written"]
            facts["files"] = {name: FileRecord(**r) for name, r in facts["files"].items()}
            return Written(**facts), [(start, stop) for start, stop in found[0]["positions"]]
        for repairs_left in reversed(range(_MOST_REPAIRS)):
            try:
                written, positions = self._attempt()
                break
            except LostWorkError:
                if not repairs_left:
                    raise
        if written:
            made = [f"{work.staged}/{name}" for name in written.files]
            checkpoints.save(done, {"written": asdict(written), "positions": positions}, files=made)
        store_for(work.folder).delete_tree(f"{work.folder}/chunks")
        return written, positions

    def _attempt(self) -> tuple[Written | None, Positions]:
        positions: Positions = []
        if self.terms:
            chunks, positions = self._scan_slice()
            if not chunks:
                return None, positions
        else:
            chunks = self._scan(self.supply(self.picks), Depth.ENCODE, self.expected_examples)
        return write_all(self.work, chunks, self.executor, self.progress), positions

    def _scan_slice(self) -> tuple[list[Chunk], Positions]:
        # Checking a unit that has sources of its own would mean fetching them.
        can_survey = not any(pick.unit.sources for pick in self.picks)
        # Where shards begin depends on the size of every record.
        surveys = (self.survey and can_survey) or any(term.unit == "shard" for term in self.terms)
        listed = self._listing(surveys)
        lost: set[str] = set()
        while True:
            selection = slices.select(self.work, self.picks, listed, self.terms, lost)
            chunks = self._scan(self.supply(selection.picks), Depth.ENCODE, selection.examples)
            found = {rank for chunk in chunks for rank in chunk.lost} - lost
            if surveys or not found:
                return chunks, selection.positions
            for chunk in chunks:  # The bounds move, so these are of no more use.
                discard(self.work.folder, chunk.id)
            if can_survey:
                _log.info("Examples are set aside, so all are checked to place the slice.")
                surveys, listed = True, self._listing(surveys=True)
            else:
                if not lost:
                    _log.warning(_MAY_DIFFER, self.work.split)
                lost |= found

    def _listing(self, surveys: bool) -> list[Chunk]:
        if surveys:
            return self._scan(self.supply(self.picks), Depth.SURVEY, self.expected_examples)
        return self._scan(self.picks, Depth.LIST, self.expected_examples)

    def _scan(self, picks: Sequence[UnitSelection], depth: Depth, total: int | None) -> list[Chunk]:
        verb = {Depth.LIST: "Listing", Depth.SURVEY: "Checking", Depth.ENCODE: "Scanning"}[depth]
        title = f"{verb} {self.work.split}"
        if total is None and not any(pick.unit.sequential for pick in picks):
            with self.progress(title, len(picks), "units") as advance:
                return scan_all(self.work, picks, depth, self.executor, advance, by_unit=True)
        with self.progress(title, total, "examples") as advance:
            return scan_all(self.work, picks, depth, self.executor, advance, by_unit=False)
