"""What a finding is given, and what it gives back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from shardwright.engine.budget import Budget
from shardwright.progress import Progress
from shardwright.quality.faults import Fault
from shardwright.quality.media.decode import measure_media
from shardwright.quality.media.measures import Measures
from shardwright.quality.profile import Profile
from shardwright.quality.report.blocks import Block
from shardwright.quality.summary import Summaries
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version

#: A row of the gate's tables: (), (split,), (split, feature) or (split, feature, class).
RowKey = tuple[str, ...]


@dataclass(frozen=True)
class Inputs:
    """The version under validation. A pass over the data that findings share belongs here."""

    profile: Profile
    summaries: Summaries
    #: Where earlier versions are published.
    bucket: Bucket | None
    #: The one of them that drift is measured from.
    baseline: Version | None
    #: Whether all media are decoded. It is false under --quick.
    deep: bool
    progress: Progress
    #: The workers and the memory for the decoding pass, if not those of a build by default.
    budget: Budget | None = None

    @cached_property
    def measures(self) -> Measures | None:
        """What decoding each picture, sound and video showed. None if quick, or without media."""
        if not self.deep:
            return None
        budget = self.budget or Budget.of(None, None)
        return measure_media(self.profile, self.summaries, budget, self.progress)


@dataclass
class Result:
    """What one finding found."""

    #: Its section of the report, which is left out if there are no blocks.
    title: str
    blocks: list[Block] = field(default_factory=list)
    #: Rows of plain values for report.json and the table artifacts, by the name of their list.
    rows: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    #: The examples at fault, which the report shows and `--drop` removes.
    faults: list[Fault] = field(default_factory=list)
    #: Its values in the gate's tables.
    cells: list[tuple[RowKey, str, Any, list[str]]] = field(default_factory=list)
    #: What is published in its place, if it names things that are not in the dataset.
    public: "Result | None" = None
    #: The columns whose offenders are such things.
    local_columns: Collection[str] = ()

    def add(
        self, row: RowKey, column: str, value: Any, offenders: Sequence[str] = (), of: int = 0
    ) -> None:
        """Set a cell, with the first keys that it counts. A total `of` also sets its share.

        What several findings give for one cell is added up.
        """
        self.cells.append((row, column, value, list(offenders)))
        if of:
            self.add(row, f"{column}_share", value / of, offenders)


class Finding(Protocol):
    """What the module of a finding defines."""

    #: The columns that it fills, by table. Suites can name them.
    COLUMNS: dict[str, list[str]]
    #: By column, what to do when an expectation on it, or on its share, is not met.
    REMEDIES: dict[str, str]
    #: The faults that it names examples for, each with the columns that count them.
    FAULTS: dict[str, list[str]]

    def find(self, inputs: Inputs) -> Result:
        """Examine the version."""
