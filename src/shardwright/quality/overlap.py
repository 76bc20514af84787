"""Counting the examples that other versions share with one."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import ShardwrightError
from shardwright.progress import Progress, silent
from shardwright.quality.adoption import open_profile
from shardwright.versions.version import Version

_log = logging.getLogger("shardwright")


def count_shared_examples(
    version: Version, others: Sequence[Version], progress: Progress
) -> dict[str, int]:
    """Count, by folder, the examples of `others` whose content is also in `version`."""
    own = np.unique(np.concatenate([np.empty(0, np.uint64), *_content_hashes(version)]))
    counts = {}
    with progress("Looking for its examples", len(others), "versions") as advance:
        for other in others if len(own) else ():
            if count := sum(int(np.isin(batch, own).sum()) for batch in _content_hashes(other)):
                counts[other.folder] = count
            advance(1)
    return counts


def _content_hashes(version: Version) -> Iterator[NDArray[np.uint64]]:
    """Read the hashes from the profile. What TFDS built and nobody validated has none."""
    try:
        if version.manifest:
            profile = open_profile(version, silent)
            for split in profile.sizes:
                for _, table in profile.batches(split, ["content_hash"]):
                    yield table["content_hash"].to_numpy()
    except ShardwrightError as error:
        _log.warning("The examples of %s could not be compared: %s", version.folder, error)
