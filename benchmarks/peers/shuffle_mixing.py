"""Measure how well a shuffle mixes batches: shuffle_mixing.py EXAMPLES WAY RECORD_BYTES."""

import json
import sys

import numpy as np

from shardwright.read.sampling.orders import Straight, Windowed
from shardwright.read.sampling.ranges import Ranges
from shardwright.read.sampling.sources import Blocks, Shuffle, Source

BATCH, CLASSES, SEED = 256, 1000, 0


def batches(source, way, epoch):
    """The stored positions of each full batch of an epoch, on one host."""
    blocks = Blocks.fitting([source], [1]) if way == "blocks" else None
    order = Windowed(SEED, blocks.window) if blocks else Straight()
    places = np.concatenate(list(order.visit(Ranges([0], [source.size]), epoch, 0)))
    positions = Shuffle([source], SEED, blocks).draws(places, epoch).positions
    return positions[: source.size // BATCH * BATCH].reshape(-1, BATCH)


def distinct(rows):
    return round(1 + (np.diff(np.sort(rows)) != 0).sum(axis=1).mean(), 1)


def main(size, way, record_bytes):
    size = int(size)
    first, second = (batches(Source(size, size, int(record_bytes)), way, epoch) for epoch in (0, 1))
    labels = np.arange(size) * CLASSES // size
    hashed = np.random.default_rng(SEED).permutation(labels)
    # Each example that no full batch holds is alone.
    batch_before = -1 - np.arange(size)
    batch_before[first] = np.arange(len(first))[:, None]
    counts = [np.unique(row, return_counts=True)[1] for row in batch_before[second]]
    again = sum((count * (count - 1)).sum() for count in counts) / second.size
    return {
        "classes/batch": distinct(hashed[first]),
        "classes/batch, stored by class": distinct(labels[first]),
        "batch mates met again": round(again, 2),
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
