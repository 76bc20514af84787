"""Decoding stored images at a small size: for thumbnails, and for the findings of --deep."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from shardwright.features.base import Slot
from shardwright.features.decoder import Decoder
from shardwright.features.image import Image
from shardwright.features.images import png_chunks
from shardwright.formats import example
from shardwright.progress import Advance, Progress
from shardwright.quality.profile import Profile
from shardwright.stores.transfer import in_parallel

DECODE_ERRORS = (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError)

_SIDE, _GRID = 32, 4
_COSINES = np.cos(np.pi / _SIDE * np.outer(np.arange(1, 9), np.arange(_SIDE) + 0.5))

#: What is kept of an example: whether all its images decode, and of the first one a perceptual
#: hash (0 if there is none, or it is flat) and the colours of a coarse grid.
MEASURES = np.dtype([("decodes", "?"), ("hash", "<u8"), ("colours", "u1", _GRID * _GRID * 3)])


class ImageReader:
    """Decodes the images of a version's records, and leaves their other features alone."""

    def __init__(self, profile: Profile) -> None:
        #: The image features, by their position among all features.
        self.slots = {
            position: slot
            for position, slot in enumerate(profile.slots)
            if isinstance(slot.leaf, Image) and len(slot.lengths) < 2
        }
        self._decoder = Decoder(profile.features, {slot.path for slot in profile.slots})

    def images(self, record: bytes, side: int) -> Iterator[Pillow.Image]:
        """Decode to RGB. A JPEG is scaled down as it decodes, but to no less than `side`."""
        leaves = self._decoder.leaves(example.parse(record))
        for position, slot in self.slots.items():
            for data in leaves[position] if slot.lengths else [leaves[position]]:
                if data is not None:
                    yield _decode(slot, data, side)


def measure_images(profile: Profile, progress: Progress) -> dict[str, NDArray[Any]]:
    """Decode every image once, and give each split's MEASURES. Empty if there are no images."""
    reader, version = ImageReader(profile), profile.version
    if not reader.slots:
        return {}

    def measure_shard(shard: str, advance: Advance) -> NDArray[Any]:
        measures = []
        for record in version.records(shard):
            measures.append(_measure(reader, record))
            advance(1)
        return np.array(measures, MEASURES)

    with progress("Decoding images", sum(version.sizes.values()), "examples") as advance:
        shards = {split: version.info.shard_names(split) for split in version.sizes}
        return {s: np.concatenate(in_parallel(measure_shard, shards[s], advance)) for s in shards}


def _decode(slot: Slot, data: bytes, side: int) -> Pillow.Image:
    if slot.leaf.dtype != np.uint8:
        values = np.nan_to_num(slot.leaf.decode(data)[..., 0].astype(np.float64))
        values -= values.min()
        grey = (values * 255 / (values.max() or 1)).astype(np.uint8)
        return Pillow.fromarray(grey).convert("RGB")
    if data.startswith(png_chunks.SIGNATURE):
        data = png_chunks.without_metadata(data)
    with Pillow.open(io.BytesIO(data)) as image:
        image.draft("RGB", (side, side))
        return (image.convert("RGBA") if image.mode == "P" else image).convert("RGB")


def _measure(reader: ImageReader, record: bytes) -> tuple[bool, int, Any]:
    try:
        images = list(reader.images(record, 2 * _SIDE))
    except DECODE_ERRORS:
        return False, 0, 0
    if not images:
        return True, 0, 0
    # The hash tells which of 64 low frequencies are above their median.
    small = images[0].resize((_SIDE, _SIDE), Pillow.Resampling.BILINEAR)
    frequencies = (_COSINES @ np.asarray(small.convert("L"), np.float64) @ _COSINES.T).ravel()
    if np.abs(frequencies).max() < _SIDE:
        return True, 0, 0
    bits = np.packbits(frequencies > np.median(frequencies))
    return True, int.from_bytes(bits.tobytes()), np.asarray(small.reduce(_SIDE // _GRID)).ravel()
