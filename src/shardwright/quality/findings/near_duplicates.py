"""Images that look the same though their bytes differ, as after resizing or recompressing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardwright.progress import Advance, Progress
from shardwright.quality.findings.pairs import Pairs
from shardwright.quality.findings.partitions import ROW, rows_of
from shardwright.quality.findings.pictures import UNDECODABLE, PictureReader, small_picture
from shardwright.quality.version import Version
from shardwright.stores.transfer import in_parallel

#: Two fingerprints of 64 bits are alike when no more than this many differ.
MOST_DIFFERING_BITS = 4

_SIDE = 32
_COSINES = np.cos(np.pi / _SIDE * np.outer(np.arange(1, 9), np.arange(_SIDE) + 0.5))
_BAND_BITS = 64 // (MOST_DIFFERING_BITS + 1)
_MOST_NEIGHBOURS = 512
#: The fingerprints of an example with no picture or a flat one, and of one that does not decode.
_NONE, _BROKEN = 0, 1
#: Shapes alone confuse plain pictures, so the colours of a 4 x 4 grid must agree too.
_GRID, _MOST_COLOUR_STEP = 4, 12
_LOOK = np.dtype([("print", "<u8"), ("colours", "u1", _GRID * _GRID * 3)])


def find_near_duplicates(
    version: Version, pairs: Pairs, progress: Progress
) -> dict[str, list[int]]:
    """Decodes every image, and gives the rows of each split that have one that does not decode."""
    reader = PictureReader(version)

    def read(shard: str, advance: Advance) -> NDArray[Any]:
        looks = []
        for record in version.records(shard):
            looks.append(_look(reader, record))
            advance(1)
        return np.array(looks, _LOOK)

    found, colours, broken = [], [], {}
    with progress("Comparing images", sum(version.sizes.values()), "examples") as advance:
        for group, split in enumerate(version.sizes):
            looks = np.concatenate(in_parallel(read, version.info.shard_names(split), advance))
            broken[split] = np.flatnonzero(looks["print"] == _BROKEN).tolist()
            colours.append(looks["colours"])
            for first, table in version.batches(split, ["content_hash"]):
                prints = looks["print"][first : first + table.num_rows]
                found.append(rows_of(prints, table["content_hash"].to_numpy(), first, group))
    rows = np.concatenate([np.empty(0, ROW), *found])
    # Exact copies are reported as such, so one stands for them all.
    kept = np.sort(np.unique(rows["mark"], return_index=True)[1])
    kept = kept[rows["hash"][kept] > _BROKEN]
    rows = rows[kept]
    twins = earlier_twins(rows["hash"], np.concatenate(colours)[kept])
    pairs.add("near_duplicates", rows[twins >= 0], rows[twins[twins >= 0]])
    return broken


def earlier_twins(prints: NDArray[np.uint64], colours: NDArray[np.uint8]) -> NDArray[Any]:
    """For each fingerprint, the place of an earlier one that is alike, or -1.

    Alike ones agree in at least one of five bands, so they are near when sorted by that band.
    """
    twins = np.full(len(prints), -1)
    for band in range(MOST_DIFFERING_BITS + 1):
        by = np.uint64(band * _BAND_BITS)
        turned = prints << by | prints >> (np.uint64(64) - by)
        order = np.argsort(turned, kind="stable")
        turned = turned[order]
        for gap in range(1, _MOST_NEIGHBOURS):
            differing = turned[gap:] ^ turned[:-gap]
            if not differing.size or differing.min() >> np.uint64(64 - _BAND_BITS):
                break
            alike = np.flatnonzero(np.bitwise_count(differing) <= MOST_DIFFERING_BITS)
            one, other = order[alike], order[alike + gap]
            steps = np.abs(colours[one].astype(np.int16) - colours[other])
            agree = (steps <= _MOST_COLOUR_STEP).all(axis=1)
            twins[np.maximum(one, other)[agree]] = np.minimum(one, other)[agree]
    return twins


def _look(reader: PictureReader, record: bytes) -> tuple[int, Any]:
    """Of the first picture: which of 64 low frequencies are above their median, and its colours."""
    try:
        pictures = [small_picture(*found, "RGB", 2 * _SIDE) for found in reader.encoded(record)]
    except UNDECODABLE:
        return _BROKEN, 0
    if not pictures:
        return _NONE, 0
    small = pictures[0].resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    frequencies = (_COSINES @ np.asarray(small.convert("L"), np.float64) @ _COSINES.T).ravel()
    if np.abs(frequencies).max() < _SIDE:
        return _NONE, 0
    bits = np.packbits(frequencies > np.median(frequencies))
    return int.from_bytes(bits.tobytes()), np.asarray(small.reduce(_SIDE // _GRID)).ravel()
