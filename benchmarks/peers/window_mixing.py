"""Count the episodes in batches of 256 windows: window_mixing.py STEPS STEP_BYTES."""

import json
import sys
from itertools import islice

import numpy as np

from shardwright.read.sampling.orders import Pooled
from shardwright.read.sampling.ranges import Ranges
from shardwright.read.sampling.sources import Blocks, Shuffle, Source

EPISODES, BATCH, POOLS, SEED = 10_000, 256, 4, 0


def mixed(steps, step_bytes, in_memory):
    size = EPISODES * steps
    source = Source(size, size, step_bytes, np.arange(EPISODES + 1) * steps, size)
    blocks = Blocks.pooling([source], in_memory=in_memory)
    pools = islice(Pooled(SEED, size, blocks.window).visit(Ranges([0], [size]), 0, 0), POOLS)
    episodes = Shuffle([source], SEED, blocks).draws(np.concatenate([*pools]), 0).positions // steps
    batches = episodes[: len(episodes) // BATCH * BATCH].reshape(-1, BATCH)
    return np.mean([len(np.unique(batch)) for batch in batches])


if __name__ == "__main__":
    sizes = list(map(int, sys.argv[1:]))
    print(json.dumps({"local": mixed(*sizes, False), "from a bucket": mixed(*sizes, True)}))
