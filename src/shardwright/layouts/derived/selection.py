"""Which of the parents' examples go into which split, and under which keys."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import UsageError
from shardwright.formats import splits
from shardwright.formats.sharding import Key
from shardwright.formats.splits import Range, Term
from shardwright.layouts import splitting
from shardwright.layouts.derived.parent import Parent, Rows, key_prefixes

#: For each parent: the ranges of it that each split takes.
Cuts = list[dict[str, list[Range]]]
#: Equal short texts or numbers in more copies than this are common values, and no duplicates.
_MOST_COPIES = 8


class Part(NamedTuple):
    """The examples that one split takes from one split of a parent."""

    parent: Parent
    split: str
    rows: Rows
    prefix: str
    #: Where examples stay in order and several parts are joined: the key of the split's first row.
    first_key: int | None = None

    def keys(self, rows: Rows, *, in_order: bool) -> Sequence[Key]:
        """Give the keys that some of the rows get."""
        if self.first_key is not None:
            numbers: list[int] = (rows + self.first_key).tolist()
            return numbers
        keys = self.parent.keys(self.split, rows)
        return list(map(int, keys)) if in_order else [self.prefix + key for key in keys]


def cut(parents: Sequence[Parent], asked: Mapping[str, str | float] | None) -> Cuts:
    """Resolve the option `splits` on each parent, and refuse what would use an example twice."""
    known = list(dict.fromkeys(split for parent in parents for split in parent.version.sizes))
    terms = _terms(asked, known) if asked else {split: [Term(split)] for split in known}
    cuts: Cuts = []
    for parent in parents:
        lengths = {name: split.shard_lengths for name, split in parent.version.info.splits.items()}
        cuts.append(
            {
                name: [term.resolve(lengths[term.split]) for term in own if term.split in lengths]
                for name, own in terms.items()
            }
        )
        taken = [(name, part) for name, parts in cuts[-1].items() for part in parts]
        for (one, a), (other, b) in combinations(taken, 2):
            if a.split == b.split and (shared := min(a.stop, b.stop) - max(a.start, b.start)) > 0:
                where = (
                    f"both {one} and {other}, which is a leak" if one != other else f"{one} twice"
                )
                raise UsageError(
                    f"{shared:,} examples of {parent}'s {a.split} would be in {where}. Cut them "
                    f"apart, as in train={a.split}[:90%],validation={a.split}[90%:]."
                )
    return cuts


def _terms(asked: Mapping[str, str | float], known: list[str]) -> dict[str, list[Term]]:
    if not all(isinstance(share, float) for share in asked.values()):
        return {name: splits.expand(str(spec), known) for name, spec in asked.items()}
    names = splitting.in_usual_order(asked)
    ends = [0.0, *accumulate(100 * float(asked[name]) for name in names[:-1]), 100.0]
    return {
        name: [Term(split, start, stop, "%") for split in known]
        for name, (start, stop) in zip(names, pairwise(ends), strict=True)
    }


def select(
    parents: Sequence[Parent],
    cuts: Cuts,
    passes: Callable[[Parent, str], NDArray[np.bool_]],
    earlier: Parent | None,
    *,
    in_order: bool,
) -> dict[str, list[Part]]:
    """List the parts of each split. An example that `earlier` has stays in its split there."""
    parts: dict[str, list[Part]] = {name: [] for name in cuts[0]}
    prefixes = key_prefixes([parent.record for parent in parents])
    for parent, ranges, prefix in zip(parents, cuts, prefixes, strict=True):
        for split, own in _prefixes(parent, ranges, prefix).items():
            takers = [name for name in ranges if any(r.split == split for r in ranges[name])]
            owners = np.full(parent.version.sizes[split], -1, np.int16)
            for number, name in enumerate(takers):
                for part in (r for r in ranges[name] if r.split == split):
                    owners[part.start : part.stop] = number
            if len(takers) > 1 and not in_order:
                _settle(owners, takers, parent, split, own, earlier)
            owners[~passes(parent, split)] = -1
            for number, name in enumerate(takers):
                parts[name].append(Part(parent, split, np.flatnonzero(owners == number), own))
    for name, found in parts.items() if in_order else ():
        if len(found) > 1 or len(parents) > 1:
            sizes = [part.parent.version.sizes[part.split] for part in found]
            firsts = accumulate(sizes, initial=0)
            parts[name] = [p._replace(first_key=n) for p, n in zip(found, firsts, strict=False)]
    return parts


def _prefixes(parent: Parent, ranges: Mapping[str, list[Range]], prefix: str) -> dict[str, str]:
    """Give each used split's prefix. It names the split if that joins one with the same keys."""
    joined = [list(dict.fromkeys(part.split for part in parts)) for parts in ranges.values()]
    prefixes = {split: prefix for sources in joined for split in sources}
    for one, other in (pair for sources in joined for pair in combinations(sources, 2)):
        if np.isin(parent.key_hashes(other), parent.key_hashes(one)).any():
            prefixes[other] = f"{prefix}{other}/"
    return prefixes


def _settle(
    owners: NDArray[np.int16],
    takers: list[str],
    parent: Parent,
    split: str,
    prefix: str,
    earlier: Parent | None,
) -> None:
    """Move examples across a cut, so that none changes its split or is parted from its twins."""
    rows = np.flatnonzero(owners >= 0)
    keys = parent.key_hashes(split, prefix)[rows]
    is_new = np.ones(len(rows), bool)
    for number, name in enumerate(takers):
        if earlier and name in earlier.version.sizes:
            was_there = np.isin(keys, earlier.key_hashes(name))
            owners[rows[was_there]] = number
            is_new &= ~was_there
    for values, most in _ties(parent, split):
        # The leader is one that has a split already, or else any: the first would favour train.
        order = np.lexsort((keys, is_new, values[rows]))
        in_order = values[rows][order]
        first, end = (np.searchsorted(in_order, in_order, side) for side in ("left", "right"))
        follows = end - first <= most
        owners[rows[order[follows]]] = owners[rows[order[first[follows]]]]


def _ties(parent: Parent, split: str) -> Iterator[tuple[NDArray[Any], int]]:
    """Yield values that tie the rows which share one, and the most rows that are so tied."""
    size = parent.version.sizes[split]
    is_media = any(slot.leaf.is_payload for slot in parent.version.features.slots())
    yield parent.column(split, "content_hash"), size if is_media else _MOST_COPIES
    if parent.group:
        from shardwright.quality.where_names import names_of

        name = names_of(parent.profile).get(parent.group)
        if name is None or name.is_list:
            raise UsageError(
                f"{parent} keeps each {parent.group} within one split, and does not store that "
                f"column, so {split} cannot be cut without a leak. State the splits in the parent."
            )
        groups = parent.key_hashes(split)  # A row with no group is one of its own.
        for values, rows in name.read(parent.profile, split):
            groups[rows] = splitting.hashes(map(repr, values.to_pylist()))
        yield groups, size
