"""Images that look the same though their bytes differ, as after resizing or recompressing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.duplicates import Twins
from shardwright.quality.hash_sort import ROW, make_rows
from shardwright.quality.report.blocks import Text

COLUMNS = {"splits": ["near_duplicates"]}
REMEDIES = {"near_duplicates": "Compare each pair, and keep one image if they are the same."}
FAULTS: dict[str, list[str]] = {}

#: Two perceptual hashes are alike when no more than this many of their 64 bits differ.
_MAX_DIFFERING_BITS = 4
_BAND_BITS = 64 // (_MAX_DIFFERING_BITS + 1)
_MAX_NEIGHBOURS = 512
#: Shapes alone confuse plain images, so the colours must agree too.
_MAX_COLOUR_STEP = 12


def find(inputs: Inputs) -> Result:
    """Pair each image with an earlier one, of any split, whose hash and colours are alike."""
    result, profile = Result("Near-duplicates"), inputs.profile
    if not inputs.images:
        if any(slot.leaf.json_key == "image" for slot in profile.slots):
            result.blocks.append(Text("--deep looks for images that are nearly the same."))
        return result
    batches = [np.empty(0, ROW)]
    for group, (split, images) in enumerate(inputs.images.items()):
        for first, table in profile.batches(split, ["content_hash"]):
            hashes = images["hash"][first : first + table.num_rows]
            batches.append(make_rows(hashes, table["content_hash"].to_numpy(), first, group))
    rows = np.concatenate(batches)
    colours = np.concatenate([images["colours"] for images in inputs.images.values()])
    # Exact copies are reported as such, so one stands for them all.
    kept = np.sort(np.unique(rows["mark"], return_index=True)[1])
    kept = kept[rows["hash"][kept] != 0]
    rows = rows[kept]
    earlier = earlier_twins(rows["hash"], colours[kept])
    twins = Twins(profile, "near_duplicates", "that look like another")
    twins.add(rows[earlier >= 0], rows[earlier[earlier >= 0]])
    twins.add_to(result)
    return result


def earlier_twins(hashes: NDArray[np.uint64], colours: NDArray[np.uint8]) -> NDArray[Any]:
    """Give for each hash the index of an earlier one that is alike, or -1.

    Alike ones agree in at least one of five bands, so they are near when sorted by that band.
    """
    twins = np.full(len(hashes), -1)
    for band in range(_MAX_DIFFERING_BITS + 1):
        by = np.uint64(band * _BAND_BITS)
        rotated = hashes << by | hashes >> (np.uint64(64) - by)
        order = np.argsort(rotated, kind="stable")
        rotated = rotated[order]
        for gap in range(1, _MAX_NEIGHBOURS):
            differing = rotated[gap:] ^ rotated[:-gap]
            if not differing.size or differing.min() >> np.uint64(64 - _BAND_BITS):
                break
            alike = np.flatnonzero(np.bitwise_count(differing) <= _MAX_DIFFERING_BITS)
            one, other = order[alike], order[alike + gap]
            steps = np.abs(colours[one].astype(np.int16) - colours[other])
            agree = (steps <= _MAX_COLOUR_STEP).all(axis=1)
            twins[np.maximum(one, other)[agree]] = np.minimum(one, other)[agree]
    return twins
