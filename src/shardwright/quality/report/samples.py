"""Labelled thumbnails of the first examples, with as many classes among them as can be."""

import io
from contextlib import suppress
from itertools import chain, islice

from PIL import Image, ImageOps

from shardwright.errors import DamagedError, NotFoundError
from shardwright.quality.images import DECODE_ERRORS, ImageReader
from shardwright.quality.profile import Profile, flatten

_SAMPLES = 16
_CANDIDATES = 200
_MAX_BYTES = 64 << 20
_SIDE = 160


def thumbnails(profile: Profile) -> list[tuple[bytes, str]]:
    """Give JPEGs from the largest split, each with its class or key as a caption."""
    reader, split = ImageReader(profile), profile.largest_split
    if not reader.slots or not profile.sizes[split]:
        return []
    captions = _captions(profile, split)
    repeats = [captions[:row].count(caption) for row, caption in enumerate(captions)]
    chosen = set(sorted(range(len(captions)), key=repeats.__getitem__)[:_SAMPLES])
    shards = profile.version.info.shard_names(split)
    samples, size = [], 0
    with suppress(DamagedError, NotFoundError):  # The read-back reports these.
        for row, record in enumerate(chain.from_iterable(map(profile.version.records, shards))):
            with suppress(*DECODE_ERRORS):
                if row in chosen and (image := next(reader.images(record, _SIDE), None)):
                    samples.append((_jpeg(image), captions[row]))
            size += len(record)
            if row == max(chosen) or size > _MAX_BYTES:
                break
    return sorted(samples, key=lambda sample: sample[1])


def _captions(profile: Profile, split: str) -> list[str]:
    labels = {f"{path}:label": label.names for path, label in islice(profile.labels.items(), 1)}
    table = next(profile.batches(split, ["key", *labels]))[1].slice(0, _CANDIDATES)
    captions: list[str] = table["key"].to_pylist()
    for column, names in labels.items():
        values, rows = flatten(table[column])
        # Backwards, so that an example with several labels is left with its first.
        for row, number in reversed(list(zip(rows, values.to_pylist(), strict=True))):
            if 0 <= number < len(names):
                captions[row] = names[number]
    return captions


def _jpeg(picture: Image.Image) -> bytes:
    is_tiny = max(picture.size) < _SIDE / 2
    method = Image.Resampling.NEAREST if is_tiny else Image.Resampling.LANCZOS
    file = io.BytesIO()
    ImageOps.fit(picture, (_SIDE, _SIDE), method).save(file, "JPEG", quality=75)
    return file.getvalue()
