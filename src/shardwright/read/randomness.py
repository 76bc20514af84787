"""The random generator of each example, for decoders and transforms."""

from collections.abc import Iterable

import numpy as np
from xxhash import xxh3_128_intdigest

from shardwright.read.records.reader import Run


def generators(runs: Iterable[Run], purpose: str) -> list["np.random.Generator"]:
    """Make a generator for each record, from its run's seed and the record's identity.

    Calls with one `purpose` give equal generators, so a picture and its mask can get the same crop.
    A run without a seed, as random access gives, gets fresh entropy.
    """
    made = []
    for run in runs:
        shard = run.shard.name
        step = f" {run.window.step}" if run.window else ""
        for number in range(run.first, run.first + len(run.records)):
            key = f"{purpose} {run.seed} {shard} {number}{step}".encode()
            seed = None if run.seed is None else xxh3_128_intdigest(key)
            made.append(np.random.default_rng(seed))
    return made
