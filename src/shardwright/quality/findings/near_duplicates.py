"""Pictures that are the same though their bytes differ: re-saved, resized, cropped or brightened.

In two splits they are leaks, and add to the counts of `duplicates`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.features.encoder import content_paths
from shardwright.quality.faults import Fault
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.duplicates import Twins
from shardwright.quality.hash_sort import run_bounds
from shardwright.quality.look_alikes import candidates, group_look_alikes
from shardwright.quality.media.kinds import Medium
from shardwright.quality.media.measures import Measures, field_of
from shardwright.quality.profile import Profile
from shardwright.quality.twins import TwinList, split_ranks

COLUMNS = {"splits": ["near_duplicates"]}
REMEDIES = {"near_duplicates": "Compare each pair, and keep one picture if they are the same."}
FAULTS = {"near_duplicates": ["near_duplicates"], "leaks": []}

#: An example with a twin. `group` is its split, as `Twins` has it, and `hash` tells its content.
_MEMBER = np.dtype([("twins", "<i8"), ("hash", "<u8"), ("group", "<i4"), ("row", "<i8")])


def find(inputs: Inputs) -> Result:
    """Group the examples whose pictures look the same, over all splits."""
    result, profile, measures = Result("Near-duplicates"), inputs.profile, inputs.measures
    if not measures or not (media := _compared(profile, measures)):
        return result
    members = _members(inputs, measures, media)
    first, last = run_bounds(members["twins"])
    kept = members[first]
    # Exact copies of the one that stays are left to `duplicates`, which may keep another of them.
    is_other = members["hash"] != kept["hash"]
    twins = Twins(profile, "near_duplicates")
    twins.add(members[is_other], kept[is_other])
    twins.add_to(result)
    result.faults.append(
        _fault("near_duplicates", "Pictures that look the same", members, is_other)
    )
    if len(profile.sizes) > 1:
        is_leak = members["group"][first] != members["group"][last]
        leaks, is_elsewhere = members[is_leak], (members["group"] != kept["group"])[is_leak]
        title = "Pictures that look the same in two splits"
        result.faults.append(_fault("leaks", title, leaks, is_elsewhere))
        _count_leaks(result, profile, leaks)
    return result


def _compared(profile: Profile, measures: Measures) -> list[Medium]:
    """List the pictures that say what an example is. With other media, they do not say it alone."""
    content = content_paths(profile.slots, profile.version.info.supervised_keys)
    media = [each for each in measures.media if each.path in content and each.kind != "mask"]
    return media if all(each.kind == "picture" and not each.slot.lengths for each in media) else []


def _members(inputs: Inputs, measures: Measures, media: Sequence[Medium]) -> NDArray[Any]:
    """List the examples that have a twin, group by group, with the one that stays first."""
    profile, starts = inputs.profile, np.array(measures.starts)
    tables = (t for split in profile.sizes for _, t in profile.batches(split, ["content_hash"]))
    hashes = np.concatenate([np.empty(0, np.uint64), *(t[0].to_numpy() for t in tables)])
    # One of each set of exact copies is searched for, and stands for them all.
    searched = np.sort(np.unique(hashes, return_index=True)[1])
    searched = searched[np.all([measures.is_usable(m)[searched] for m in media], 0)]
    fields, splits = [field_of(each) for each in media], starts.searchsorted(searched, "right")
    with inputs.progress("Comparing pictures", candidates.steps(len(searched)), "steps") as advance:
        groups = group_look_alikes(measures.rows, fields, searched, splits, advance)
    has_twin = np.bincount(groups)[groups] > 1
    found, groups = hashes[searched[has_twin]], groups[has_twin]
    places, order = np.flatnonzero(np.isin(hashes, found)), np.argsort(found)
    members = np.empty(len(places), _MEMBER)
    members["hash"], members["group"] = hashes[places], starts.searchsorted(places, "right") - 1
    members["row"] = places - starts[members["group"]]
    members["twins"] = groups[order[np.searchsorted(found, members["hash"], sorter=order)]]
    ranks = split_ranks(list(profile.sizes))[members["group"]]
    pixels = measures.column(media[0], "pixels")[places]
    return np.asarray(members[np.lexsort((members["row"], -pixels, ranks, members["twins"]))])


def _fault(name: str, title: str, members: NDArray[Any], drop: NDArray[Any]) -> Fault:
    begins, twins = run_bounds(members["twins"])[0] == np.arange(len(members)), TwinList()
    twins.add(members["group"], members["row"], begins, drop)
    return Fault(name, title, twins.close())


def _count_leaks(result: Result, profile: Profile, leaks: NDArray[Any]) -> None:
    """Count those that have no exact copy in another split, since the others are counted."""
    leaks = leaks[np.lexsort((leaks["group"], leaks["hash"]))]
    first, last = run_bounds(leaks["hash"])
    leaks = leaks[leaks["group"][first] == leaks["group"][last]]
    for number, (split, size) in enumerate(profile.sizes.items()):
        rows = np.sort(leaks["row"][leaks["group"] == number])
        keys = profile.first_keys(split, rows.tolist())
        result.add((split,), "leaked", len(rows), keys, of=size)
        # A single likeness may be chance, and would be past the limit in any split under a hundred.
        if len(rows) > 1 or len(rows) == size == 1:
            result.add((split,), "copied_share", len(rows) / size, keys)
