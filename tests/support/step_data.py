"""Episodes with every kind of feature, and their windows as plain NumPy makes them."""

import numpy as np

from shardwright import features as f
from support.shelves import shelve

STEP = {
    "action": f.Tensor(shape=(3,), dtype=np.float32),
    "code": np.int64,
    "count": f.Tensor(shape=(2,), dtype=np.int32),
    "depth": f.Tensor(shape=(300,), dtype=np.int32),
    "embedding": f.Tensor(shape=(200,), dtype=np.float32),
    "exact": f.Tensor(shape=(2,), dtype=np.float64, encoding="zlib"),
    "is_first": np.bool_,
    "observation": {"image": f.Image(shape=(16, 20, 3))},
    "text": f.Text(),
    "touched": f.Sequence(np.int64),
}
FEATURES = {"goal": f.Image(shape=(16, 20, 3)), "id": np.int64, "steps": f.Dataset(STEP)}


def episode(number, length):
    """Each step's `code` tells its episode and its place."""
    draw = np.random.default_rng(number)
    steps = {
        "action": draw.normal(size=(length, 3)).astype(np.float32),
        "code": 1000 * number + np.arange(length),
        "count": draw.integers(-300, 300, (length, 2), np.int32),
        "depth": draw.integers(20_000, size=(length, 300), dtype=np.int32),
        "embedding": draw.normal(size=(length, 200)).astype(np.float32),
        "exact": draw.normal(size=(length, 2)),
        "is_first": np.arange(length) == 0,
        "observation": {"image": draw.integers(256, size=(length, 16, 20, 3), dtype=np.uint8)},
        "text": [b"go " * count for count in draw.integers(3, size=length)],
        "touched": [draw.integers(500, size=count) for count in draw.integers(3, size=length)],
    }
    goal = draw.integers(256, size=(16, 20, 3), dtype=np.uint8)
    return {"goal": goal, "id": number, "steps": steps}


def shelve_episodes(parent, lengths, shards=None, reference="episodes:1.0.0", first=0, **how):
    episodes = [episode(number, length) for number, length in enumerate(lengths, first)]
    splits, shards = {"train": episodes}, shards and {"train": shards}
    return shelve(parent, reference, FEATURES, splits, lengths=shards, **how), episodes


def taken(steps, places):
    if isinstance(steps, dict):
        return {name: taken(column, places) for name, column in steps.items()}
    return [steps[place] for place in places]


def windows_of(episodes, size, stride=1, history=0):
    for each in episodes:
        length = len(each["steps"]["is_first"])
        for step in range(0, length, stride):
            places = step - history + np.arange(size)
            inside = places.clip(0, length - 1)
            yield {
                **each,
                "steps": taken(each["steps"], inside),
                "mask": places == inside,
                "step": step,
            }


def names(batches):
    """List each window's episode and step."""
    pairs = ((np.ravel(batch["id"]), np.ravel(batch["step"])) for batch in batches)
    return [pair for ids, steps in pairs for pair in zip(ids.tolist(), steps.tolist(), strict=True)]
